package redact

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
)

// LeaveOut names the texts that an export does without.
type LeaveOut struct {
	Prompts bool `json:"prompts"`
	Outputs bool `json:"outputs"`
	Logs    bool `json:"logs"`
}

// Names lists what is left out.
func (l LeaveOut) Names() []string {
	var names []string
	if l.Prompts {
		names = append(names, "prompts")
	}
	if l.Outputs {
		names = append(names, "outputs")
	}
	if l.Logs {
		names = append(names, "logs")
	}
	return names
}

// Set returns the records as they may leave. Results are derived from these,
// never redacted afterwards, so whoever gets the records can derive the same.
func (r *Redactor) Set(set analysis.Set, leave LeaveOut) analysis.Set {
	set = set.Ordered()
	r.Learn(set.Experiments, lo.Map(set.Runs, func(run record.Run, _ int) record.Identity { return run.Identity }))
	for i, experiment := range set.Experiments {
		set.Experiments[i] = r.experiment(experiment, leave)
	}
	streamed := map[string]record.Events{}
	for i, run := range set.Runs {
		set.Runs[i] = r.run(run, set.EventsOf(run), leave)
		if events, ok := set.Streamed[run.ID]; ok {
			streamed[run.ID] = r.events(events, leave)
		}
	}
	set.Streamed = streamed
	return set
}

func (r *Redactor) experiment(experiment record.Experiment, leave LeaveOut) record.Experiment {
	out := Value(r, experiment)
	if leave.Logs {
		out.Error = withoutLog(out.Error)
	}
	if leave.Prompts {
		lists := [][]record.Prompt{out.Plan.Suite.Prompts, out.Plan.Canaries}
		for _, guard := range out.Plan.Guards {
			lists = append(lists, guard.Suite.Prompts)
		}
		for _, prompts := range lists {
			for i := range prompts {
				clearPrompt(&prompts[i])
			}
		}
	}
	return out
}

func (r *Redactor) run(run record.Run, events record.Events, leave LeaveOut) record.Run {
	quotes := !leave.Logs && logQuotes(run.Log+run.Error, events, leave)
	if quotes {
		r.removed[QuotingLog]++
	}
	if leave.Logs || quotes {
		run.Log, run.Error = "", withoutLog(run.Error)
	}
	if leave.Logs {
		run.Diff = ""
	}
	out := Value(r, run)
	for i, original := range run.Requests {
		out.Requests[i] = withheld(original, out.Requests[i], leave)
	}
	return out
}

// events redacts streamed events anew in every pass. The pass that it makes
// itself settles the names and counts what goes; later ones count nothing.
func (r *Redactor) events(events record.Events, leave LeaveOut) record.Events {
	for request := range events.Requests {
		Value(r, request)
	}
	for sample := range events.Samples {
		Value(r, sample)
	}
	uncounted := *r
	uncounted.removed = map[Kind]int{}
	return events.Through(
		func(request record.Request) record.Request {
			return withheld(request, Value(&uncounted, request), leave)
		},
		func(sample record.Sample) record.Sample { return Value(&uncounted, sample) })
}

// withheld sets Stated on a request whose text changes or goes, so that every
// number and gate derived from that text stays the same.
func withheld(original, request record.Request, leave LeaveOut) record.Request {
	if leave.Prompts {
		clearPrompt(&request.Prompt)
	}
	if leave.Outputs {
		request.Output, request.Reasoning, request.ToolCalls = "", "", nil
	}
	if !sameTexts(original, request) {
		request.Stated = new(analysis.ReadText(original))
	}
	return request
}

func clearPrompt(prompt *record.Prompt) {
	prompt.Messages, prompt.Turns, prompt.Tools, prompt.ToolChoice = nil, nil, "", ""
	if prompt.Expect != nil {
		prompt.Expect = &record.Expect{Match: prompt.Expect.Match}
	}
}

func sameTexts(a, b record.Request) bool {
	return a.Output == b.Output && a.Reasoning == b.Reasoning && slices.Equal(a.ToolCalls, b.ToolCalls) &&
		a.Prompt.Tools == b.Prompt.Tools && a.Prompt.ToolChoice == b.Prompt.ToolChoice &&
		reflect.DeepEqual(a.Prompt.Messages, b.Prompt.Messages) && reflect.DeepEqual(a.Prompt.Expect, b.Prompt.Expect)
}

// withoutLog drops the end of the engine's log, which follows an error's first line.
func withoutLog(failure string) string {
	first, _, _ := strings.Cut(failure, "\n")
	return first
}

// plainWords is a stretch of text that reads the same in a log, escaped or not.
var plainWords = regexp.MustCompile(`[\pL\pN][\pL\pN ,.]{13,39}`)

// logQuotes says that a verbose engine logged a text that is to be left out.
func logQuotes(log string, events record.Events, leave LeaveOut) bool {
	if !leave.Outputs && !leave.Prompts {
		return false
	}
	const enough = 200 // from each end: an engine that logs texts logs them all
	place := 0
	for request := range events.Requests {
		if place++; place > enough && place <= events.Count-enough {
			continue
		}
		var texts []string
		if leave.Outputs {
			texts = append(texts, request.Output, request.Reasoning)
		}
		if leave.Prompts {
			for _, message := range request.Prompt.Messages {
				texts = append(texts, message.Content)
			}
		}
		for _, text := range texts {
			if words := plainWords.FindString(text); words != "" && strings.Contains(log, words) {
				return true
			}
		}
	}
	return false
}
