package recipe

import (
	"cmp"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/record"
	"assay/internal/tomldoc"
)

// entries is a table being written. It leaves out what has its default value.
type entries []tomldoc.Pair

func (e *entries) add(key string, value any) {
	if v := reflect.ValueOf(value); !v.IsZero() && (v.Kind() != reflect.Slice && v.Kind() != reflect.Map || v.Len() > 0) {
		e.always(key, value)
	}
}

func (e *entries) always(key string, value any) {
	*e = append(*e, tomldoc.Pair{Key: key, Value: value})
}

func (e *entries) unless(key string, value, usual any) {
	if !reflect.DeepEqual(value, usual) {
		e.always(key, value)
	}
}

func (e entries) under(header string) string {
	if len(e) == 0 {
		return ""
	}
	return "\n" + header + "\n" + tomldoc.Lines(e)
}

// Source writes a recipe for a plan that was changed after it was read. Its
// paths are absolute, and swept arms become plain ones.
func Source(plan record.Plan) (string, error) {
	if len(plan.Arms) == 0 {
		return "", errors.New("the plan has no arm to write a recipe for")
	}
	var top, gates, experiment entries
	top.add("version", formatVersion)
	top.add("name", plan.Name)
	top.add("question", plan.Question)
	top.add("notes", plan.Notes)
	top.add("tags", plan.Tags)
	top.add("pins", plan.Pins)
	top.add("limits", plan.Limits)
	gates.unless("canary_repeats", plan.Gates.CanaryRepeats, 1)
	gates.add("canaries", plan.CanaryFile)
	gates.add("waive", plan.Gates.Waive)
	if plan.AutoWaves {
		experiment.add("waves", autoWaves)
		experiment.unless("max_waves", plan.Waves, defaultMaxWaves)
	} else {
		experiment.add("waves", plan.Waves)
	}
	if len(plan.Arms) > 1 || plan.Turns == record.ByPrompt {
		experiment.unless("turns", cmp.Or(plan.Turns, record.ByLaunch), record.AutoTurns)
	}
	experiment.add("quick", plan.Quick)
	experiment.add("slots", plan.Slots)
	experiment.unless("margin_pct", cmp.Or(plan.MarginPct, 1), 1.0)
	experiment.add("skip_held_out", plan.SkipHeldOut)
	experiment.addRest(plan.Rest)

	base := sharedSpec(plan.Arms)
	var text strings.Builder
	text.WriteString(tomldoc.Lines(top))
	text.WriteString(specEntries(record.EngineSpec{}, base).under("[engine]"))
	text.WriteString(workloadEntries(plan.Workload, plan.Suite).under("[workload]"))
	text.WriteString(gates.under("[gates]") + experiment.under("[experiment]") + fidelitySource(plan.Fidelity))
	text.WriteString(paritySource(plan.Parity))
	for _, arm := range plan.Arms {
		named := entries{{Key: "name", Value: arm.Name}}
		named.add("hold_still", arm.HoldStill)
		text.WriteString(append(named, specEntries(base, arm.Engine)...).under("[[arms]]"))
	}
	for _, guard := range plan.Guards {
		var own entries
		own.add("name", guard.Name)
		own.add("metric", guard.Metric)
		own.always("max_loss_pct", guard.MaxLossPct)
		text.WriteString(append(own, workloadEntries(guard.Workload, guard.Suite)...).under("[[guards]]"))
	}
	return text.String(), nil
}

// sharedSpec is the control's spec, less whatever some arm could not be written as a change to.
func sharedSpec(arms []record.Arm) record.EngineSpec {
	base := clone(arms[0].Engine)
	dialect := adapter.For(base.Kind).Flags
	for _, arm := range arms {
		if arm.Engine.Kind != base.Kind || arm.Engine.URL != base.URL {
			return record.EngineSpec{Kind: base.Kind, Model: base.Model}
		}
		unset, extra := dialect.Diff(base.Args, arm.Engine.Args)
		if !slices.Equal(dialect.Merge(dialect.Without(base.Args, unset...), extra), arm.Engine.Args) {
			base.Args = nil
		}
	}
	return base
}

