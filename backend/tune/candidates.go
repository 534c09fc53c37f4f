package tune

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/engine"
	"assay/backend/model"
	"assay/backend/record"
	"assay/hardware"
	"assay/internal/fault"
	"assay/internal/flags"
)

// Setup is what the candidates are derived from.
type Setup struct {
	Request
	Anatomy, Draft model.Anatomy
	// Devices are those that the engine fills: GPUs, or else the CPU.
	Devices               []record.Device
	Cores, Threads, Nodes int
	HostMemoryBytes       uint64 // 0 if unknown
	// FastCores is set for a CPU that also has efficient ones.
	FastCores int
	// Builds are the engine's programs. The first is the control's.
	Builds []Build
}

// Build is one program of the engine.
type Build struct {
	Path  string
	Flags []engine.Flag // from its --help
}

// candidates lists the settings that may be searched. Each gives its values, or none where it has no bearing.
var candidates = []func(Setup) Setting{
	Setup.placement, Setup.split, Setup.threads, Setup.numa, Setup.batches, Setup.flashAttention,
	Setup.cacheType, Setup.speculation, Setup.draftConfidence, Setup.loading, Setup.sampling,
}

// Space derives what is worth trying. It keeps the values whose flags the
// control's build lists, and leaves a setting alone if the request's arguments make it.
func (s Setup) Space() (Space, error) {
	if trained := s.Anatomy.ContextTokens; trained > 0 && s.ContextTokens/s.purpose().slots > trained {
		return Space{}, &fault.Input{
			Key: "ctx", Problem: fmt.Sprintf("%s was trained on %d tokens, and the engine will not go beyond that", s.Anatomy.Name, trained),
			Fix: fmt.Sprintf("give --ctx %d or less", trained*s.purpose().slots),
		}
	}
	work, err := s.work()
	space := Space{Purpose: s.purpose().Name, ContextTokens: s.ContextTokens, Work: work, Largest: s.ceiling()}
	var used []string
	for _, derive := range candidates {
		setting := derive(s)
		setting.Values = slices.DeleteFunc(setting.Values, func(v Value) bool {
			return !s.Builds[0].takes(v.Args) || s.Builds[0].hasByDefault(v.Args)
		})
		var names []string
		for _, value := range setting.Values {
			names = append(names, flagNames(value.Args)...)
		}
		switch {
		case len(setting.Values) < 2:
		case setting.Needs != "" && !slices.Contains(used, setting.Needs) && !s.own().Has(setting.Needs):
		case setting.Excludes != "" && s.own().Has(setting.Excludes):
		case len(tunedEngine().Flags.Without(s.Args, names...)) < len(s.Args):
			space.Notes = append(space.Notes, "Not tried, since your arguments set it: "+setting.Name+".")
		default:
			space.Settings, used = append(space.Settings, setting), append(used, names...)
		}
	}
	if builds := s.builds(lo.Uniq(used)); len(builds.Values) > 1 {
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
			if isNumber := strings.Trim(value, "0123456789,.") == ""; !isNumber && !strings.Contains(listed.Value+listed.Help, value) {
				return false
			}
		}
	}
	return true
}

var statedDefault = regexp.MustCompile(`default: '?([\w.-]+)`)

// defaultOf is what the help states for a flag, or "".
func (b Build) defaultOf(name string) string {
	listed, _ := b.find(name)
	return lo.LastOrEmpty(statedDefault.FindStringSubmatch(listed.Help))
}

// hasByDefault reports whether the help says that these arguments change nothing.
func (b Build) hasByDefault(args []string) bool {
	return len(args) > 0 && lo.EveryBy(flags.Split(args), func(flag flags.Flag) bool {
		stated := b.defaultOf(flag.Name)
		if len(flag.Values) == 0 {
			return stated == "enabled" && !strings.HasPrefix(flag.Name, "--no-")
		}
		ours, badOurs := strconv.ParseFloat(flag.Values[0], 64)
		theirs, badTheirs := strconv.ParseFloat(stated, 64)
		return stated == flag.Values[0] || badOurs == nil && badTheirs == nil && ours == theirs
	})
}

