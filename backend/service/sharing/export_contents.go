package sharing

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/recipe/suite"
	"assay/backend/record"
	"assay/internal/format"
)

// Content is one kind of the user's own text that a bundle holds.
type Content struct {
	What string `json:"what"`
	// Preview is its beginning, as it leaves.
	Preview string `json:"-"`
}

// Contents lists the texts that would leave. Only a bundle holds any.
func (e *Export) Contents() []Content {
	if e.Format != Bundle {
		return nil
	}
	var contents []Content
	add := func(what string, texts []string) {
		const most = 32 << 10
		if len(texts) > 0 {
			contents = append(contents, Content{what, lo.Ellipsis(strings.Join(texts, "\n\n"), most)})
		}
	}
	prompts, attached := e.ownPrompts(), e.attached()
	add(format.Count(len(prompts), "prompt")+" of your own", prompts)
	add("the model's outputs", e.firstOutputs())
	for _, file := range attached {
		add("the attached file "+format.Line(file.Name), []string{file.Text})
	}
	add("the engine's logs", lo.Slice(e.ofRuns(func(run record.Run) string { return run.Log }), 0, 1))
	add("the engine's uncommitted source", e.ofRuns(func(run record.Run) string { return run.Diff }))
	return contents
}

// Leaving says in a line what a bundle holds of the user's own, and what source stays behind.
func (e *Export) Leaving() string {
	if e.Format != Bundle {
		return ""
	}
	held := []string{"the recipe", "the measurements"}
	for _, content := range e.Contents() {
		held = append(held, content.What)
	}
	line := fmt.Sprintf("It holds %s and %s.", strings.Join(held[:len(held)-1], ", "), held[len(held)-1])
	if e.SourceStays() {
		line += " Of the engine's uncommitted source, it holds only the hash."
	}
	if e.SessionStays() {
		line += " The recording's text, the answers to it and its logs stay here."
	}
	return line
}

// SessionStays says that a recorded agent's text does not leave.
func (e *Export) SessionStays() bool {
	recorded := func(run record.Run) bool { return run.Identity.Suite.Recorded }
	return !e.LeaveOut.WithSessions && slices.ContainsFunc(e.Set.Runs, recorded)
}

// SourceStays says that an engine had uncommitted changes which do not leave.
func (e *Export) SourceStays() bool {
	return slices.ContainsFunc(e.Set.Runs, func(run record.Run) bool {
		return lo.FromPtr(run.Identity.Engine.Checkout).DiffSHA256 != "" && run.Diff == ""
	})
}

func (e *Export) ofRuns(text func(record.Run) string) []string {
	return lo.Uniq(lo.Compact(lo.Map(e.Set.Runs, func(run record.Run, _ int) string { return text(run) })))
}

func (e *Export) attached() []record.Attachment {
	return lo.Uniq(lo.FlatMap(e.Set.Experiments, func(x record.Experiment, _ int) []record.Attachment { return x.Plan.Attached }))
}

// ownPrompts are those of suites and canaries that Assay does not ship.
func (e *Export) ownPrompts() []string {
	var prompts []record.Prompt
	for _, experiment := range e.Set.Experiments {
		suites := []record.Suite{experiment.Plan.Suite}
		for _, guard := range experiment.Plan.Guards {
			suites = append(suites, guard.Suite)
		}
		for _, s := range suites {
			if _, builtIn := suite.BuiltIn(s.Name); s.Path != "" || !builtIn {
				prompts = append(prompts, s.Prompts...)
			}
		}
		prompts = append(prompts, suite.OwnCanaries(experiment.Plan)...)
	}
	return lo.Uniq(lo.Compact(lo.Map(prompts, func(prompt record.Prompt, _ int) string {
		messages := slices.Clone(prompt.Messages)
		for _, turn := range prompt.Turns {
			messages = append(messages, turn.Messages...)
			for _, edit := range turn.Edits {
				messages = append(messages, edit.Messages...)
			}
		}
		lines := lo.Map(messages, func(m record.Message, _ int) string { return m.Role + ": " + m.Content })
		return strings.Join(lines, "\n")
	})))
}

// firstOutputs are a few of the first run that has any.
func (e *Export) firstOutputs() (outputs []string) {
	const enough = 8
	for _, run := range e.Set.Runs {
		if e.LeaveOut.Outputs || len(outputs) > 0 {
			break
		}
		for request := range e.Set.EventsOf(run).Requests {
			if output := cmp.Or(request.Output, request.Reasoning); output != "" {
				outputs = append(outputs, output)
			}
			if len(outputs) == enough {
				break
			}
		}
	}
	return outputs
}
