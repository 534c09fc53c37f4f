// Package bench turns a command line in llama-bench's words into a recipe of the depth lane.
package bench

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"assay/backend/adapter"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/internal/fault"
)

// maxArms bounds the combinations, since each is a launch.
const maxArms = 256

// usualRecipe gives the defaults that a plan must hold for its recipe to leave them unsaid.
const usualRecipe = `name = "usual"
engine = { kind = "llama.cpp", model = "m" }
experiment = { waves = "auto" }
arms = [{}, {}]`

// Request is a quick measurement. What it leaves out has llama-bench's default.
type Request struct {
	Models []string
	// Repositories are OWNER/REPO[:QUANT], and Files their files where given. They must become Models before Plan.
	Repositories, Files []string

	Kind    record.EngineKind
	Command []string
	URL     string
	// Args go to the engine of every arm.
	Args []string
	// Axes are the settings given, each with one value or more. Every combination is an arm.
	Axes []Axis

	Depths, NewTokens, AnswerTokens []int
	Together                        [][2]int
	Repetitions                     int
	// Waves is a number or "auto"; empty for one launch of each arm.
	Waves string
	// Quality scores every arm against the first, at QualityTokens positions unless that is 0.
	Quality       bool
	QualityTokens int
	// AsServed leaves what is not set to the server, also where llama-bench has another default.
	AsServed bool
}

// Axis is one setting and the values to try.
type Axis struct {
	// Flag is the setting as the user wrote it.
	Flag   string
	Values []string
	// translate gives llama-server's arguments for a value. It is nil for a setting that is passed as it is.
	translate func(value string) ([]string, error)
}

// Plan writes the request's recipe and reads it. Relative paths start at the working folder.
func (r Request) Plan() (record.Plan, error) {
	plan, err := r.plan()
	return plan, InFlags(err)
}

func (r Request) plan() (record.Plan, error) {
	arms, err := r.arms()
	if err != nil {
		return record.Plan{}, err
	}
	usual, err := recipe.Parse(usualRecipe, "")
	if err != nil {
		return record.Plan{}, err
	}
	plan := record.Plan{Name: "Bench " + modelName(arms[0].Engine), Arms: arms, Workload: record.Workload{
		Lane: record.Depth, Concurrency: []int{1}, RequestsPerLevel: r.Repetitions,
		Depths: r.Depths, NewTokens: r.NewTokens, AnswerTokens: r.AnswerTokens, Together: r.Together,
		StallTimeoutS: usual.Workload.StallTimeoutS, TelemetryHz: usual.Workload.TelemetryHz,
	}}
	if r.Quality {
		plan.Fidelity = &record.Fidelity{Reference: arms[0].Name, Tokens: cmp.Or(r.QualityTokens, recipe.FidelityTokens)}
	}
	if err := r.setWaves(&plan, usual.Waves); err != nil {
		return record.Plan{}, err
	}
	// The first reading fills in the defaults and makes the paths absolute, so the second has a recipe that runs anywhere.
	for range 2 {
		source, err := recipe.Source(plan)
		if err != nil {
			return record.Plan{}, err
		}
		if plan, err = recipe.Parse(source, ""); err != nil {
			return record.Plan{}, err
		}
	}
	return plan, nil
}

// LeavesFlashAttention says that a request launches llama-server, and neither sets flash attention nor needs it.
func (r Request) LeavesFlashAttention() bool {
	engine := adapter.For(record.LlamaCpp)
	own := engine.Settings(record.EngineSpec{Command: r.Command, Args: r.Args})
	for _, axis := range r.Axes {
		own.Args = append(slices.Clone(own.Args), axis.engineFlag(engine))
		if axis.Flag == "-ctv" && slices.Equal(axis.Values, []string{"f16"}) {
			own.Args = own.Args[:len(own.Args)-1]
		}
	}
	launched := r.URL == "" && cmp.Or(r.Kind, record.LlamaCpp) == record.LlamaCpp
	return launched && !own.Has("-fa", "-ctv") && own.Env["LLAMA_ARG_FLASH_ATTN"] == ""
}

// flagOfKey names the flag that sets a key of the recipe.
var flagOfKey = map[string]string{
	"depths": "-d", "new_tokens": "-p", "answer_tokens": "-n", "together": "-pg", "requests_per_level": "-r",
	"kind": "--kind", "command": "--command", "url": "--url", "waves": "--waves", "tokens": "--quality-tokens",
}

// InFlags moves an error's problems from the lines of a recipe that the user never saw to the flags that wrote them.
func InFlags(err error) error {
	for _, problem := range fault.Inputs(err) {
		if problem.File != "" {
			continue
		}
		if !strings.HasPrefix(problem.Key, "-") {
			key, _, _ := strings.Cut(problem.Key[strings.LastIndexByte(problem.Key, '.')+1:], "[")
			problem.Key = flagOfKey[key]
		}
		if problem.Line = 0; problem.Key != "" && problem.Key != "--command" && !strings.HasPrefix(problem.Problem, problem.Key) {
			problem.Problem = problem.Key + ": " + problem.Problem
		}
		problem.Fix = strings.Replace(problem.Fix, " as command", " with --command", 1)
	}
	return err
}

