package analysis

import "slices"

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
	// Live is a short note. With one, the live view shows the last request's value.
	Live string
	// Words is a regular expression for how a post names it, in lower case.
	Words         string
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
	// Secondary marks a variant of another metric, which a reader takes to be meant only when it is named.
	Secondary bool
	// TimeOnly says that it does not depend on how tokens were counted.
	TimeOnly bool
	// Twin tells the same news, so a sentence names only one of the two.
	Twin Metric
}

var (
	decodeMetric = MetricSpec{
		Name: Decode, Label: "Decode", Noun: "decode rate", Unit: "tok/s",
		Words:      `decod|per.user|generat|\btg\d*\b|output (?:rate|speed|tok)|\bwrites\b`,
		Definition: "Tokens after the first chunk, up to the chunk that holds token 100, over the time between those chunks.",
		Live:       "Its first 100 tokens, without the wait.",
		Of:         func(r RequestResult) *float64 { return r.DecodeTokS },
		Always:     true, Compared: true,
	}
	ttftMetric = MetricSpec{
		Name: TTFT, Label: "TTFT", Noun: "TTFT", Unit: "ms", Words: `ttft|first.token|latency`,
		Definition: "From sending the request to the first generated token.",
		Live:       "From sending to the first token.",
		Of:         func(r RequestResult) *float64 { return r.TTFTMs },
		Always:     true, Compared: true, LowerIsBetter: true, TimeOnly: true, Twin: Prefill,
	}
	prefillMetric = MetricSpec{
		Name: Prefill, Label: "Prefill (approx.)", Noun: "prefill rate", Unit: "tok/s",
		Words:      `prefill|prompt.(?:process|eval|read|rate|speed)|\bpp\d*\b|ingest|\breads\b|process\w* (?:the |a )?prompt`,
		Definition: "Uncached prompt tokens over TTFT, which also holds queueing and the first token.",
		Of:         func(r RequestResult) *float64 { return r.PrefillTokS },
		Always:     true, Compared: true, Twin: TTFT,
	}
	decodeFullMetric = MetricSpec{
		Name: DecodeFull, Label: "Decode, whole answer", Noun: "whole-answer decode rate", Unit: "tok/s",
		Words:      `last.token|(?:whole|full).(?:answer|output|response)`,
		Definition: "Tokens after the first chunk, up to the last, over the time between those chunks.",
		Of:         func(r RequestResult) *float64 { return r.DecodeFullTokS },
		Always:     true, Secondary: true,
	}
	wallMetric = MetricSpec{
		Name: Wall, Label: "End to end", Noun: "end-to-end rate", Unit: "tok/s", Words: `\bwall\b|end.to.end`,
		Definition: "All generated tokens over the whole request, the wait for the first included.",
		Of:         func(r RequestResult) *float64 { return r.WallTokS },
		Always:     true, Secondary: true,
	}
	aggregateMetric = MetricSpec{
		Name: Aggregate, Label: "Aggregate", Noun: "aggregate rate", Unit: "tok/s", Words: `aggregate|throughput|goodput`,
		Definition: "Tokens of all simultaneous requests over the time that they took; for a run, at its highest load.",
		ofLoad:     observations.throughput,
	}
	energyMetric = MetricSpec{
		Name: JoulesPerToken, Label: "Energy", Noun: "energy per token", Unit: "J/token", Words: `energy|joule|j/tok`,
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

// reading is one value of a metric, and the prompt or the total that it belongs to.
type reading struct {
	key   promptKey
	value float64
}

// read returns the metric's values over some requests. A total that lacks a
// part is left out, since the rest would pass for the whole.
func (m MetricSpec) read(requests []RequestResult) []reading {
	if m.Of == nil {
		return nil
	}
	readings := make([]reading, 0, len(requests))
	var partial []string
	for _, request := range requests {
		value := m.Of(request)
		if m.TotalBy == nil {
			if value != nil {
				readings = append(readings, reading{keyOf(request), *value})
			}
			continue
		}
		key := keyOf(request)
		key.id = m.TotalBy(request)
		switch i := slices.IndexFunc(readings, func(r reading) bool { return r.key == key }); {
		case value == nil || key.id == "":
			partial = append(partial, key.id)
		case i < 0:
			readings = append(readings, reading{key, *value})
		default:
			readings[i].value += *value
		}
	}
	return slices.DeleteFunc(readings, func(r reading) bool { return slices.Contains(partial, r.key.id) })
}
