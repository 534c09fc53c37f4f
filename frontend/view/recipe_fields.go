package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/a-h/templ"
	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/analysis"
	"assay/backend/recipe/edit"
	"assay/backend/record"
)

// recipeField is a key of the recipe as the form shows it.
type recipeField struct {
	key, label, placeholder, hint string
	choices                       string // the list that opens under it
	wide                          bool
}

type recipeOption struct{ value, label string }

var (
	recipeLanes     = lo.Map(analysis.Lanes, func(l analysis.LaneSpec, _ int) recipeOption { return recipeOption{string(l.Name), l.Label} })
	recipeLaneHints = lo.SliceToMap(analysis.Lanes, func(l analysis.LaneSpec) (string, string) { return string(l.Name), l.Hint })
)

var (
	recipeName     = recipeField{key: "name", label: "Name", wide: true}
	recipeQuestion = recipeField{key: "question", label: "Question", placeholder: "What should this experiment settle?", wide: true}
	recipeTags     = recipeField{key: "tags", label: "Tags", placeholder: "kernel, draft", wide: true}
	recipeModel    = recipeField{key: "model", label: "Model", placeholder: "Choose one, or type a path or hf:OWNER/REPO/FILE", choices: "models", wide: true}
	recipeCommand  = recipeField{key: "command", label: "Program", placeholder: "The installed one", choices: "programs", wide: true}
	recipeDraft    = recipeField{key: "draft_model", label: "Draft model", placeholder: "None", choices: "models", wide: true}
	recipeAddress  = recipeField{key: "url", label: "Attach to a running server", placeholder: "http://127.0.0.1:8080", wide: true}
	recipeSuite    = recipeField{key: "suite", label: "Suite", placeholder: "everyday", choices: "suites", wide: true}
	recipeSlots    = recipeField{key: "slots", label: "Slots", hint: "Commas part the replicas; + joins the devices that one is split over.", wide: true}

	recipeEngineMore = []recipeField{
		recipeDraft,
		{key: "build", label: "Kept build or release", placeholder: "None", hint: "In place of the program."},
		{key: "api_key_env", label: "API key variable", placeholder: "None", hint: "Its name only."},
		{key: "start_timeout_s", label: "Start timeout", placeholder: "The engine's", hint: "Seconds, or 10m."},
		{key: "quantization", label: "Pin the quantization", placeholder: "Any"},
		{key: "model_sha256", label: "Pin the model's SHA-256", placeholder: "Any file", wide: true},
		{key: "engine_sha256", label: "Pin the program's SHA-256", placeholder: "Any build", wide: true},
	}
	recipeWorkloadMore = []recipeField{
		{key: "temperature", label: "Temperature", placeholder: "0, greedy"},
		{key: "top_p", label: "Top p", placeholder: "The engine's"},
		{key: "top_k", label: "Top k", placeholder: "The engine's"},
		{key: "seed", label: "Seed", placeholder: "The engine's"},
		{key: "requests_per_level", label: "Requests a level", placeholder: "Every prompt"},
		{key: "hold_out_pct", label: "Hold out by lot, %", placeholder: "None", hint: "Of a suite without workloads."},
		{key: "hold_out_seed", label: "Seed of the lot", placeholder: "0"},
		{key: "stall_timeout_s", label: "Stall timeout", placeholder: "120 s"},
		{key: "first_token_timeout_s", label: "First-token timeout", placeholder: "None"},
		{key: "telemetry_hz", label: "Telemetry, Hz", placeholder: "10"},
	}
	recipeMaxLoss = recipeField{key: "max_loss_pct", label: "Loss allowed, %", placeholder: "1"}
)

// recipeLaneKeys words the keys that lanes list as their own.
var recipeLaneKeys = map[string]recipeField{
	"depths":         {label: "Depths, in prompt tokens", wide: true},
	"concurrency":    {label: "Chats at once", placeholder: "1"},
	"arrival_rates":  {label: "Or arrivals a second", placeholder: "None"},
	"ttft_target_ms": {label: "First-token target, ms", placeholder: "None"},
	"tpot_target_ms": {label: "Per-token target, ms", placeholder: "None"},
	"duration_s":     {label: "Duration", placeholder: "One pass", hint: "Seconds, or 2h30m."},
	"context":        {label: "Context, tokens", placeholder: "8192", hint: "Built-in ones grow to it."},
	"take_turns":     {label: "Taking turns", placeholder: "1", hint: "Conversations that alternate."},
	"new_tokens":     {label: "New prompt tokens", placeholder: "512"},
	"answer_tokens":  {label: "Answer tokens", placeholder: "128"},
	"together":       {label: "Prompt + answer together", placeholder: "None", hint: "Such as 512 + 128."},
}

func recipeLaneFields(name string) []recipeField {
	lane := analysis.LaneOf(record.Lane(name))
	fields := []recipeField{{key: "max_tokens", label: "Token cap", placeholder: "512"}}
	defaults := map[string][]int{"depths": lane.Depths, "concurrency": lane.Concurrency}
	for _, key := range lane.Keys {
		field := recipeLaneKeys[key]
		field.key, field.label = key, cmp.Or(field.label, key)
		if levels := defaults[key]; levels != nil {
			field.placeholder = strings.ReplaceAll(strings.Trim(fmt.Sprint(levels), "[]"), " ", ", ")
		}
		fields = append(fields, field)
	}
	return fields
}

