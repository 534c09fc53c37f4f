package measuring

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"assay/backend/recipe"
	"assay/backend/recipe/bench"
	"assay/backend/recipe/suite"
	"assay/backend/service/authoring"
	"assay/backend/tune"
	"assay/internal/builds"
	"assay/internal/fault"
)

// Questions are what Home leads with.
var Questions = []Question{
	{
		ID: "speed", Title: "How fast is this model?",
		About:  "How fast it reads and writes here, and how that holds up as its context fills.",
		Action: "Measure", Command: "assay bench model.gguf",
		choices: (*Measurer).speedChoices, plan: (*Measurer).planSpeed,
	},
	{
		ID: "quantization", Title: "Which quantization?",
		About:  "Speed and size beside what each file or cache type does to the answers.",
		Action: "Compare", Command: "assay bench Q8_0.gguf Q4_K_M.gguf --max-kld 0.02",
		choices: (*Measurer).quantizationChoices, plan: (*Measurer).planQuantization,
	},
	{
		ID: "flags", Title: "Which flags?",
		About:  "Searches the engine's settings for up to 20 minutes, and confirms the winner on fresh launches.",
		Action: "Tune", Command: "assay tune model.gguf --ctx 32768",
		choices: (*Measurer).flagsChoices, plan: (*Measurer).planFlags,
	},
	{
		ID: "build", Title: "Is my new build faster, and still right?",
		About:  "Launches two builds in turns, and checks the new one's text against the old one's.",
		Action: "Try it", Command: "assay try model.gguf --against base",
		choices: (*Measurer).buildChoices, plan: (*Measurer).planBuild, namesEngines: true,
	},
	{
		ID: "agent", Title: "Why does my agent wait?",
		About:  "Replays a conversation, and shows each turn's wait and what the engine had to read again.",
		Action: "Replay", Command: "assay bench model.gguf --suite agent",
		choices: (*Measurer).agentChoices, plan: (*Measurer).planAgent,
	},
}

const (
	// quickRepetitions keeps a small model's measurement to about a minute.
	quickRepetitions = 3
	// answerOpening caps the answers of a replay: only the wait for them counts.
	answerOpening = 32
	tuningBudget  = 20 * time.Minute
)

func (m *Measurer) speedChoices() []Choice {
	return []Choice{m.modelChoice(), contextChoice("Context, up to", m.usualDepth())}
}

func (m *Measurer) planSpeed(ctx context.Context, given answers) (planned, error) {
	model, noModel := given.model()
	asked, noDepth := given.context()
	if err := cmp.Or(noModel, noDepth); err != nil {
		return planned{}, err
	}
	deepest, question := m.depthWithin(asked, model), "How fast is this model?"
	if deepest < asked {
		question += fmt.Sprintf(" It is measured up to %d tokens, since its context has no room for %d.", deepest, asked)
	}
	request := bench.Request{Models: []string{model}, Depths: []int{0, deepest / 4, deepest}, Repetitions: quickRepetitions}
	return m.planBench(ctx, request, question)
}

func (m *Measurer) quantizationChoices() []Choice {
	files := m.modelChoice()
	files.Label, files.Several = "Files of one model. The largest is the reference.", true
	return []Choice{
		files,
		{Name: "caches", Label: "KV cache", Options: []Option{
			{"", "16 bits only"}, {"f16,q8_0", "Also 8 bits"}, {"f16,q8_0,q4_0", "Also 8 and 4 bits"},
		}},
		{Name: "max-kld", Label: "Most KL divergence", Usual: "0.02", Options: []Option{
			{"0.005", "0.005, strict"}, {"0.02", "0.02"}, {"0.1", "0.1, lenient"},
		}},
	}
}

func (m *Measurer) planQuantization(ctx context.Context, given answers) (planned, error) {
	files, err := given.models()
	if err != nil {
		return planned{}, err
	}
	flags := []string{"--max-kld=" + given.one("max-kld")}
	if caches := given.one("caches"); caches != "" {
		flags = append(flags, "-ctkv", caches)
	} else if len(files) < 2 {
		return planned{}, &fault.Input{Problem: "there is nothing to compare", Fix: `tick another file, or try more types of "KV cache"`}
	}
	request, err := bench.Parse(flags)
	if err != nil {
		return planned{}, err
	}
	bytes := lo.SliceToMap(files, func(file string) (string, int64) {
		found, _ := m.ws.Models.Peek(file) // one that is not here yet goes last
		return file, found.Bytes
	})
	slices.SortStableFunc(files, func(a, b string) int { return cmp.Compare(bytes[b], bytes[a]) })
	request.Models, request.Repetitions = files, quickRepetitions
	request.Depths = []int{0, m.depthWithin(m.usualDepth(), files...)}
	return m.planBench(ctx, request, "Which quantization?")
}

