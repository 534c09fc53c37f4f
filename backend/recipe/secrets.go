package recipe

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/secret"
)

// setting is one word of an engine's settings.
type setting struct {
	// name is the variable, the option or the flag that the word belongs to. nth counts the words of one name.
	name string
	nth  int
	// variable is where the environment may give the word's secret.
	variable string
}

var notInVariable = regexp.MustCompile(`[^A-Z0-9]+`)

// rewriteSettings returns a spec with each word that may hold a secret passed
// through change. mask hides the secret of a word in that place.
func rewriteSettings(spec record.EngineSpec, change func(at setting, word string, mask func(string) string) string) record.EngineSpec {
	seen := map[string]int{}
	next := func(name string) setting {
		seen[name]++
		variable := "ASSAY_" + strings.Trim(notInVariable.ReplaceAllString(strings.ToUpper(name), "_"), "_")
		if seen[name] > 1 {
			variable += fmt.Sprint("_", seen[name])
		}
		return setting{name, seen[name], variable}
	}
	named := func(name string) func(string) string {
		return func(word string) string { return secret.MaskEnv(map[string]string{name: word})[name] }
	}
	words := func(args []string) []string {
		out, flagAt := slices.Clone(args), 0
		for i, arg := range args {
			if strings.HasPrefix(arg, "-") {
				if flagAt = i; !strings.ContainsAny(arg, "= ") {
					continue
				}
			}
			flag, _, _ := strings.Cut(args[flagAt], "=")
			if name, _, assigns := strings.Cut(arg, "="); assigns && secret.IsName(name) {
				flag = name
			}
			out[i] = change(next(flag), arg, func(word string) string {
				return secret.MaskArgs(append(slices.Clone(args[flagAt:i]), word))[i-flagAt]
			})
		}
		return out
	}
	var options func(map[string]any) map[string]any
	options = func(in map[string]any) map[string]any {
		out := maps.Clone(in)
		for _, name := range slices.Sorted(maps.Keys(in)) {
			switch value := in[name].(type) {
			case string:
				out[name] = change(next(name), value, named(name))
			case map[string]any:
				out[name] = options(value)
			}
		}
		return out
	}
	spec.Command, spec.Args, spec.Options = words(spec.Command), words(spec.Args), options(spec.Options)
	spec.URL, spec.Env = change(next("url login"), spec.URL, secret.MaskText), maps.Clone(spec.Env)
	for name, value := range spec.Env {
		mask := named(name)
		if name == spec.APIKeyEnv {
			mask = named("key")
		}
		spec.Env[name] = change(setting{name: name, variable: name}, value, mask)
	}
	return spec
}

// Masked returns the plan as history may keep it: with every secret in its settings and its text masked.
func Masked(plan record.Plan) (record.Plan, error) {
	var hidden []string // as pairs of a word and its mask
	plan.Arms = slices.Clone(plan.Arms)
	for i, arm := range plan.Arms {
		plan.Arms[i].Engine = rewriteSettings(arm.Engine, func(_ setting, word string, mask func(string) string) string {
			masked := mask(word)
			if masked == word || secret.IsSwitch(strings.TrimPrefix(word, strings.TrimSuffix(masked, secret.Mask))) {
				return word
			}
			hidden = append(hidden, word, masked)
			return masked
		})
	}
	if len(hidden) == 0 {
		return plan, nil
	}
	hide := strings.NewReplacer(hidden...)
	for i, arm := range plan.Arms {
		plan.Arms[i].Swept = maps.Clone(arm.Swept)
		for axis, value := range arm.Swept {
			plan.Arms[i].Swept[axis] = hide.Replace(value)
		}
	}
	// The text is written anew where replacing missed a secret, or hit something else.
	// One whose files have gone cannot be read to see that, and stays if each secret stood out in it.
	const distinct = 8 // characters
	stoodOut := lo.EveryBy(lo.Chunk(hidden, 2), func(pair []string) bool {
		return len(pair[0]) >= distinct && strings.Contains(plan.Recipe, pair[0])
	})
	plan.Recipe = hide.Replace(plan.Recipe)
	again, err := Parse(plan.Recipe, plan.RecipePath)
	if err != nil && stoodOut {
		return plan, nil
	}
	if err != nil || !reflect.DeepEqual(again.Arms, plan.Arms) {
		plan.Recipe, err = Source(plan)
	}
	return plan, err
}

// Unmasked gives a stored plan its secrets back: from another plan that has
// them, from the recipe's file, or from the environment.
func Unmasked(plan, knowing record.Plan) (record.Plan, error) {
	var problems []error
	var sources []record.Arm
	loaded := false
	plan.Arms = slices.Clone(plan.Arms)
	for i, arm := range plan.Arms {
		plan.Arms[i].Engine = rewriteSettings(arm.Engine, func(at setting, word string, mask func(string) string) string {
			// Stars that masking would not have put there are the user's own.
			if !strings.Contains(word, secret.Mask) || mask(strings.ReplaceAll(word, secret.Mask, "hidden")) != word {
				return word
			}
			if !loaded {
				file, _ := Load(plan.RecipePath) // one that is gone or broken knows no secret
				sources, loaded = slices.Concat(knowing.Arms, file.Arms), true
			}
			found := secretAt(at, word, arm.Name, sources)
			if value := os.Getenv(at.variable); found == "" && value != "" && strings.Count(word, secret.Mask) == 1 {
				found = strings.Replace(word, secret.Mask, value, 1)
			}
			if found == "" && len(problems) == 0 {
				problems = append(problems, &fault.Input{
					File: plan.RecipePath, Problem: fmt.Sprintf("history keeps no secrets, and that of %s is not in the recipe", at.name),
					Fix: fmt.Sprintf("write it there in place of %s, or export it as %s", secret.Mask, at.variable),
				})
			}
			return found
		})
	}
	return plan, errors.Join(problems...)
}

// secretAt finds the word that was masked, in the arm of the same name or else in the first that has it.
func secretAt(wanted setting, masked, arm string, sources []record.Arm) string {
	var own, others string
	for _, source := range sources {
		rewriteSettings(source.Engine, func(at setting, word string, mask func(string) string) string {
			if at == wanted && word != masked && mask(word) == masked {
				if others = cmp.Or(others, word); source.Name == arm {
					own = cmp.Or(own, word)
				}
			}
			return word
		})
	}
	return cmp.Or(own, others)
}
