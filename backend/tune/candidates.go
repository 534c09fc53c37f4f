package tune

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/engine"
	"assay/backend/model"
	"assay/backend/record"
	"assay/hardware"
	"assay/internal/fault"
	"assay/internal/flags"
)

// Ground is what the candidates are derived from.
type Ground struct {
	Request
	Anatomy, Draft model.Anatomy
	// Devices are those that the engine fills: GPUs, or else the CPU.
	Devices               []record.Device
	Cores, Threads, Nodes int
	// Builds are the engine's programs. The first is the control's.
	Builds []Build
}

// Build is one program of the engine.
type Build struct {
	Path  string
	Flags []engine.Flag // from its --help
}

// candidates lists the settings that may be searched. Each gives its values, or none where it has no bearing.
var candidates = []func(Ground) Setting{
	Ground.placement, Ground.split, Ground.threads, Ground.numa, Ground.batches, Ground.flashAttention,
	Ground.cacheType, Ground.speculation, Ground.loading, Ground.sampling,
}

// Space derives what is worth trying. It keeps the values whose flags the
// control's build lists, and leaves a setting alone if the request's arguments make it.
func (g Ground) Space() (Space, error) {
	if trained := g.Anatomy.ContextTokens; trained > 0 && g.ContextTokens/g.purpose().slots > trained {
		return Space{}, &fault.Input{
			Key: "ctx", Problem: fmt.Sprintf("%s was trained on %d tokens, and the engine will not go beyond that", g.Anatomy.Name, trained),
			Fix: fmt.Sprintf("give --ctx %d or less", trained*g.purpose().slots),
		}
	}
	proof, err := g.proof()
	space := Space{Purpose: g.purpose().Name, ContextTokens: g.ContextTokens, Proof: proof, Fuller: g.purpose().fuller}
	var used []string
	for _, derive := range candidates {
		setting := derive(g)
		setting.Values = slices.DeleteFunc(setting.Values, func(v Value) bool { return !g.Builds[0].takes(v.Args) })
		var names []string
		for _, value := range setting.Values {
			names = append(names, flagNames(value.Args)...)
		}
		switch {
		case len(setting.Values) < 2:
		case len(tunedEngine().Flags.Without(g.Args, names...)) < len(g.Args):
			space.Notes = append(space.Notes, "Not tried, since your arguments set it: "+setting.Name+".")
		default:
			space.Settings, used = append(space.Settings, setting), append(used, names...)
		}
	}
	if builds := g.builds(lo.Uniq(used)); len(builds.Values) > 1 {
		space.Settings = append(space.Settings, builds)
	}
	return space, err
}

func flagNames(args []string) []string {
	return lo.Map(flags.Split(args), func(f flags.Flag, _ int) string { return f.Name })
}

func (b Build) find(name string) (engine.Flag, bool) {
	return lo.Find(b.Flags, func(f engine.Flag) bool {
		return slices.Contains(f.Names, name) && !strings.Contains(f.Help, "has been removed")
	})
}

// takes reports whether the help lists each flag, and names each value that is a word.
func (b Build) takes(args []string) bool {
	for _, flag := range flags.Split(args) {
		listed, found := b.find(flag.Name)
		if !found || (listed.Value == "") != (len(flag.Values) == 0) {
			return false
		}
		for _, value := range flag.Values {
			if isNumber := strings.Trim(value, "0123456789,") == ""; !isNumber && !strings.Contains(listed.Value+listed.Help, value) {
				return false
			}
		}
	}
	return true
}

func value(memory int, format string, args ...any) Value {
	return Value{Memory: memory, Args: strings.Fields(fmt.Sprintf(format, args...))}
}

func (g Ground) onGPU() bool { return len(g.Devices) > 0 && g.Devices[0].Kind == record.GPU }

func (g Ground) fit() model.Estimate {
	settings := model.ReadSettings(tunedEngine().Flags, g.Args)
	settings.ContextTokens, settings.Slots = g.ContextTokens, g.purpose().slots
	return g.Anatomy.Fit(settings, hardware.Capacity(g.Devices))
}

// excess is what does not fit on the GPUs, beside buffers of a usual size. It is 0 if all fits, or if that is unknown.
func (g Ground) excess(marginBytes uint64) float64 {
	const buffersBytes = 768 << 20
	fit := g.fit()
	if !g.onGPU() || fit.CapacityBytes == 0 {
		return 0
	}
	return max(float64(fit.WeightsBytes+fit.CacheBytes+uint64(len(g.Devices))*(buffersBytes+marginBytes))-float64(fit.CapacityBytes), 0)
}

// fitMargin is what the engine's --fit leaves free on each device.
const fitMargin = 1 << 30

// cpuComputes says that the defaults will leave weights with the CPU.
func (g Ground) cpuComputes() bool { return !g.onGPU() || g.excess(fitMargin) > 0 }