func (m *Measurer) flagsChoices() []Choice {
	purposes := lo.Map(tune.Purposes, func(purpose tune.PurposeSpec, _ int) Option {
		return Option{string(purpose.Name), lo.Capitalize(string(purpose.Name)) + ": " + purpose.Aim}
	})
	tokens := contextChoice("Context", 2*m.usualDepth())
	tokens.Options = append(tokens.Options, Option{"max", "The most that fits"})
	return []Choice{m.modelChoice(), {Name: "for", Label: "For", Options: purposes}, tokens}
}

// planFlags has the tuning's starting point as its recipe. The tuning's page saves the winner's.
func (m *Measurer) planFlags(_ context.Context, given answers) (planned, error) {
	model, noModel := given.model()
	request := tune.Request{Model: model, Purpose: tune.Purpose(given.one("for"))}
	if err := cmp.Or(noModel, request.SetContext(given.one("ctx"))); err != nil {
		return planned{}, err
	}
	control, err := tune.Setup{Request: request}.Settled().Control()
	return planned{plan: control, start: func(ctx context.Context) (started Started, err error) {
		config, err := m.PlanTuning(ctx, request, tuningBudget, nil)
		if err == nil {
			started.Tuning, err = m.StartTuning(ctx, config)
		}
		return started, err
	}}, err
}

func (m *Measurer) buildChoices() []Choice {
	kept := lo.Map(m.Builds(), func(build builds.Build, _ int) Option { return Option{build.Name, build.Name} })
	candidate := Choice{Name: "build", Label: "The new build", Typed: "~/llama.cpp/build/bin/llama-server"}
	if len(kept) > 0 {
		candidate.Options = append([]Option{{"", "The one rebuilt in place"}}, kept...)
	}
	against := Choice{Name: "against", Label: "Against", Options: kept, Typed: "~/old/bin/llama-server"}
	return []Choice{m.modelChoice(), candidate, against}
}

func (m *Measurer) planBuild(ctx context.Context, given answers) (planned, error) {
	model, noModel := given.model()
	build, badBuild := given.build("build")
	against, badAgainst := given.build("against")
	if err := cmp.Or(noModel, badBuild, badAgainst); err != nil {
		return planned{}, err
	}
	if against == "" {
		return planned{}, &fault.Input{
			Problem: "there is no build to compare with",
			Fix:     `write a program's path in "Against"; or, before you rebuild, 'assay engine keep' saves the one you have`,
		}
	}
	request := bench.Request{Models: []string{model}, Builds: lo.Compact([]string{build})}
	try, err := m.PlanTry(ctx, TryRequest{Work: Work{Request: request}, Against: against})
	return planned{plan: try.Plan, start: func(ctx context.Context) (started Started, err error) {
		started.Try, err = m.startTry(ctx, try)
		return started, err
	}}, err
}

func (m *Measurer) agentChoices() []Choice {
	sessions := lo.FilterMap(m.authoring.Suites(), func(entry authoring.SuiteEntry, _ int) (Option, bool) {
		found := entry.Suite
		return Option{found.Path, found.Name}, found.Path != "" && recipe.LaneFor(found, "") != ""
	})
	return []Choice{m.modelChoice(), {
		Name: "session", Label: "Conversation", Typed: "~/session.jsonl, as 'assay record' writes it",
		Options: append(sessions, Option{suite.Agent, "A built-in coding agent"}),
	}}
}

func (m *Measurer) planAgent(ctx context.Context, given answers) (planned, error) {
	model, err := given.model()
	session := cmp.Or(given.one("session"), suite.Agent)
	if _, builtIn := suite.BuiltIn(session); err == nil && !builtIn {
		session, err = authoring.FullPath(session)
	}
	if err != nil {
		return planned{}, err
	}
	request := bench.Request{Models: []string{model}, Suite: session, AnswerTokens: []int{answerOpening}}
	p, err := m.planBench(ctx, request, "Why does my agent wait?")
	if err == nil && !recipe.SendsEveryTurn(p.plan.Workload) {
		err = &fault.Input{File: session, Problem: "it holds no conversation", Fix: "record one with 'assay record'"}
	}
	return p, err
}

// planBench has the question stand above its result.
func (m *Measurer) planBench(ctx context.Context, request bench.Request, question string) (planned, error) {
	plan, _, err := m.BenchPlan(ctx, request)
	if err != nil {
		return planned{}, err
	}
	plan.Question = question
	plan.Recipe, err = recipe.Source(plan)
	return planned{plan: plan}, err
}
