package bench

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/internal/fault"
)

// maxArms bounds the combinations, since each is a launch.
const maxArms = 256

// Axis is one setting and the values to try.
type Axis struct {
	// Flag is the setting as the user wrote it.
	Flag   string
	Values []string
	// translate gives llama-server's arguments for a value. It is nil for a setting that is passed as it is.
	translate func(value string) ([]string, error)
}

func (r Request) arms() ([]record.Arm, error) {
	base := record.EngineSpec{Kind: r.Kind, Command: r.Command, URL: r.URL, Args: r.Args}
	base.APIKeyEnv, base.StartTimeoutS = r.APIKeyEnv, r.StartTimeoutS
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
	arms, err := recipe.CrossBuilds(arms, r.Builds)
	if err != nil {
		return nil, err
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

func modelsInWords(arms []record.Arm) string {
	names := lo.UniqMap(arms, func(arm record.Arm, _ int) string { return modelName(arm.Engine) })
	if len(names) > 2 {
		return fmt.Sprintf("%s and %d more", names[0], len(names)-1)
	}
	return strings.Join(names, " and ")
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
