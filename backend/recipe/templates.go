package recipe

import (
	"embed"
	"slices"
	"strings"

	"assay/backend/record"
	"assay/internal/tomldoc"
)

//go:embed templates/*.toml
var templateFiles embed.FS

// Template is a recipe to start from.
type Template struct {
	ID       string
	Name     string
	Question string
	Source   string
	Needs    Needs
}

// Needs is the hardware that a template is written for. The zero value is any machine.
type Needs struct {
	Label  string   // for people
	PCIIDs []string // prefixes of "vendor:device", of which any will do
	Count  int
}

// Match returns the IDs of the devices that meet the needs, and whether they are enough.
func (n Needs) Match(devices []record.Device) (ids []string, enough bool) {
	for _, device := range devices {
		matches := func(prefix string) bool { return device.PCIID != nil && strings.HasPrefix(*device.PCIID, prefix) }
		if len(ids) < n.Count && slices.ContainsFunc(n.PCIIDs, matches) {
			ids = append(ids, device.ID)
		}
	}
	return ids, len(ids) == n.Count
}

// Templates returns the recipes that ship with Assay, but for the starter.
func Templates() []Template {
	battlemage := []string{"8086:e2"}
	oneB70 := Needs{"Intel Arc Pro B70", battlemage, 1}
	return []Template{
		template("b70-mtp-depth", oneB70),
		template("b70-crossover", Needs{"Four Intel Arc Pro B70", battlemage, 4}),
		template("vllm-xpu", oneB70),
		template("strix-vulkan-rocm", Needs{"Strix Halo iGPU", []string{"1002:1586"}, 1}),
		template("strix-npu", Needs{"Ryzen AI NPU", []string{"1022:17f0"}, 1}),
		template("gtx-cpu-experts", Needs{"NVIDIA GPU", []string{"10de:"}, 1}),
		template("lookup", Needs{}),
		template("eight-chats", Needs{}),
		template("agent-caches", Needs{}),
		template("context-ladder", Needs{}),
		template("two-builds", Needs{}),
		template("soak", Needs{}),
	}
}

func template(id string, needs Needs) Template {
	source, err := templateFiles.ReadFile("templates/" + id + ".toml")
	if err != nil {
		panic(err)
	}
	root, err := tomldoc.Parse(string(source))
	if err != nil {
		panic(err)
	}
	return Template{id, root.Get("name").String(), root.Get("question").String(), string(source), needs}
}

// StarterTemplate has no model yet: Starter gives it one.
func StarterTemplate() Template { return template("starter", Needs{}) }

// Starter returns the first recipe that a newcomer runs, for the given model.
func Starter(model string) string {
	return strings.Replace(StarterTemplate().Source, `"MODEL"`, tomldoc.Encode(model), 1)
}