// ceiling is nil unless the largest context is asked for. Past all memory a launch would bring the machine to a
// crawl, so that edge is estimated and never tried.
func (s Setup) ceiling() *Ceiling {
	if !s.MaxContext {
		return nil
	}
	const longestKnown = 1 << 20
	trained := cmp.Or(s.Anatomy.ContextTokens, longestKnown)
	ceiling := &Ceiling{Tokens: trained, Edge: TrainedEdge, Trained: trained}
	ceiling.Quantizable = s.Builds[0].takes(quantizedCache) && !s.own().Has("--cache-type-k", "--cache-type-v")
	capacity := s.HostMemoryBytes
	if s.onGPU() && capacity > 0 {
		capacity += hardware.Capacity(s.Devices)
	}
	settings := model.ReadSettings(tunedEngine().Flags, s.Args)
	for settings.Slots = s.purpose().slots; ceiling.Tokens > contextGrain; ceiling.Tokens -= contextGrain {
		settings.ContextTokens = ceiling.Tokens * settings.Slots
		if verdict := s.Anatomy.Fit(settings, capacity).Verdict; verdict != model.TooLarge && verdict != model.Tight {
			break
		}
		ceiling.Edge = MemoryEdge
	}
	return ceiling
}

func value(memory int, format string, args ...any) Value {
	return Value{Memory: memory, Args: strings.Fields(fmt.Sprintf(format, args...))}
}

func (s Setup) onGPU() bool {
	keptOff := s.own().Flag("--device") == "none" || s.own().Flag("--n-gpu-layers") == "0"
	return len(s.Devices) > 0 && s.Devices[0].Kind == record.GPU && !keptOff
}

func (s Setup) fit() model.Estimate {
	settings := model.ReadSettings(tunedEngine().Flags, s.Args)
	settings.ContextTokens, settings.Slots = s.ContextTokens, s.purpose().slots
	return s.Anatomy.Fit(settings, hardware.Capacity(s.Devices))
}

// excess is what does not fit on the GPUs, beside buffers of a usual size. It is 0 if all fits, or if that is unknown.
func (s Setup) excess(marginBytes uint64) float64 {
	const buffersBytes = 768 << 20
	fit := s.fit()
	if !s.onGPU() || fit.CapacityBytes == 0 {
		return 0
	}
	return max(float64(fit.WeightsBytes+fit.CacheBytes+uint64(len(s.Devices))*(buffersBytes+marginBytes))-float64(fit.CapacityBytes), 0)
}

// fitMargin is what the engine's --fit leaves free on each device.
const fitMargin = 1 << 30

// cpuComputes says that the defaults will leave weights with the CPU.
func (s Setup) cpuComputes() bool { return !s.onGPU() || s.excess(fitMargin) > 0 }

