package analysis

import (
	"iter"
	"math"
	"slices"

	"assay/backend/record"
)

// MetricSpecs lists every metric, in the order in which they are shown.
var MetricSpecs = []MetricSpec{
	decodeMetric,
	ttftMetric,
	prefillMetric,
	decodeFullMetric,
	wallMetric,
	aggregateMetric,
	energyMetric,
	totalMetric,
	waitMetric,
	conversationTimeMetric,
}

// MetricSpec is all that Assay knows of one metric.
type MetricSpec struct {
	Name Metric
	// Label heads a column, Noun stands in a sentence, and Definition is one line.
	Label, Noun, Unit, Definition string
	// Verb says what an arm does at this rate, as in "it writes 12% faster". Without one, sentences use Noun.
	Verb string
	// Live is a short note. With one, the live view shows the last request's value.
	Live          string
	LowerIsBetter bool

	// Of is one request's value, or nil. It is nil itself for a figure of a whole load.
	Of func(RequestResult) *float64
	// TotalBy makes the metric a sum: requests with one key give one value, and those with no key none.
	TotalBy func(RequestResult) string
	ofLoad  func(observations) *float64

	// Always puts it in every result, as null where it was not measured.
	Always bool
	// Compared gives it a verdict in every lane, beside the lane's headline.
	Compared bool
	// TimeOnly says that it does not depend on how tokens were counted.
	TimeOnly bool
	// Twin tells the same news, so a sentence names only one of the two.
	Twin Metric
}

var (
	decodeMetric = MetricSpec{
		Name: Decode, Label: "Decode", Noun: "decode rate", Verb: "writes", Unit: "tok/s",
		Definition: "Tokens after the first chunk, up to the chunk that holds token 100, over the time between those chunks.",
		Live:       "Its first 100 tokens, without the wait.",
		Of:         func(r RequestResult) *float64 { return r.DecodeTokS },
		Always:     true, Compared: true,
	}
	ttftMetric = MetricSpec{
		Name: TTFT, Label: "TTFT", Noun: "time to first token", Unit: "ms",
		Definition: "From sending the request to the first generated token.",
		Live:       "From sending to the first token.",
		Of:         func(r RequestResult) *float64 { return r.TTFTMs },
		Always:     true, Compared: true, LowerIsBetter: true, TimeOnly: true, Twin: Prefill,
	}
	prefillMetric = MetricSpec{
		Name: Prefill, Label: "Prefill (approx.)", Noun: "prefill rate", Verb: "reads prompts", Unit: "tok/s",
		Definition: "Uncached prompt tokens over TTFT, which also holds queueing and the first token.",
		Of:         func(r RequestResult) *float64 { return r.PrefillTokS },
		Always:     true, Compared: true, Twin: TTFT,
	}
	decodeFullMetric = MetricSpec{
		Name: DecodeFull, Label: "Decode, whole answer", Noun: "whole-answer decode rate", Verb: "writes", Unit: "tok/s",
		Definition: "Tokens after the first chunk, up to the last, over the time between those chunks.",
		Of:         func(r RequestResult) *float64 { return r.DecodeFullTokS },
		Always:     true,
	}
	wallMetric = MetricSpec{
		Name: Wall, Label: "End to end", Noun: "end-to-end rate", Unit: "tok/s",
		Definition: "All generated tokens over the whole request, the wait for the first included.",
		Of:         func(r RequestResult) *float64 { return r.WallTokS },
		Always:     true,
	}
	aggregateMetric = MetricSpec{
		Name: Aggregate, Label: "Aggregate", Noun: "aggregate rate", Unit: "tok/s",
		Definition: "Tokens of all simultaneous requests over the time that they took; for a run, at its highest load.",
		ofLoad:     observations.throughput,
	}
	energyMetric = MetricSpec{
		Name: JoulesPerToken, Label: "Energy", Noun: "energy per token", Unit: "J/token",
		Definition: "What the run's devices drew during a request, prefill and idle draw included, over its generated tokens.",
		Of:         func(r RequestResult) *float64 { return r.JoulesPerToken },
		Compared:   true, LowerIsBetter: true,
	}
)

// Spec returns the metric's row. One from a newer Assay has only its name.
func (m Metric) Spec() MetricSpec {
	for i := range MetricSpecs {
		if MetricSpecs[i].Name == m {
			return MetricSpecs[i]
		}
	}
	return MetricSpec{Name: m, Label: string(m), Noun: string(m)}
}

// MetricsWhere names the metrics that keep accepts, in the table's order.
func MetricsWhere(keep func(MetricSpec) bool) []Metric {
	var names []Metric
	for _, spec := range MetricSpecs {
		if keep(spec) {
			names = append(names, spec.Name)
		}
	}
	return names
}

// LowerIsBetter is true of times and costs, and false of rates.
func (m Metric) LowerIsBetter() bool { return m.Spec().LowerIsBetter }

// Explain returns a metric's name for people, its unit and its definition in a line.
func Explain(metric Metric) (label, unit, line string) {
	spec := metric.Spec()
	return spec.Label, spec.Unit, spec.Definition
}

// Value returns one metric of the request; nil if it has none.
func (r RequestResult) Value(metric Metric) *float64 {
	if of := metric.Spec().Of; of != nil {
		return of(r)
	}
	return nil
}

// Reading is one value of a metric, and the prompt or the total that it belongs to.
type Reading struct {
	Key   PromptKey
	Value float64
}

// totals adds up a metric that has TotalBy. A total that lacks a
// part is left out, since the rest would pass for the whole.
func (m MetricSpec) totals(requests iter.Seq[RequestResult]) []Reading {
	if m.Of == nil {
		return nil
	}
	var readings []Reading
	var partial []string
	for request := range requests {
		value, key := m.Of(request), KeyOf(request)
		key.id = m.TotalBy(request)
		switch i := slices.IndexFunc(readings, func(r Reading) bool { return r.Key == key }); {
		case value == nil || key.id == "":
			partial = append(partial, key.id)
		case i < 0:
			readings = append(readings, Reading{key, *value})
		default:
			readings[i].Value += *value
		}
	}
	return slices.DeleteFunc(readings, func(r Reading) bool { return slices.Contains(partial, r.Key.id) })
}

// PromptLogs gives each prompt the mean logarithm of its values. A soak asks one prompt many times.
func (m MetricSpec) PromptLogs(requests iter.Seq[RequestResult]) []Reading {
	var logs []Reading
	var counts []float64
	places := map[PromptKey]int{}
	add := func(r Reading) {
		i, seen := places[r.Key]
		if !seen {
			i, places[r.Key] = len(logs), len(logs)
			logs, counts = append(logs, Reading{Key: r.Key}), append(counts, 0)
		}
		logs[i].Value += math.Log(r.Value)
		counts[i]++
	}
	if m.TotalBy != nil {
		for _, total := range m.totals(requests) {
			add(total)
		}
	} else if m.Of != nil {
		for request := range requests {
			if value := m.Of(request); value != nil {
				add(Reading{KeyOf(request), *value})
			}
		}
	}
	for i := range logs {
		logs[i].Value /= counts[i]
	}
	return logs
}

// PromptKey names the same request in every launch of an experiment.
type PromptKey struct {
	id, Workload string
	variant      int
	HeldOut      bool
	Level        record.Level
}

// KeyOf names a request as every launch knows it.
func KeyOf(r RequestResult) PromptKey {
	return PromptKey{r.ID, r.Workload, r.Variant, r.HeldOut, r.Level}
}