func (r Request) setWaves(plan *record.Plan, most int) error {
	plan.Waves = 1
	if r.Waves == "" {
		return nil
	}
	plan.Turns = record.ByPrompt
	if r.Waves == "auto" {
		plan.Waves, plan.AutoWaves = most, true
		return nil
	}
	waves, err := whole(r.Waves)
	if err != nil || waves == 0 {
		return &fault.Input{Key: "--waves", Problem: fmt.Sprintf("%q is not a number of waves", r.Waves), Fix: "write --waves 6, or --waves auto"}
	}
	plan.Waves = waves
	return nil
}

func (r Request) arms() ([]record.Arm, error) {
	base := record.EngineSpec{Kind: r.Kind, Command: r.Command, URL: r.URL, Args: r.Args}
	models := r.Models
	if r.URL != "" {
		base.Kind = cmp.Or(base.Kind, record.OpenAI) // which finds out what the server is
		if models == nil {
			models = []string{adapter.AnyModel}
		}
	}
	base.Kind = cmp.Or(base.Kind, adapter.All[0].Kind)
	if models == nil {
		return nil, &fault.Input{Problem: "no model is given", Fix: "name a GGUF file or hf:OWNER/REPO/FILE: assay bench model.gguf"}
	}
	var arms []record.Arm
	for _, model := range models {
		arm := record.Arm{Engine: base}
		if arm.Engine.Model = model; len(models) > 1 {
			arm.Name = distinctName(arm.Engine, models)
		}
		arms = append(arms, arm)
	}
	for _, axis := range r.Axes {
		if len(arms)*len(axis.Values) > maxArms {
			return nil, &fault.Input{
				Key: axis.Flag, Problem: fmt.Sprintf("the combinations need more than %d launches", maxArms),
				Fix: "give fewer values, or let 'assay tune' search them",
			}
		}
		var err error
		if arms, err = axis.cross(arms); err != nil {
			return nil, err
		}
	}
	if len(arms) == 1 {
		arms[0].Name = modelName(arms[0].Engine)
	}
	return arms, nil
}

// cross returns each arm once for each of the axis's values.
func (a Axis) cross(arms []record.Arm) ([]record.Arm, error) {
	var crossed []record.Arm
	for _, arm := range arms {
		for _, value := range a.Values {
			varied := arm
			if err := a.apply(&varied.Engine, value); err != nil {
				return nil, err
			}
			if len(a.Values) > 1 {
				varied.Name = strings.TrimSpace(arm.Name + " " + a.label(value))
			}
			crossed = append(crossed, varied)
		}
	}
	return crossed, nil
}

func (a Axis) label(value string) string {
	switch value {
	case unset:
		return "without " + a.Flag
	case switchedOn:
		return a.Flag
	}
	return a.Flag + " " + value
}

func (a Axis) apply(spec *record.EngineSpec, value string) error {
	engine := adapter.For(spec.Kind)
	refuse := func(problem, fix string) error {
		return &fault.Input{Key: a.engineFlag(engine), Problem: problem, Fix: fix}
	}
	isOption := engine.ByOptions && !isVariable(a.Flag) && !strings.HasPrefix(a.Flag, "-")
	switch {
	case spec.URL != "" && !isOption:
		return refuse("it cannot reach a server that is already running", "remove it, or remove --url so that Assay launches the engine")
	case a.translate != nil && spec.Kind != record.LlamaCpp:
		return refuse("it is a setting of llama.cpp, not of "+string(spec.Kind), "give this engine's own flags after --, or with --vary")
	case a.translate != nil:
		args, err := a.translate(value)
		if err != nil {
			return refuse(err.Error(), "give it as llama-bench takes it")
		}
		spec.Args = engine.Flags.Merge(spec.Args, args)
	case value == unset:
		spec.Args = engine.Flags.Without(spec.Args, a.engineFlag(engine))
	case isVariable(a.Flag):
		spec.Env = with(spec.Env, a.Flag, value)
	case isOption:
		spec.Options = with(spec.Options, a.Flag, typed(value))
	case value == switchedOn:
		spec.Args = engine.Flags.Merge(spec.Args, []string{a.engineFlag(engine)})
	default:
		spec.Args = engine.Flags.Merge(spec.Args, []string{a.engineFlag(engine), value})
	}
	return nil
}

// engineFlag gives a flag its dashes, if it was written without.
func (a Axis) engineFlag(engine *adapter.Engine) string {
	switch short := "-" + a.Flag; {
	case strings.HasPrefix(a.Flag, "-"):
		return a.Flag
	case engine.Flags.Canonical(short) != short:
		return short
	}
	return "--" + a.Flag
}

func with[V any](m map[string]V, key string, value V) map[string]V {
	extended := map[string]V{}
	maps.Copy(extended, m)
	extended[key] = value
	return extended
}

func modelName(spec record.EngineSpec) string {
	if spec.Model == adapter.AnyModel {
		return "server"
	}
	return strings.TrimSuffix(path.Base(filepath.ToSlash(spec.Model)), ".gguf")
}

// distinctName is the model's name, or all of its path where another has that name too.
func distinctName(spec record.EngineSpec, models []string) string {
	if slices.ContainsFunc(models, func(other string) bool {
		return other != spec.Model && modelName(record.EngineSpec{Model: other}) == modelName(spec)
	}) {
		return spec.Model
	}
	return modelName(spec)
}
