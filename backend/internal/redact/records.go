package redact

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
)

// LeaveOut names the texts that an export does without.
type LeaveOut struct {
	Prompts bool `json:"prompts"`
	Outputs bool `json:"outputs"`
	Logs    bool `json:"logs"`
	// WithSource lets the engine's uncommitted changes leave. Without it, only their hash does.
	WithSource bool `json:"-"`
	// WithSessions lets a recorded agent's text leave, and what the model answered to it.
	WithSessions bool `json:"-"`
}

// of is what is left out of the work on a suite.
func (l LeaveOut) of(prompts record.SuiteID) LeaveOut {
	if prompts.Recorded && !l.WithSessions {
		l.Prompts, l.Outputs, l.Logs = true, true, true
	}
	return l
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
func (r *Redactor) Set(set findings.Set, leave LeaveOut) findings.Set {
	set, r.withSessions = set.Ordered(), leave.WithSessions
	r.Learn(set.Experiments, lo.Map(set.Runs, func(run record.Run, _ int) record.Identity { return run.Identity }))
	for i, experiment := range set.Experiments {
		set.Experiments[i] = r.experiment(experiment, leave)
	}
	streamed := map[string]record.Events{}
	for i, run := range set.Runs {
		leave := leave.of(run.Identity.Suite)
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
	if leave.of(out.Plan.Suite.SuiteID).Logs {
		out.Error = withoutLog(out.Error)
	}
	if leave.Prompts {
		// A chat template or a grammar is part of what the model is asked.
		out.Plan.Attached = slices.DeleteFunc(out.Plan.Attached, func(a record.Attachment) bool { return a.Argument != "" })
		clearPrompts(out.Plan.Canaries)
	}
	suites := []record.Suite{out.Plan.Suite}
	for _, guard := range out.Plan.Guards {
		suites = append(suites, guard.Suite)
	}
	for _, prompts := range suites {
		if leave.of(prompts.SuiteID).Prompts {
			clearPrompts(prompts.Prompts)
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
	if !leave.WithSource {
		run.Diff = ""
	}
	if leave.Outputs && run.TextCheck != nil {
		run.TextCheck = withoutTokens(*run.TextCheck)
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
		if request.Turn != nil && request.Turn.Break != nil { // both are copies by now
			request.Turn.Break.Before, request.Turn.Break.After = "", ""
		}
	}
	if leave.Outputs {
		request.Output, request.Reasoning, request.ToolCalls = "", "", nil
	}
	if leave.Prompts && lo.FromPtr(request.Turn).Recorded && request.Error != "" {
		request.Error = "the engine's error is left out, since it may quote the recording"
	}
	if !sameTexts(original, request) {
		request.Stated = new(analysis.ReadText(original))
	}
	return request
}

// withoutTokens keeps the places and margins of a check, which its verdict rests on.
func withoutTokens(check record.TextCheck) *record.TextCheck {
	check.Places = lo.Map(check.Places, func(p record.Parting, _ int) record.Parting {
		p.Before, p.Token, p.Expected = "", "", ""
		return p
	})
	return &check
}

func clearPrompts(prompts []record.Prompt) {
	for i := range prompts {
		clearPrompt(&prompts[i])
	}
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
