package view

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/engine"
	"assay/backend/lab/preview"
	"assay/backend/model"
	"assay/backend/recipe"
	"assay/backend/recipe/edit"
	"assay/backend/record"
	"assay/backend/service/authoring"
	"assay/internal/fault"
	"assay/internal/flags"
	"assay/internal/format"
	"assay/internal/suggest"
)

// RecipeURL is the editor's address for a file.
func RecipeURL(path string) string { return "/recipes/edit?path=" + url.QueryEscape(path) }

// RecipeModelFacts describes a model in a few words.
func RecipeModelFacts(m record.Model) string {
	facts := []string{m.Architecture, m.Quantization, format.Bytes(m.Bytes)}
	if m.ContextTokens > 0 {
		facts = append(facts, fmt.Sprint("context ", m.ContextTokens))
	}
	return strings.Join(lo.Compact(facts), " · ")
}

// RecipeFit gives the words and the tone of a fit's chip.
func RecipeFit(fit model.Estimate) (words, tone string) {
	switch fit.Verdict {
	case model.Fits:
		return "fits", "good"
	case model.Tight:
		return "tight fit", "warn"
	case model.TooLarge:
		return "too large", "bad"
	default:
		return "fit unknown", ""
	}
}

// RecipeEditor is the editor's page.
type RecipeEditor struct {
	authoring.RecipeEditor
	Desktop bool // the page can open file dialogs
}

// BadLines lists the lines of the source that have a problem.
func (e RecipeEditor) BadLines() []int {
	lines := []int{}
	for _, problem := range e.Problems {
		if e.inSource(problem) {
			lines = append(lines, problem.Line)
		}
	}
	return lines
}

func (e RecipeEditor) inSource(problem *fault.Input) bool {
	return problem.File == e.Path && problem.Line > 0
}

func (e RecipeEditor) conflicts() bool { return e.Saved.Revision != e.Base }

func (e RecipeEditor) awaitsFlags() string {
	table, _ := lo.FindKeyBy(e.Help, func(_ string, help authoring.RecipeFlagHelp) bool { return help.Pending })
	return table
}

// problemsAt returns the problems of a key, and of all that lies under it.
func (e RecipeEditor) problemsAt(table, key string) []*fault.Input {
	steps := func(path string) []string {
		return lo.Map(lo.Compact(strings.Split(path, ".")), func(step string, _ int) string { return suggest.Fold(step) })
	}
	wanted := steps(table + "." + key)
	return lo.Filter(e.Problems, func(problem *fault.Input, _ int) bool { return lo.HasPrefix(steps(problem.Key), wanted) })
}

func (e RecipeEditor) anyProblem(table string, fields []recipeField) bool {
	return slices.ContainsFunc(fields, func(field recipeField) bool { return len(e.problemsAt(table, field.key)) > 0 })
}

// flagNote returns a flag's entry in its engine's help, and a warning if that lacks it or its value does not suit.
func (e RecipeEditor) flagNote(table string, given edit.Flag) (flag engine.Flag, warning string) {
	name, dialect := given.Name, flags.Dialect{}
	var known []string
	for _, flag := range e.Help[table].Flags {
		if slices.ContainsFunc(flag.Names, func(listed string) bool {
			return dialect.Canonical(listed) == dialect.Canonical(strings.Split(name, ".")[0])
		}) ||
			slices.Contains(flag.Names, name) {
			if strings.Contains(flag.Help, "has been removed") {
				return flag, recipeSentence(flag.Help)
			}
			return flag, valueWarning(flag, given)
		}
		known = append(known, flag.Names...)
	}
	if known == nil || name == "" {
		return engine.Flag{}, ""
	}
	warning = "This engine's --help does not list " + name + "."
	if meant := suggest.Closest(name, known); meant != "" {
		warning += " Did you mean " + meant + "?"
	}
	return engine.Flag{}, warning
}

// valueWarning goes by what the help says that a flag takes. A number's help may name words too, such as 'auto'.
func valueWarning(listed engine.Flag, given edit.Flag) string {
	takes := listed.Value
	optional := strings.HasPrefix(takes, "[") && !strings.Contains(takes, "|")
	switch {
	case takes == "" || optional:
	case given.Value == "":
		return fmt.Sprintf("%s needs a value: %s.", given.Name, takes)
	case takes == "N" && strings.Trim(given.Value, "0123456789+-.,e ") != "" && !strings.Contains(listed.Help, "'"+given.Value+"'"):
		return fmt.Sprintf("%s takes a number, not %q.", given.Name, given.Value)
	case takes[0] == '{' && !strings.Contains(takes, "..") && !slices.Contains(strings.Split(strings.Trim(takes, "{}"), ","), given.Value):
		return fmt.Sprintf("%s takes one of %s, not %q.", given.Name, strings.Trim(takes, "{}"), given.Value)
	}
	return ""
}

// recipeSentence starts a message with a capital, unless it starts with a key or a path, and ends it.
func recipeSentence(text string) string {
	first, _, _ := strings.Cut(text, " ")
	if text == "" {
		return ""
	}
	if !strings.ContainsAny(first, "._/-") && text[0] < 'z'+1 {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	if !strings.ContainsAny(text[len(text)-1:], ".?") {
		text += "."
	}
	return text
}

func (e RecipeEditor) lane(table string) string {
	written, _ := lo.Find(recipe.Lanes(), func(lane string) bool { return suggest.Fold(lane) == suggest.Fold(e.Recipe.Text(table, "lane")) })
	if e.Plan != nil && table == "workload" {
		return string(e.Plan.Workload.Lane)
	}
	return cmp.Or(written, string(analysis.Lanes[0].Name))
}

func (e RecipeEditor) differences(arm int) []edit.Difference {
	if e.Plan == nil || arm >= len(e.Plan.Arms) {
		return nil
	}
	return edit.Differences(e.Plan.Arms[0].Engine, e.Plan.Arms[arm].Engine)
}

func (e RecipeEditor) sweptArms() int {
	return lo.CountBy(lo.FromPtr(e.Plan).Arms, func(arm record.Arm) bool { return arm.Swept != nil })
}

func (e RecipeEditor) expectedTime() string {
	if e.Preview.Seconds == nil {
		return format.Unknown
	}
	if soonest := e.Preview.SoonestS; soonest != nil {
		return format.Seconds(*soonest) + " to " + format.Seconds(*e.Preview.Seconds)
	}
	return format.Seconds(*e.Preview.Seconds)
}

// atMost follows the name of a figure that an early stop would lower.
func (e RecipeEditor) atMost() string {
	if e.Plan.AutoWaves {
		return ", at most"
	}
	return ""
}

// recipeCommandParts is a command as a shell takes it, in the pieces that a line should not break.
func recipeCommandParts(arm preview.Arm) []string {
	if arm.URL != "" {
		return []string{"Attaches to " + arm.URL}
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(arm.Env)) {
		parts = append(parts, name+"="+format.Command(arm.Env[name]))
	}
	for _, flag := range flags.Split(arm.Command) {
		parts = append(parts, format.Command(flag.Args()...))
	}
	return parts
}
