package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/format"
)

type submission struct {
	HFID          string     `json:"hfId"`
	Hardware      hardware   `json:"hardware"`
	EngineName    string     `json:"engineName"`
	EngineVersion string     `json:"engineVersion,omitempty"`
	Backend       string     `json:"backend,omitempty"`
	Quantization  string     `json:"quantization"`
	TokSOut       *float64   `json:"tokSOut"`
	TokSPrefill   *float64   `json:"tokSPrefill,omitempty"`
	TTFTMs        *float64   `json:"ttftMs"`
	PromptTokens  int        `json:"promptTokens,omitempty"`
	OutputTokens  int        `json:"outputTokens,omitempty"`
	ContextLength *int       `json:"contextLength,omitempty"`
	BatchSize     int        `json:"batchSize"`
	Notes         string     `json:"notes"`
	EngineFlags   engineLine `json:"engineFlags,omitzero"`
}

type engineLine struct {
	CommandSnippet string `json:"commandSnippet"`
	Speculates     bool   `json:"specDecoding,omitempty"`
	SpecMethod     string `json:"specMethod,omitempty"`
	DraftModel     string `json:"specDraftModel,omitempty"`
}

type hardware struct {
	Class    string    `json:"hwClass"`
	GPUName  string    `json:"gpuName,omitempty"`
	GPUCount int       `json:"gpuCount,omitempty"`
	VRAMGb   float64   `json:"vramGb,omitempty"`
	GPUs     []gpuSlot `json:"gpus,omitempty"`

	ChipVendor      string  `json:"chipVendor,omitempty"`
	ChipFamily      string  `json:"chipFamily,omitempty"`
	ChipVariant     string  `json:"chipVariant,omitempty"`
	UnifiedMemoryGb float64 `json:"unifiedMemoryGb,omitempty"`

	CPU        string  `json:"cpu,omitempty"`
	RAMGb      float64 `json:"ramGb,omitempty"`
	OS         string  `json:"os,omitempty"`
	PowerWatts float64 `json:"powerWatts,omitempty"`
}

// gpuSlot is one make of card, where a run has several.
type gpuSlot struct {
	Name   string  `json:"gpuName"`
	Count  int     `json:"count"`
	VRAMGb float64 `json:"vramGb,omitempty"`
}

// backendNames has the backends that the leaderboard lists. The field is optional, so another is left out.
var backendNames = map[string]string{
	"cuda": "cuda", "hip": "rocm", "rocm": "rocm", "sycl": "xpu", "xpu": "xpu", "vulkan": "vulkan", "metal": "metal", "cpu": "cpu",
}

var hubID = regexp.MustCompile(`^[\w.-]+/[\w.-]+$`)

// Submission writes the leaderboard's submission for the set's one run. The
// service cannot delete a submission, so anything doubtful is refused. An empty
// hfID is taken from the recipe's model. Its notes own up to the losses among the verdicts.
func Submission(w io.Writer, set findings.Set, hfID string, verdicts []findings.Comparison) error {
	if len(set.Runs) != 1 {
		return &fault.Input{Problem: fmt.Sprintf("a LocalMaxxing submission is of one run, and this names %d", len(set.Runs)), Fix: "choose one run; 'assay history' lists them"}
	}
	raw := set.Runs[0]
	run := set.Summary(raw)
	if err := unfit(run); err != nil {
		return err
	}
	engine := run.Identity.Engine
	s := submission{
		HFID: cmp.Or(hfID, hubIDOf(set)), Hardware: hardwareOf(run, raw.Placement), EngineName: string(engine.Kind), EngineVersion: engine.Version,
		Backend:      backendNames[engine.Backend],
		Quantization: run.Identity.Model.Quantization, ContextLength: engine.ContextTokens, BatchSize: 1,
		TokSOut: figure(run, analysis.Decode), TokSPrefill: figure(run, analysis.Prefill), TTFTMs: figure(run, analysis.TTFT),
		PromptTokens: medianCount(run, func(r analysis.RequestResult) *int { return r.PromptTokens }),
		OutputTokens: medianCount(run, func(r analysis.RequestResult) *int { return r.OutputTokens }),
		Notes:        notesOf(run, verdicts), EngineFlags: engineLineOf(run.Identity),
	}
	if err := s.missing(); err != nil {
		return err
	}
	return indented(w, s)
}

