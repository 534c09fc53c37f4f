package reproduce

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/engine"
	"assay/backend/model"
	"assay/backend/record"
	"assay/internal/format"
)

// Launch is what one arm would start on one set of devices, or attach to.
type Launch struct {
	Arm     string            `json:"arm"`
	Command []string          `json:"command,omitempty"`
	Env     map[string]string `json:"env,omitempty"` // beside Assay's own environment
	Dir     string            `json:"dir,omitempty"`
	URL     string            `json:"url,omitempty"`
	// APIKeyEnv names the variable whose value is sent to the server.
	APIKeyEnv string `json:"api_key_env,omitempty"`
}

// Lines shows the launch as a shell would take it, with nothing hidden.
func (l Launch) Lines() []string {
	var lines []string
	if l.URL != "" {
		lines = append(lines, "# sends the prompts to "+format.Command(l.URL))
	}
	if l.APIKeyEnv != "" {
		lines = append(lines, "# sends that server the value of your variable "+l.APIKeyEnv)
	}
	if l.URL != "" {
		return lines
	}
	lines = append(lines, "cd "+format.Command(l.Dir))
	for _, name := range slices.Sorted(maps.Keys(l.Env)) {
		lines = append(lines, "export "+name+"="+format.Command(l.Env[name]))
	}
	return append(lines, format.Command(l.Command...))
}

func (p *proposer) launches(arm record.Arm) []Launch {
	spec := arm.Engine
	slots := p.Plan.Slots
	if len(slots) == 0 {
		slots = [][]string{spec.Devices}
	}
	file := func(ref string) string {
		if model.IsFile(ref) {
			return ref
		}
		return ""
	}
	return lo.Map(slots, func(devices []string, _ int) Launch {
		start := engine.Launch{
			Spec: spec, Home: p.home, ModelPath: file(spec.Model), DraftPath: file(spec.DraftModel),
			Workload: p.Plan.Workload, PromptTokens: engine.PromptTokensAtMost(p.Plan),
		}
		if len(devices) > 0 && spec.URL == "" {
			pinning := p.machine.Pin(devices, spec.Kind, p.identityOf(arm.Name).Engine.Backend)
			start.Spec.Devices, start.Env, start.Prefix = devices, pinning.Env, pinning.Prefix
			if len(pinning.Env) > 0 {
				p.change("The variables that select a device are shown for the claim's backend. Assay sets those of the backend that your build has.")
			}
		}
		launch := Launch{Arm: arm.Name, URL: spec.URL, APIKeyEnv: spec.APIKeyEnv}
		if spec.URL == "" {
			launch.Dir = spec.Dir
		}
		launch.Command, launch.Env = engine.CommandLine(start)
		return launch
	})
}

func (p *proposer) compareHosts() {
	there, here := p.identityOf(p.Plan.Arms[0].Name).Host, p.machine.Host
	memory := func(host record.Host) string {
		if host.MemoryBytes == nil {
			return ""
		}
		return format.Bytes(*host.MemoryBytes)
	}
	p.differ("CPU", there.CPU, here.CPU)
	p.differ("threads", fmt.Sprint(there.Threads), fmt.Sprint(here.Threads))
	p.differ("memory", memory(there), memory(here))
	p.differ("operating system", there.OS, here.OS)
	p.differ("kernel", there.Kernel, here.Kernel)
	p.differ("architecture", there.Arch, here.Arch)
}

func (p *proposer) compareArm(ctx context.Context, arm record.Arm) {
	claimed := p.identityOf(arm.Name)
	if arm.Engine.URL != "" {
		p.change("The engine and the model behind %s are known only once it has been asked.", arm.Engine.URL)
		return
	}
	here := p.machine.Devices
	if ids := slices.Concat(arm.Engine.Devices, lo.FirstOrEmpty(p.Plan.Slots)); len(ids) > 0 {
		here = lo.Filter(here, func(d record.Device, _ int) bool { return slices.Contains(ids, d.ID) })
	}
	of := func(devices []record.Device, fact func(record.Device) string) string {
		facts := lo.FilterMap(devices, func(d record.Device, _ int) (string, bool) { return fact(d), d.Kind != record.CPU })
		if len(facts) == 0 {
			return "none"
		}
		return strings.Join(facts, ", ")
	}
	for _, fact := range []struct {
		field string
		value func(record.Device) string
	}{
		{"accelerators", func(d record.Device) string { return d.Name }},
		{"driver", func(d record.Device) string {
			return strings.TrimSpace(lo.FromPtr(d.Driver) + " " + lo.FromPtr(d.DriverVersion))
		}},
		{"power cap, W", func(d record.Device) string { return format.Number(d.PowerCapW) }},
	} {
		p.differ(fact.field, of(claimed.Devices, fact.value), of(here, fact.value))
	}
	if binary := p.binaryOf(ctx, arm.Engine); binary.SHA256 != claimed.Engine.Binary.SHA256 || binary.SHA256 == "" {
		there := lo.Compact([]string{string(claimed.Engine.Kind), claimed.Engine.Version, claimed.Engine.Backend, shortHash(claimed.Engine.Binary.SHA256)})
		p.differ("engine binary", strings.Join(there, ", "), strings.Join(lo.Compact([]string{binary.Path, shortHash(binary.SHA256)}), ", "))
	}
}

// binaryOf hashes the program that a command ends in, if that is a file here.
func (p *proposer) binaryOf(ctx context.Context, spec record.EngineSpec) record.File {
	command, _ := engine.Find(spec, p.home) // adapt has found it
	for _, word := range slices.Backward(command) {
		if path, err := exec.LookPath(word); err == nil && filepath.IsAbs(path) {
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				file, _ := p.library.HashFile(ctx, path) // without a hash, it is shown as differing
				return file
			}
		}
	}
	return record.File{}
}
