package tune

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"assay/backend/adapter"
	"assay/backend/lab/preview"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/internal/container"
	"assay/internal/flags"
)

// Serve is how to run a tuning's choice from day to day, with the engine's caches on.
type Serve struct {
	Command   string `json:"command"`    // for a POSIX shell
	LlamaSwap string `json:"llama_swap"` // a block of its config.yaml
	Preset    string `json:"preset"`     // a file for llama-server's --models-preset; empty for other engines
}

// recommend ends a report with the ways to run an arm: as it was measured, for serving, and as a recipe.
func (t *tuner) recommend(ctx context.Context, arm record.Arm) error {
	plan := t.Plan
	plan.Fidelity = nil // its reference may be an arm that is left behind
	if plan.Arms = []record.Arm{t.control()}; arm.Name != t.control().Name {
		plan.Arms = append(plan.Arms, arm)
	}
	preview, err := t.Lab.Preview(ctx, plan)
	if err != nil {
		return err
	}
	shown := preview.Arms[len(plan.Arms)-1]
	if t.report.Confirmed {
		t.report.Command = commandLine(arm.Engine, shown)
	}
	t.report.Serve = serve(arm.Engine, shown)
	plan.Name, plan.Arms = plan.Name+", tuned", []record.Arm{arm}
	plan.Waves, plan.AutoWaves, plan.Guards, plan.SkipHeldOut = 1, false, nil, false
	if plan, err = recipe.Masked(plan); err == nil {
		t.report.Recipe, err = recipe.Source(plan)
	}
	return err
}

// measuringFlags are what Assay adds to keep a run cold, or to watch it.
var measuringFlags = []string{
	"--cache-ram", "--ctx-checkpoints", "--cache-prompt", "--verbosity",
	"--enable-prefix-caching", "--enable-prompt-tokens-details", "--enable-per-request-metrics",
}

func serve(spec record.EngineSpec, measured preview.Arm) *Serve {
	kind := adapter.For(spec.Kind)
	own := kind.Settings(spec)
	added := slices.DeleteFunc(slices.Clone(measuringFlags), func(name string) bool { return own.Has(name) })
	measured.Command = kind.Flags.Without(measured.Command, added...)
	name := strings.TrimSuffix(filepath.Base(spec.Model), ".gguf")
	all := &Serve{Command: commandLine(spec, measured), LlamaSwap: llamaSwap(name, spec, measured)}
	if kind.Models == adapter.ModelFiles {
		all.Preset = preset(name, kind.Flags, measured)
	}
	return all
}

func assignments(env map[string]string) []string {
	var all []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		all = append(all, name+"="+env[name])
	}
	return all
}

// llamaSwap writes its texts in double quotes, which YAML reads as Go writes them.
func llamaSwap(name string, spec record.EngineSpec, arm preview.Arm) string {
	const port = "ASSAYPORT" // a word that needs no quoting
	fill := strings.NewReplacer(adapter.PortMark, port, "{model}", spec.Model, "{draft_model}", spec.DraftModel)
	var words []string
	for _, word := range arm.Command {
		words = append(words, fill.Replace(word))
	}
	// Stopping a container's client leaves the container running.
	var stop []string
	if box, ok := container.Parse(words); ok && box.Way == container.Run {
		box, stop = box.Stoppable("llama-swap-" + port)
		words = box.Words()
	}
	if needsFolder(spec) { // llama-swap runs no shell of its own
		words = slices.Concat([]string{"sh", "-c", `cd "$0" && exec "$@"`, spec.Dir}, words)
	}
	line := func(words []string) string { return strings.ReplaceAll(shellquote.Join(words...), port, "${PORT}") }
	block := fmt.Sprintf("models:\n  %q:\n    cmd: %q\n", name, line(words))
	if stop != nil {
		block += fmt.Sprintf("    cmdStop: %q\n", line(stop))
	}
	if len(arm.Env) > 0 {
		block += "    env:\n"
	}
	for _, assignment := range assignments(arm.Env) {
		block += "      - " + strconv.Quote(assignment) + "\n"
	}
	return block
}

// listFlags take a list with commas, and may be repeated.
var listFlags = []string{
	"--override-tensor", "--spec-draft-override-tensor", "--spec-type", "--override-kv", "--lora", "--lora-scaled",
}

// preset names each flag without its dashes. The router sets the host and the port itself.
// Its format has no quoting, so there is none for a launch that would need some.
func preset(name string, dialect flags.Dialect, arm preview.Arm) string {
	start := slices.IndexFunc(arm.Command, func(word string) bool { return dialect.Canonical(word) == "--model" })
	if start < 0 {
		return ""
	}
	router := slices.Concat(arm.Command[:start], []string{"--models-preset", "presets.ini"})
	if len(arm.Env) > 0 {
		router = slices.Concat([]string{"env"}, assignments(arm.Env), router)
	}
	text := fmt.Sprintf("; Save as presets.ini, and start: %s\n[%s]\n", shellquote.Join(router...), strings.NewReplacer("[", "", "]", "").Replace(name))
	var keys []string
	values := map[string]string{}
	for _, flag := range flags.Split(dialect.Without(arm.Command[start:], "--host", "--port")) {
		key, value := flag.Name, "true"
		if len(flag.Values) > 0 {
			key, value = dialect.Canonical(key), flag.Values[0]
		}
		if len(flag.Values) > 1 || strings.ContainsAny(value, ";#\r\n") {
			return ""
		}
		// The router keeps only the last of a key, where the server adds these up.
		earlier, repeated := values[key]
		if repeated && slices.Contains(listFlags, key) {
			value = earlier + "," + value
		} else if !repeated {
			keys = append(keys, key)
		}
		values[key] = value
	}
	for _, key := range keys {
		text += strings.TrimLeft(key, "-") + " = " + values[key] + "\n"
	}
	return text
}
