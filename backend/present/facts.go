package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/format"
)

// decodeWindow is the token at which the decode rate's window ends.
const decodeWindow = 100

// Facts says in one line what the runs' numbers belong to. It stands for the limits that always apply.
func Facts(runs ...analysis.Summary) string {
	if answered := lo.Filter(runs, func(r run, _ int) bool { return r.Answered > 0 }); len(answered) > 0 {
		runs = answered
	}
	if len(runs) == 0 {
		return ""
	}
	if imported := runs[0].Imported; imported != nil {
		return dotted("as "+imported.Tool+" defines it", each(runs, func(r run) string {
			return r.Imported.Test
		}), each(runs, deviceFact))
	}
	return dotted(promptFact(runs), outputFact(runs), each(runs, sampling), each(runs, Load), cacheFact(runs),
		each(runs, deviceFact), launchFact(runs))
}

// Setup names the runs' model and engine build.
func Setup(runs ...analysis.Summary) string {
	return dotted(each(runs, func(r run) string { return modelName(r.Identity.Model) }),
		each(runs, func(r run) string { return engineName(r.Identity.Engine) }))
}

// BuildOf names the runs' engine builds: by version, else by the start of the program's hash.
func BuildOf(runs ...analysis.Summary) string {
	return each(runs, func(r run) string {
		engine := r.Identity.Engine
		return cmp.Or(engine.Version, lo.Substring(engine.Binary.SHA256, 0, 7))
	})
}

func dotted(parts ...string) string { return strings.Join(lo.Compact(parts), " · ") }

// each lists the first few values that runs have.
func each(runs []run, of func(run) string) string {
	const most = 3
	var values []string
	for _, r := range runs {
		if value := of(r); value != "" && !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	if len(values) > most {
		values = append(values[:most-1], fmt.Sprintf("%d more", len(values)-most+1))
	}
	return strings.Join(values, " / ")
}

func modelName(model record.Model) string {
	if strings.Contains(strings.ToLower(model.Name), strings.ToLower(model.Quantization)) {
		return model.Name
	}
	return strings.TrimSpace(model.Name + " " + model.Quantization)
}

func promptFact(runs []run) string {
	prompts, shortest, longest := 0, runs[0].Lengths.ShortestPrompt, 0
	for _, r := range runs {
		prompts, longest = max(prompts, r.Lengths.Prompts), max(longest, r.Lengths.LongestPrompt)
		if n := r.Lengths.ShortestPrompt; n > 0 && (shortest == 0 || n < shortest) {
			shortest = n
		}
	}
	switch text := format.Count(prompts, "prompt"); {
	case prompts == 0:
		return ""
	case longest == 0:
		return text + " of unknown length"
	case shortest == longest:
		return text + " of " + format.Count(longest, "token")
	default:
		return fmt.Sprintf("%s of %d–%d tokens", text, shortest, longest)
	}
}

func outputFact(runs []run) string {
	longest := 0
	for _, r := range runs {
		longest = max(longest, r.Lengths.LongestOutput)
	}
	switch {
	case longest == 0:
		return ""
	case runs[0].Headline == analysis.Decode:
		return "first " + format.Count(min(longest, decodeWindow), "token")
	}
	return "answers of up to " + format.Count(longest, "token")
}

func sampling(r run) string {
	if temperature := r.Workload.Sampling.Temperature; temperature != 0 {
		return fmt.Sprintf("temperature %g", temperature)
	}
	return "greedy"
}

// Load says how many chats a run held at once, or how fast they arrived.
func Load(r analysis.Summary) string {
	chats, rates := slices.Clone(r.Workload.Concurrency), slices.Clone(r.Workload.ArrivalRates)
	for _, level := range r.Levels {
		if level.ArrivalRate == 0 {
			chats = append(chats, max(level.Concurrency, 1))
		}
	}
	switch {
	case len(rates) > 0:
		return span(rates) + " requests/s"
	case len(chats) == 0 || slices.Max(chats) <= 1:
		return "1 chat"
	}
	return span(chats) + " chats at once"
}

func span[N int | float64](values []N) string {
	if low, high := slices.Min(values), slices.Max(values); low != high {
		return fmt.Sprintf("%v–%v", low, high)
	}
	return fmt.Sprint(values[0])
}

// cacheFact claims a cold start only where it is known. Reuse that a lane forbids is a limit of its own.
func cacheFact(runs []run) string {
	if len(runs[0].Conversations) > 0 {
		return "cold starts, then caches as each arm sets them"
	}
	if analysis.LaneOf(runs[0].Lane).Cache == analysis.OnPurpose {
		return "prompt cache on"
	}
	for _, r := range runs {
		if r.Answered == 0 || analysis.HasLimit(r.Limits, "cached", "cache-unknown", "warmed") {
			return ""
		}
	}
	return "cold"
}

func deviceFact(r run) string {
	if devices := workers(r); !r.Identity.Engine.Remote && len(devices) > 0 && devices[0].Kind == record.CPU {
		return "CPU"
	}
	if analysis.HasLimit(r.Limits, "partial-offload") {
		return deviceNames(r) + " and CPU"
	}
	return cmp.Or(deviceNames(r), "device unknown")
}

func launchFact(runs []run) string {
	if len(runs) == 1 {
		return "1 launch"
	}
	return ""
}