// workloadFields adds to a lane's own those of other lanes that the source sets, so that none is hidden.
func (e RecipeEditor) workloadFields(table string) []recipeField {
	fields := recipeLaneFields(e.lane(table))
	if plan := e.Plan; plan != nil && table == "workload" && !e.Recipe.Has(table, "max_tokens") {
		fields[0].placeholder = fmt.Sprint(plan.Workload.MaxTokens) // the lane or the quick setting may have its own
	}
	for _, lane := range recipeLanes {
		fields = append(fields, lo.Filter(recipeLaneFields(lane.value), func(f recipeField, _ int) bool { return e.Recipe.Has(table, f.key) })...)
	}
	return lo.UniqBy(fields, func(f recipeField) string { return f.key })
}

func (e RecipeEditor) experimentFields() []recipeField {
	waves := "1"
	if e.Recipe.Count("arms") > 1 || len(e.Recipe.Axes()) > 0 {
		waves = "auto"
	}
	return []recipeField{
		{key: "waves", label: "Waves", placeholder: waves, hint: "Launches of each arm, or auto."},
		{key: "max_waves", label: "Most waves", placeholder: "12", hint: "For auto."},
		{key: "margin_pct", label: "Margin, %", placeholder: "1", hint: "Counts as no change."},
		{key: "cool_to_c", label: "Cool to, °C", hint: "Each launch waits for its devices."},
		{key: "idle_pct", label: "Idle below, %", hint: "Each launch waits for the machine."},
		{key: "max_wait_s", label: "Longest wait", hint: "For those two. Seconds, or 10m."},
	}
}

func (e RecipeEditor) commandField(table string) recipeField {
	field := recipeCommand
	if kind := e.Recipe.Kind(table); adapter.For(kind).Generic() {
		field.placeholder = "The program to launch; give it {port} in a flag"
	} else if !e.isInstalled(string(kind)) {
		field.placeholder = "None found: type its path"
	}
	return field
}

func (e RecipeEditor) isInstalled(kind string) bool {
	for _, program := range e.Installed {
		if string(program.Kind) == kind {
			return true
		}
	}
	return false
}

func (e RecipeEditor) takesOptions(table string) bool {
	return e.Recipe.Has(table, "options") || table == "engine" && adapter.For(e.Recipe.Kind(table)).ByOptions
}

// armFields are the keys of [engine] that an arm sets for itself.
func (e RecipeEditor) armFields(table string) []recipeField {
	all := slices.Concat([]recipeField{recipeModel, e.commandField(table), recipeAddress}, recipeEngineMore)
	return lo.Filter(all, func(field recipeField, _ int) bool { return e.Recipe.Has(table, field.key) })
}

type recipeOptionGroup struct {
	label   string
	options []recipeOption
}

// overrides lists what an arm could still change, as values of the action "override".
func (e RecipeEditor) overrides(table string) []recipeOptionGroup {
	change, unset, own := recipeOptionGroup{label: "Change"}, recipeOptionGroup{label: "Leave out"}, recipeOptionGroup{label: "Use another"}
	inherited := func(what, name string, changeable bool) {
		if name == "" || slices.Contains(e.Recipe.List(table, "unset"), name) {
			return
		}
		unset.options = append(unset.options, recipeOption{"unset:" + name, name})
		if changeable {
			change.options = append(change.options, recipeOption{what + ":" + name, name})
		}
	}
	for _, flag := range e.Recipe.Flags("engine") {
		inherited("flag", flag.Name, flag.Value != "")
	}
	for _, key := range []string{"env", "options"} {
		for _, pair := range e.Recipe.Pairs("engine", key) {
			inherited(key, pair.Name, true)
		}
	}
	if e.Recipe.Text("engine", "draft_model") != "" {
		inherited("", "draft_model", false)
	}
	for _, key := range []recipeOption{
		{"model", "model"}, {"command", "program"}, {"build", "kept build"}, {"kind", "engine"}, {"draft_model", "draft model"},
		{"devices", "device"}, {"url", "running server"},
	} {
		if !e.Recipe.Has(table, key.value) {
			own.options = append(own.options, recipeOption{"key:" + key.value, key.label})
		}
	}
	return lo.Filter([]recipeOptionGroup{change, unset, own}, func(group recipeOptionGroup, _ int) bool { return len(group.options) > 0 })
}

// recipeDoes marks a control with the change that recipe.js sends for it.
func recipeDoes(change edit.Change) templ.Attributes {
	return templ.Attributes{
		"data-op": change.Op, "data-table": change.Table, "data-key": change.Key,
		"data-name": change.Name, "data-index": fmt.Sprint(change.Index),
	}
}

// recipeID makes the ID by which a control keeps its focus when the form is redrawn.
func recipeID(parts ...any) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(fmt.Sprintln(parts...), ".", " ")), "-")
}

func recipeCombobox(choices string) templ.Attributes {
	attributes := templ.Attributes{"type": "text", "autocomplete": "off", "spellcheck": "false"}
	if choices != "" {
		attributes = lo.Assign(attributes, templ.Attributes{
			"data-choices": choices, "role": "combobox", "aria-autocomplete": "list", "aria-expanded": "false", "aria-controls": "choices",
		})
	}
	return attributes
}
