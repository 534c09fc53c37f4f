package importer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// armNames names each result by its test, then by what tells it from the others of that test: its model, the
// settings that vary among them, its build, and last the heading above its table. What nothing tells apart is a repeat.
func armNames(results []*result) []string {
	const mostSettings = 4
	oneModel := lo.EveryBy(results, func(r *result) bool { return r.Identity.Model.Name == results[0].Identity.Model.Name })
	varying := map[string][]string{}
	for test, alike := range lo.GroupBy(results, func(r *result) string { return r.Imported.Test }) {
		varying[test] = varyingSettings(alike)
	}
	arms := make([]string, len(results))
	for i, r := range results {
		parts := []string{r.Imported.Test}
		if !oneModel && r.Identity.Model.Name != "" {
			parts = append(parts, excerpt(r.Identity.Model.Name))
		}
		for _, name := range lo.Slice(varying[r.Imported.Test], 0, mostSettings) {
			parts = append(parts, settingOf(r, name))
		}
		arms[i] = strings.Join(parts, ", ")
	}
	refine(arms, results, func(r *result) string { return r.Imported.Tool })
	refine(arms, results, func(r *result) string { return "build " + cmp.Or(excerpt(r.Imported.Version), "unknown") })
	refine(arms, results, func(r *result) string { return r.caption })
	refine(arms, results, func(r *result) string {
		var rest []string
		for _, name := range lo.Drop(varying[r.Imported.Test], mostSettings) {
			rest = append(rest, settingOf(r, name))
		}
		if label := strings.Join(rest, ", "); len(rest) <= mostSettings {
			return label
		}
		return fmt.Sprintf("settings %.6s", hash(rest))
	})
	return arms
}

func settingOf(r *result, name string) string {
	return name + "=" + lo.Ellipsis(cmp.Or(r.Imported.Settings[name], "unset"), 40)
}

// varyingSettings has a before-and-after table's label first. A setting that only some results have varies too.
func varyingSettings(alike []*result) []string {
	values, count := map[string]map[string]bool{}, map[string]int{}
	for _, r := range alike {
		for name, value := range r.Imported.Settings {
			if count[name]++; values[name] == nil {
				values[name] = map[string]bool{}
			}
			values[name][value] = true
		}
	}
	var differing, partial []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		switch {
		case name == "label" && len(values[name]) > 1:
			differing = slices.Insert(differing, 0, name)
		case len(values[name]) > 1:
			differing = append(differing, name)
		case count[name] < len(alike):
			partial = append(partial, name)
		}
	}
	return append(differing, partial...)
}

// refine adds a trait to the names that results share although they differ in it.
func refine(arms []string, results []*result, trait func(*result) string) {
	traits, first, mixed := make([]string, len(results)), map[string]string{}, map[string]bool{}
	for i, r := range results {
		traits[i] = trait(r)
		if known, seen := first[arms[i]]; !seen {
			first[arms[i]] = traits[i]
		} else if known != traits[i] {
			mixed[arms[i]] = true
		}
	}
	for i, arm := range arms {
		if mixed[arm] && traits[i] != "" {
			arms[i] += ", " + traits[i]
		}
	}
}