// placement goes from the engine's own fit up to the edge of the memory and past it, since that edge is only estimated.
func (g Ground) placement() Setting {
	setting := Setting{Name: "layers on the GPU", Values: []Value{{}}, Spread: 0.1, Ordered: true}
	layers := g.Anatomy.Layers
	switch {
	case !g.onGPU() || !g.cpuComputes() || layers == 0:
		return setting
	case len(g.Devices) > 1: // counts of layers would leave one card full and the others idle
		setting.Values = append(setting.Values, value(1, "--fit-target 512"), value(2, "--fit-target 256"), value(3, "--fit-target 64"))
		return setting
	}
	fit := g.fit()
	moves := float64(g.Anatomy.ExpertBytes)
	hasExperts := moves > 0 && moves >= g.excess(0)
	if !hasExperts {
		moves = float64(fit.WeightsBytes + fit.CacheBytes)
	}
	needed, step := int(math.Ceil(g.excess(0)/moves*float64(layers))), max(layers/32, 1)
	for rank, onCPU := range []int{needed + step, needed, needed - step, needed - 2*step} {
		switch {
		case onCPU < 0 || onCPU > layers:
		case hasExperts:
			setting.Name, setting.Values = "experts on the CPU", append(setting.Values, value(rank+1, "-ngl 999 -ncmoe %d", onCPU))
		default:
			setting.Values = append(setting.Values, value(rank+1, "-ngl %d", layers+1-onCPU)) // the output counts as a layer
		}
	}
	return setting
}

func (g Ground) split() Setting {
	setting := Setting{Name: "split over the GPUs", Spread: 0.15}
	if len(g.Devices) < 2 {
		return setting
	}
	setting.Values = []Value{{}, value(0, "-sm row"), value(0, "-sm tensor")}
	one := g
	if one.Devices = g.Devices[:1]; !one.cpuComputes() {
		setting.Values = append(setting.Values, value(1, "-sm none"))
	}
	return setting
}

// threads starts from the engine's default, which is one for each core.
func (g Ground) threads() Setting {
	setting := Setting{Name: "threads", Spread: 0.08, Ordered: true}
	if !g.cpuComputes() {
		return setting
	}
	for _, count := range lo.Uniq([]int{g.Cores / 2, g.Cores * 3 / 4, g.Cores, g.Threads}) {
		if count == g.Cores {
			setting.Values = append(setting.Values, Value{})
		} else if count > 0 {
			setting.Values = append(setting.Values, value(0, "-t %d", count))
		}
	}
	return setting
}

func (g Ground) numa() Setting {
	if g.Nodes < 2 || !g.cpuComputes() {
		return Setting{}
	}
	return Setting{Name: "NUMA", Spread: 0.1, Values: []Value{{}, value(0, "--numa distribute"), value(0, "--numa isolate")}}
}

// batches matter little to one chat's answers, except that a smaller one leaves memory for weights.
func (g Ground) batches() Setting {
	setting := Setting{Name: "batch size", Spread: 0.02, Ordered: true, Values: []Value{value(-1, "-ub 256"), {}}}
	if g.purpose().readsMuch {
		setting.Spread, setting.Values = 0.1, append(setting.Values, value(1, "-ub 1024"), value(2, "-ub 2048"))
		if g.onGPU() && g.cpuComputes() { // weights cross the bus once a batch
			setting.Values = append(setting.Values, value(3, "-ub 4096 -b 4096"))
		}
	}
	return setting
}

// flashAttention is "auto" by default. ik_llama.cpp and old builds have a switch.
func (g Ground) flashAttention() Setting {
	setting := Setting{Name: "flash attention", Spread: 0.05, Values: []Value{{}, value(1, "-fa off"), value(-1, "-fa")}}
	if g.onGPU() {
		setting.Values = append(setting.Values, value(0, "-fa on"))
	}
	return setting
}

func (g Ground) cacheType() Setting {
	setting := Setting{Name: "KV cache type", Spread: 0.05, Ordered: true, Values: []Value{{}}}
	for rank, kind := range []string{"q8_0", "q4_0"} {
		quantized := value(-1-rank, "-ctk %s -ctv %[1]s", kind)
		quantized.Lossy = true
		setting.Values = append(setting.Values, quantized)
	}
	return setting
}

const speculationFlag = "--spec-type"

func (g Ground) speculation() Setting {
	setting := Setting{Name: "speculation", Spread: 0.15, Values: []Value{{}, value(0, "%s ngram-mod", speculationFlag)}}
	drafters := map[string]string{"gemma4-assistant": "draft-mtp", "eagle3": "draft-eagle3", "dflash": "draft-dflash"}
	kind, depths := "draft-mtp", []int{2, 3, 5}
	if g.DraftModel != "" {
		kind = cmp.Or(drafters[g.Draft.Architecture], "draft-simple")
	} else if !g.Anatomy.Drafts {
		return setting
	}
	for _, depth := range depths {
		drafting := value(1, "%s %s --spec-draft-n-max %d", speculationFlag, kind, depth)
		drafting.DraftModel = g.DraftModel
		setting.Values = append(setting.Values, drafting)
	}
	return setting
}

// loading copies the weights that stay with the host, which lets a GPU pin them, and a NUMA node own them.
func (g Ground) loading() Setting {
	if !g.cpuComputes() || !g.onGPU() && g.Nodes < 2 {
		return Setting{}
	}
	copied := value(0, "--no-mmap")
	if !g.Builds[0].takes(copied.Args) {
		copied = value(0, "--load-mode none")
	}
	return Setting{Name: "loading", Spread: 0.05, Values: []Value{{}, copied}}
}

func (g Ground) sampling() Setting {
	if !g.onGPU() {
		return Setting{}
	}
	return Setting{Name: "sampling on the GPU", Spread: 0.03, Values: []Value{{}, value(0, "--backend-sampling")}}
}

func (g Ground) builds(used []string) Setting {
	setting := Setting{Name: "engine build", Spread: 0.15, Values: []Value{{}}}
	for _, build := range g.Builds[1:] {
		lacks := slices.DeleteFunc(slices.Clone(used), func(name string) bool {
			_, found := build.find(name)
			return found
		})
		setting.Values = append(setting.Values, Value{Program: build.Path, Lacks: lacks})
	}
	return setting
}
