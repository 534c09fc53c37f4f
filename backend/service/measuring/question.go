package measuring

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/fault"
)

// Question is one of the things that users ask every day. A few choices turn it into work.
type Question struct {
	ID, Title, About string
	// Action says what its button does, and Command does the same in a terminal.
	Action, Command string

	choices func(*Measurer) []Choice
	plan    func(*Measurer, context.Context, answers) (planned, error)
	// namesEngines says that its choices name the programs to launch.
	namesEngines bool
}

// Choice is one field of a question.
type Choice struct {
	Name, Label string
	Options     []Option
	// Usual is the value that it begins with; the first option's if empty.
	Usual string
	// Several lets more than one option be picked.
	Several bool
	// Typed is an example of what may be typed, beside the options or without any. It is empty if nothing may.
	Typed string
}

// TypedName is the name under which a typed answer comes.
func (c Choice) TypedName() string { return c.Name + typedSuffix }

const typedSuffix = "-typed"

// Option is a value of a choice, with the words for it.
type Option struct{ Value, Label string }

// answers holds what was picked and typed, by the choices' names.
type answers url.Values

// all lists a choice's answers, the typed one last.
func (a answers) all(name string) []string {
	given := slices.Concat(a[name], a[name+typedSuffix])
	return lo.Uniq(lo.Compact(lo.Map(given, func(answer string, _ int) string { return strings.TrimSpace(answer) })))
}

// one is a choice's answer. What was typed counts before what was picked.
func (a answers) one(name string) string { return lo.LastOrEmpty(a.all(name)) }

// planned is a question that this machine can answer.
type planned struct {
	plan record.Plan
	// start is nil where running the plan is all that it takes.
	start func(context.Context) (Started, error)
}

// Started is the work that answers a question. One of its IDs is set.
type Started struct {
	Experiment, Tuning, Try string
	// Tests says that the experiment's figures come test by test.
	Tests bool
}

// Question returns one of Questions, with what there is to choose from on this machine.
func (m *Measurer) Question(id string) (Question, []Choice, error) {
	question, err := findQuestion(id)
	if err != nil {
		return question, nil, err
	}
	return question, question.choices(m), nil
}

// AwaitsSetup says that a question would launch the usual llama-server, and there is none yet.
func (m *Measurer) AwaitsSetup(id string) bool {
	question, err := findQuestion(id)
	return err == nil && !question.namesEngines && m.Setup().Engine() == ""
}

func findQuestion(id string) (Question, error) {
	question, found := lo.Find(Questions, func(q Question) bool { return q.ID == id })
	if !found {
		return question, &fault.Input{Problem: fmt.Sprintf("there is no question %q", id), Fix: "choose one on Home", NotFound: true}
	}
	return question, nil
}

func (m *Measurer) planQuestion(ctx context.Context, id string, given url.Values) (planned, error) {
	question, err := findQuestion(id)
	if err != nil {
		return planned{}, err
	}
	return question.plan(m, ctx, answers(given))
}

// Ask starts the work that answers a question.
func (m *Measurer) Ask(ctx context.Context, id string, given url.Values) (Started, error) {
	p, err := m.planQuestion(ctx, id, given)
	switch {
	case err != nil:
		return Started{}, err
	case p.start != nil:
		return p.start(ctx)
	}
	experiment, err := m.Submit(p.plan)
	return Started{Experiment: experiment, Tests: len(p.plan.Workload.AnswerTokens) > 0}, err
}

// SaveQuestion writes a question's recipe among the user's own, and returns where.
func (m *Measurer) SaveQuestion(ctx context.Context, id string, given url.Values) (path string, err error) {
	p, err := m.planQuestion(ctx, id, given)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(m.ws.Home.Recipes(), 0o700); err != nil {
		return "", err
	}
	path = m.ws.Files.FreePath(m.ws.Home.Recipes(), p.plan.Name, ".toml")
	return path, m.ws.SaveFile(path, func(w io.Writer) error {
		_, err := io.WriteString(w, p.plan.Recipe)
		return err
	})
}