// engineLineOf owns up to speculation, by which the leaderboard tells unlike rates apart.
func engineLineOf(identity record.Identity) engineLine {
	engine := identity.Engine
	return engineLine{
		CommandSnippet: format.Command(engine.Command...), Speculates: engine.Speculation != "" || identity.Draft != nil,
		SpecMethod: engine.Speculation, DraftModel: lo.FromPtr(identity.Draft).Name,
	}
}

func unfit(run analysis.Summary) error {
	refuse := func(why, fix string) error {
		return &fault.Input{Problem: fmt.Sprintf("run %s %s, and a LocalMaxxing submission cannot be taken back", run.ID, why), Fix: fix}
	}
	switch workload := run.Workload; {
	case run.Status != analysis.Valid:
		return refuse("is "+string(run.Status)+", not valid", "submit a valid run; 'assay show "+run.ID+"' says which gate this one missed")
	case run.Curation.Retracted != "":
		return refuse("is retracted", "submit a run that still stands")
	case len(workload.ArrivalRates) > 0 || len(workload.Depths) > 1 || slices.ContainsFunc(workload.Concurrency, func(n int) bool { return n > 1 }):
		return refuse("has several loads or depths, which no one rate describes", "submit a run of the short-decode lane with concurrency 1")
	default:
		return nil
	}
}

func (s submission) missing() error {
	var problems []error
	need := func(has bool, key, what, fix string) {
		if !has {
			problems = append(problems, &fault.Input{Key: key, Problem: "LocalMaxxing requires " + what, Fix: fix})
		}
	}
	need(hubID.MatchString(s.HFID), "hf_id", "the model's Hugging Face id, as OWNER/REPO", "give it (--hf-id)")
	need(s.EngineName != string(record.OpenAI), "", "the engine's name, and this run knows only its protocol", "give the recipe the engine's own kind")
	need(s.Quantization != "", "", "the quantization, which this run does not record", "run the model from a file that Assay can read")
	need(s.TokSOut != nil && s.TTFTMs != nil, "", "a decode rate and a TTFT, which this run lacks", "see the run's limits for the reason")
	need(s.Hardware.Class != "", "", "the hardware, which this run does not record", "run Assay on the engine's own host")
	return errors.Join(problems...)
}

var (
	hubReference = regexp.MustCompile(`^(?:hf:([\w.-]+/[\w.-]+)|.*/models--([\w.]+(?:-[\w.]+)*)--([\w.-]+)/)`)
	integrated   = regexp.MustCompile(`(?i)strix|ryzen|radeon \d{3,4}[MS]`)
)

func hubIDOf(set findings.Set) string {
	arm, _ := lo.Find(set.Experiments[0].Plan.Arms, func(arm record.Arm) bool { return arm.Name == set.Runs[0].Arm })
	if match := hubReference.FindStringSubmatch(arm.Engine.Model); match != nil {
		return cmp.Or(match[1], match[2]+"/"+match[3])
	}
	if adapter.For(arm.Engine.Kind).Models == adapter.HubNames && hubID.MatchString(arm.Engine.Model) {
		return arm.Engine.Model
	}
	return ""
}

func hardwareOf(run analysis.Summary, placement record.Placement) hardware {
	host := run.Identity.Host
	h := hardware{CPU: host.CPU, RAMGb: gibibytes(host.MemoryBytes), OS: host.OS, PowerWatts: math.Round(lo.FromPtr(lo.FromPtr(run.Telemetry).MeanPowerW))}
	accelerators := lo.Reject(run.Identity.Devices, func(d record.Device, _ int) bool { return d.Kind == record.CPU })
	switch first := lo.FirstOrEmpty(accelerators); {
	case len(run.Identity.Devices) == 0:
	case len(accelerators) == 0 || lo.FromPtr(placement.OnCPU):
		h.Class = "CPU_ONLY"
	case first.Kind == record.NPU || integrated.MatchString(first.Name):
		// Linux counts neither what the firmware sets aside for the GPU, nor its own reserve.
		const module = 8
		installed := module * math.Ceil((h.RAMGb+gibibytes(&first.CarveOutBytes))/module)
		h.Class, h.UnifiedMemoryGb, h.RAMGb = "UNIFIED", installed, 0
		h.ChipVendor, h.ChipFamily, h.ChipVariant = chipOf(host.CPU)
	default:
		h.Class = "DISCRETE_GPU"
		if h.GPUs = slotsOf(accelerators); len(h.GPUs) == 1 {
			h.GPUName, h.GPUCount, h.VRAMGb, h.GPUs = h.GPUs[0].Name, h.GPUs[0].Count, h.GPUs[0].VRAMGb, nil
		}
	}
	return h
}