// specEntries writes spec as changes to base.
func specEntries(base, spec record.EngineSpec) entries {
	var e entries
	e.unless("kind", spec.Kind, base.Kind)
	e.unless("model", spec.Model, base.Model)
	e.unless("draft_model", spec.DraftModel, base.DraftModel)
	if !slices.Equal(spec.Command, base.Command) {
		e.always("command", oneOrMany(spec.Command))
		e.add("build", spec.Build)
	} else {
		e.unless("build", spec.Build, base.Build)
	}
	e.unless("url", spec.URL, base.URL)
	unset, extra := adapter.For(spec.Kind).Flags.Diff(base.Args, spec.Args)
	e.add("args", extra)
	env, unsetEnv := changes(base.Env, spec.Env)
	options, unsetOptions := changes(base.Options, spec.Options)
	e.add("env", env)
	e.add("options", options)
	e.add("unset", slices.Concat(unset, unsetEnv, unsetOptions))
	if !slices.Equal(spec.Devices, base.Devices) {
		e.always("devices", spec.Devices)
	}
	e.unless("api_key_env", spec.APIKeyEnv, base.APIKeyEnv)
	headers, _ := changes(base.HeadersEnv, spec.HeadersEnv)
	e.add("headers_env", headers)
	e.unless("start_timeout_s", spec.StartTimeoutS, base.StartTimeoutS)
	e.unless("model_sha256", spec.ModelSHA256, base.ModelSHA256)
	e.unless("engine_sha256", spec.EngineSHA256, base.EngineSHA256)
	e.unless("quantization", spec.Quantization, base.Quantization)
	return e
}

func changes[V any](before, after map[string]V) (changed map[string]V, removed []string) {
	changed = lo.OmitBy(after, func(key string, value V) bool {
		earlier, ok := before[key]
		return ok && reflect.DeepEqual(earlier, value)
	})
	return changed, slices.Sorted(maps.Keys(lo.OmitByKeys(before, lo.Keys(after))))
}

func oneOrMany[T any](values []T) any {
	if len(values) == 1 {
		return values[0]
	}
	return values
}

func workloadEntries(w record.Workload, prompts record.Suite) entries {
	var e entries
	e.add("lane", w.Lane)
	e.add("suite", cmp.Or(prompts.Path, prompts.Name))
	e.add("hold_out_pct", prompts.Split.Percent)
	e.add("hold_out_seed", prompts.Split.Seed)
	e.add("max_tokens", w.MaxTokens)
	e.add("context", w.Context)
	e.add("take_turns", w.TakeTurns)
	if len(w.ArrivalRates) == 0 {
		e.add("concurrency", oneOrMany(w.Concurrency))
	}
	e.add("arrival_rates", w.ArrivalRates)
	e.add("depths", w.Depths)
	e.add("new_tokens", w.NewTokens)
	e.add("answer_tokens", w.AnswerTokens)
	e.add("together", lo.Map(w.Together, func(pair [2]int, _ int) []int { return pair[:] }))
	e.add("requests_per_level", w.RequestsPerLevel)
	e.add("duration_s", w.DurationS)
	e.add("temperature", w.Sampling.Temperature)
	e.add("top_p", w.Sampling.TopP)
	e.add("top_k", w.Sampling.TopK)
	e.add("seed", w.Sampling.Seed)
	e.add("ignore_eos", w.IgnoreEOS)
	e.add("ttft_target_ms", w.TTFTTargetMs)
	e.add("tpot_target_ms", w.TPOTTargetMs)
	e.unless("stall_timeout_s", w.StallTimeoutS, float64(defaultStallTimeoutS))
	e.add("first_token_timeout_s", w.FirstTokenTimeoutS)
	e.unless("telemetry_hz", w.TelemetryHz, float64(defaultTelemetryHz))
	return e
}

// Paired is a fresh experiment of two arms on a plan's work, with the design that a recipe has by default.
func Paired(plan record.Plan, control, candidate record.Arm) (record.Plan, error) {
	plan.Arms, plan.Fidelity, plan.Guards = []record.Arm{control, candidate}, nil, nil
	plan.Waves, plan.AutoWaves, plan.Turns = defaultMaxWaves, true, record.AutoTurns
	source, err := Source(plan)
	if err != nil {
		return record.Plan{}, err
	}
	return Parse(source, "")
}