// placement goes from the engine's own fit up to the edge of the memory and past it, since that edge is only estimated.
func (s Setup) placement() Setting {
	setting := Setting{Name: "layers on the GPU", Values: []Value{{}}, Spread: 0.1, Ordered: true}
	layers := s.Anatomy.Layers
	switch {
	case !s.onGPU() || !s.cpuComputes() || layers == 0:
		return setting
	case len(s.Devices) > 1 || s.MaxContext: // counts of layers hold for one card, and for one context
		setting.Values = append(setting.Values, value(1, "--fit-target 512"), value(2, "--fit-target 256"), value(3, "--fit-target 64"))
		return setting
	}
	fit := s.fit()
	moves := float64(s.Anatomy.ExpertBytes)
	hasExperts := moves > 0 && moves >= s.excess(0)
	if !hasExperts {
		moves = float64(fit.WeightsBytes + fit.CacheBytes)
	}
	needed, step := int(math.Ceil(s.excess(0)/moves*float64(layers))), max(layers/32, 1)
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

func (s Setup) split() Setting {
	setting := Setting{Name: "split over the GPUs", Spread: 0.15}
	if len(s.Devices) < 2 || !s.onGPU() {
		return setting
	}
	shared := value(0, "-sm tensor")
	if !s.Builds[0].takes(shared.Args) { // the builds that have that still list -sm row, but may fail to load with it
		shared = value(0, "-sm row")
	}
	setting.Values = []Value{{}, shared}
	one := s
	if one.Devices = s.Devices[:1]; !one.cpuComputes() {
		setting.Values = append(setting.Values, value(1, "-sm none"))
	}
	return setting
}

// threads starts from the engine's default, which is one for each core, or for each fast one.
func (s Setup) threads() Setting {
	setting := Setting{Name: "threads", Spread: 0.08, Ordered: true}
	if !s.cpuComputes() {
		return setting
	}
	usual := cmp.Or(s.FastCores, s.Cores)
	counts := []int{usual / 2, usual * 3 / 4, usual, (usual + s.Cores) / 2, s.Cores, s.Threads}
	for _, count := range lo.Uniq(counts) {
		if count == usual {
			setting.Values = append(setting.Values, Value{})
		} else if count > 0 {
			setting.Values = append(setting.Values, value(0, "-t %d", count))
		}
	}
	return setting
}

func (s Setup) numa() Setting {
	if s.Nodes < 2 || !s.cpuComputes() {
		return Setting{}
	}
	return Setting{Name: "NUMA", Spread: 0.1, Values: []Value{{}, value(0, "--numa distribute"), value(0, "--numa isolate")}}
}

// batches matter little to one chat's answers, except that a smaller one leaves memory for weights.
func (s Setup) batches() Setting {
	setting := Setting{Name: "batch size", Spread: 0.02, Ordered: true, Values: []Value{value(-1, "-ub 256"), {}}}
	if s.purpose().readsMuch {
		setting.Spread, setting.Values = 0.1, append(setting.Values, value(1, "-ub 1024"))
		if s.ContextTokens <= 1024 { // the engine cuts a batch to the context
			return setting
		}
		setting.Values = append(setting.Values, value(2, "-ub 2048"))
		if s.onGPU() && s.cpuComputes() { // weights cross the bus once a batch
			setting.Values = append(setting.Values, value(3, "-ub 4096 -b 4096"))
		}
	}
	return setting
}

// flashAttention is "auto" by default, which is on wherever it works. ik_llama.cpp and old builds have a switch.
func (s Setup) flashAttention() Setting {
	return Setting{Name: "flash attention", Spread: 0.05, Values: []Value{{}, value(1, "-fa off"), value(-1, "-fa")}}
}

func (s Setup) cacheType() Setting {
	setting := Setting{Name: "KV cache type", Spread: 0.05, Ordered: true, Values: []Value{{}}}
	for rank, kind := range []string{"q8_0", "q4_0"} {
		quantized := value(-1-rank, "-ctk %s -ctv %[1]s", kind)
		quantized.Lossy = true
		setting.Values = append(setting.Values, quantized)
	}
	return setting
}

// loading copies the weights that stay with the host, which lets a GPU pin them, and a NUMA node own them.
func (s Setup) loading() Setting {
	if !s.cpuComputes() || !s.onGPU() && s.Nodes < 2 {
		return Setting{}
	}
	copied := value(0, "--no-mmap")
	if !s.Builds[0].takes(copied.Args) {
		copied = value(0, "--load-mode none")
	}
	return Setting{Name: "loading", Spread: 0.05, Values: []Value{{}, copied}}
}

// sampling falls back to the CPU wherever the server speculates.
func (s Setup) sampling() Setting {
	if !s.onGPU() {
		return Setting{}
	}
	return Setting{
		Name: "sampling on the GPU", Spread: 0.05, Excludes: speculationFlag,
		Values: []Value{{}, value(0, "--backend-sampling")},
	}
}

func (s Setup) builds(used []string) Setting {
	setting := Setting{Name: "engine build", Spread: 0.15, Values: []Value{{}}}
	for _, build := range s.Builds[1:] {
		lacks := slices.DeleteFunc(slices.Clone(used), func(name string) bool {
			_, found := build.find(name)
			return found
		})
		setting.Values = append(setting.Values, Value{Program: build.Path, Lacks: lacks})
	}
	return setting
}
