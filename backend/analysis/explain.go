package analysis

import "assay/backend/record"

// HeadlineOf returns the metric by which a lane is judged.
func HeadlineOf(lane record.Lane) Metric {
	switch lane {
	case record.LongContext:
		return Prefill
	case record.Concurrency:
		return Aggregate
	default:
		return Decode
	}
}

// LowerIsBetter is true of times and costs, and false of rates.
func (m Metric) LowerIsBetter() bool { return m == TTFT || m == JoulesPerToken }

// Explain returns a metric's name for people, its unit and its definition in a line.
func Explain(metric Metric) (label, unit, line string) {
	switch metric {
	case TTFT:
		return "TTFT", "ms", "From sending the request to the first generated token."
	case Decode:
		return "Decode", "tok/s", "Tokens after the first chunk, up to the chunk that holds token 100, over the time between those chunks."
	case DecodeFull:
		return "Decode, whole answer", "tok/s", "Tokens after the first chunk, up to the last, over the time between those chunks."
	case Wall:
		return "End to end", "tok/s", "All generated tokens over the whole request, the wait for the first included."
	case Prefill:
		return "Prefill (approx.)", "tok/s", "Uncached prompt tokens over TTFT, which also holds queueing and the first token."
	case Aggregate:
		return "Aggregate", "tok/s", "Tokens of all simultaneous requests over the time that they took; for a run, at its highest load."
	case JoulesPerToken:
		return "Energy", "J/token", "What the run's devices drew during a request, prefill and idle draw included, over its generated tokens."
	default:
		return string(metric), "", ""
	}
}
