package recipe

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"assay/backend/adapter"
	"assay/backend/record"
	"assay/internal/flags"
	"assay/internal/suggest"
)

const controlName = "control"

func (r *reader) arms(top table) []record.Arm {
	engine := top.table("engine", engineKeys)
	if !top.misspelled["engine"] {
		engine.require("kind", fmt.Sprintf("kind = %q", adapter.All[0].Kind))
		engine.require("model", `model = "path/to/model.gguf"`)
	}
	base := record.EngineSpec{Dir: r.dir}
	if engine.text("kind") != "" {
		base.Kind = record.EngineKind(r.choice(engine.get("kind"), "engine kind", Kinds()))
	}
	override(&base, engine)

	written := top.tables("arms", armKeys)
	if len(written) == 0 {
		written = []table{r.table(nil, "", nil)}
	}
	var arms []record.Arm
	for i, t := range written {
		name := cmp.Or(t.text("name"), defaultArmName(i))
		if slices.ContainsFunc(arms, func(arm record.Arm) bool { return arm.Name == name }) {
			t.fail("name", fmt.Sprintf("two arms are named %q", name), "give each its own name")
		}
		spec := applyArm(base, t)
		checkLaunch(spec, t, engine)
		arms = append(arms, record.Arm{Name: name, Engine: r.settle(spec), HoldStill: t.flag("hold_still", false)})
	}
	return r.sweep(top.table("sweep", sweepKeys), base, arms)
}

func defaultArmName(index int) string {
	if index == 0 {
		return controlName
	}
	return fmt.Sprintf("arm %d", index+1)
}

func clone(spec record.EngineSpec) record.EngineSpec {
	spec.Env, spec.Options = maps.Clone(spec.Env), maps.Clone(spec.Options)
	spec.HeadersEnv = maps.Clone(spec.HeadersEnv)
	return spec
}

func applyArm(base record.EngineSpec, t table) record.EngineSpec {
	spec := clone(base)
	unset(&spec, base, t)
	if kind := record.EngineKind(t.choice(t.get("kind"), "engine kind", Kinds())); kind != "" && kind != base.Kind {
		// One engine's program and flags mean nothing to another. A generic kind may be any of them.
		if spec.Kind = kind; !adapter.For(kind).Generic() && !adapter.For(base.Kind).Generic() {
			spec.Command, spec.URL, spec.Args, spec.Options, spec.DraftModel, spec.EngineSHA256 = nil, "", nil, nil, "", ""
			spec.Build = ""
		}
	}
	if t.text("url") != "" {
		spec.Command, spec.Build, spec.Args, spec.Env = nil, "", nil, nil
	} else if t.has("command") || t.text("build") != "" {
		spec.URL = ""
	}
	override(&spec, t)
	if t.has("model") && t.text("model") == "" {
		t.fail("model", "the arm's model is empty", "name a model, or remove the key to use the engine's")
	}
	return spec
}

// unset insists that each name removes something: a slip would leave two arms the same.
func unset(spec *record.EngineSpec, base record.EngineSpec, t table) {
	dialect := adapter.For(base.Kind).Flags
	for _, item := range t.limited(t.get("unset")) {
		name := t.scalar(item)
		_, isFlag := dialect.Find(base.Args, name)
		_, isVariable := base.Env[name]
		_, isOption := base.Options[name]
		switch {
		case isFlag:
			spec.Args = dialect.Without(spec.Args, name)
		case isVariable || isOption:
			delete(spec.Env, name)
			delete(spec.Options, name)
		case base.DraftModel != "" && (name == "draft_model" || dialect.Canonical(name) == dialect.Canonical("-md")):
			spec.DraftModel = ""
		default:
			t.failAt(item, fmt.Sprintf("[engine] has no flag or variable %q to unset", name), fixForUnset(name, base))
		}
	}
}

func fixForUnset(name string, base record.EngineSpec) string {
	known := slices.Sorted(maps.Keys(base.Env))
	for _, flag := range flags.Split(base.Args) {
		known = append(known, flag.Name)
	}
	if meant := suggest.Closest(name, known); meant != "" {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	return "remove it, or name one of the engine's: " + cmp.Or(strings.Join(known, ", "), "it has none")
}

// checkLaunch refuses settings that could not reach the engine.
func checkLaunch(spec record.EngineSpec, arm, engine table) {
	setter := func(key string) table {
		if arm.has(key) {
			return arm
		}
		return engine
	}
	const attached = " cannot reach a server that is already running at url"
	const fix = "remove url so that Assay launches the engine, or describe the server's settings in notes"
	switch {
	case spec.URL != "" && len(spec.Args) > 0:
		setter("args").fail("args", "args"+attached, fix)
	case spec.URL != "" && len(spec.Env) > 0:
		setter("env").fail("env", "env"+attached, fix)
	case spec.Kind != "" && adapter.For(spec.Kind).Generic() && spec.URL == "" && spec.Command == nil && spec.Build == "":
		setter("kind").fail("kind", "kind "+string(spec.Kind)+" needs a server", `add url = "http://127.0.0.1:8080" to attach to one, or a command to launch one`)
	}
}