var (
	// embellishment is what a driver or a CPU adds to the name that the leaderboard lists.
	embellishment = regexp.MustCompile(`\([^)]*\)| w/ .*| with .*| Graphics$`)
	chipNumber    = regexp.MustCompile(`\+?(?: PRO)?(?: \d+)?(?: HX)?(?: PRO)? \w*\d\w*$`)
	capitals      = strings.NewReplacer("RYZEN", "Ryzen", "MAX", "Max")
)

func plainName(name string) string {
	return strings.Join(strings.Fields(embellishment.ReplaceAllString(name, "")), " ")
}

// chipOf parts "AMD RYZEN AI MAX+ 395 w/ Radeon 8060S" into AMD, Ryzen AI Max and Ryzen AI Max+ 395.
func chipOf(cpu string) (vendor, family, variant string) {
	vendor, variant, _ = strings.Cut(capitals.Replace(plainName(cpu)), " ")
	return vendor, chipNumber.ReplaceAllString(variant, ""), variant
}

func slotsOf(cards []record.Device) (slots []gpuSlot) {
	for _, card := range cards {
		slot := gpuSlot{Name: plainName(card.Name), VRAMGb: gibibytes(card.MemoryBytes)}
		i := slices.IndexFunc(slots, func(s gpuSlot) bool { return s.Name == slot.Name && s.VRAMGb == slot.VRAMGb })
		if i < 0 {
			i, slots = len(slots), append(slots, slot)
		}
		slots[i].Count++
	}
	return slots
}

func gibibytes(bytes *uint64) float64 { return math.Round(float64(lo.FromPtr(bytes)) / (1 << 30)) }

// figure is what results show, to three decimals.
func figure(run analysis.Summary, metric analysis.Metric) *float64 {
	if value := run.Metrics[metric].Value; value != nil {
		return new(math.Round(*value*1000) / 1000)
	}
	return nil
}

func medianCount(run analysis.Summary, count func(analysis.RequestResult) *int) int {
	counts := lo.FilterMap(run.Requests, func(r analysis.RequestResult, _ int) (int, bool) {
		return lo.FromPtr(count(r)), !r.HeldOut && count(r) != nil
	})
	if len(counts) == 0 {
		return 0
	}
	slices.Sort(counts)
	return (counts[(len(counts)-1)/2] + counts[len(counts)/2] + 1) / 2
}

// heldOutNote gives the rate on the work that tokSOut leaves out, and the arm's losses there.
func heldOutNote(run analysis.Summary, verdicts []findings.Comparison) (note string) {
	if rate := run.HeldOut[analysis.Decode].Value; rate != nil {
		note = " On held-out work, which it leaves out, that rate is " + format.Number(rate) + " tok/s."
	}
	for _, c := range verdicts {
		lost := c.Verdict == findings.Worse || c.Verdict == findings.Inconclusive && c.Metric == analysis.Decode && lo.FromPtr(c.ChangePct) < 0
		if lost && c.Candidate == run.Arm && c.Scope == analysis.HeldOut && c.Workload == nil {
			note += fmt.Sprintf(" Held-out loss: its %s is %s against %s (%s).", c.Metric.Spec().Noun, format.Change(c.ChangePct), c.Control, c.Verdict)
		}
	}
	return note
}

// notesOf names every limit before it quotes any, since the field is short.
func notesOf(run analysis.Summary, verdicts []findings.Comparison) string {
	const most = 2000
	var codes, texts []string
	for _, limit := range run.Limits {
		if texts = append(texts, limit.Text); !slices.Contains(codes, limit.Code) {
			codes = append(codes, limit.Code)
		}
	}
	return lo.Ellipsis(fmt.Sprintf("Assay run %s. tokSOut is the geometric mean of the decode rate up to token 100, without the first chunk.%s Limits: %s. %s",
		run.ID, heldOutNote(run, verdicts), strings.Join(codes, ", "), strings.Join(texts, " ")), most)
}
