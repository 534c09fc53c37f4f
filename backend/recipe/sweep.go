package recipe

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/record"
	"assay/internal/flags"
	"assay/internal/suggest"
	"assay/internal/tomldoc"
)

// maxCombinations bounds a sweep before its exclusions.
const maxCombinations = 16 * maxArms

// axis is one swept setting.
type axis struct {
	name   string
	values []*tomldoc.Node
	labels []string // of the values, distinct
	apply  func(spec *record.EngineSpec, value *tomldoc.Node)
}

// sweep appends an arm for each combination. Like any arm, it starts from [engine].
func (r *reader) sweep(t table, base record.EngineSpec, arms []record.Arm) []record.Arm {
	axes := readAxes(t, base)
	if len(axes) == 0 {
		return arms
	}
	total := 1
	for _, a := range axes {
		if total *= len(a.values); total > maxCombinations {
			break
		}
	}
	tooMany := func() []record.Arm {
		r.failAt(t.node, fmt.Sprintf("the sweep has more combinations than the limit of %d arms", maxArms), "sweep fewer values at a time")
		return arms[:1]
	}
	if total > maxCombinations {
		return tooMany()
	}
	exclusions, written := readExclusions(t, axes, adapter.For(base.Kind).Flags), len(arms)
	for combination := range total {
		picks := picksOf(combination, axes)
		if slices.ContainsFunc(exclusions, func(e exclusion) bool { return e.matches(picks) }) {
			continue
		}
		if len(arms)-written == maxArms {
			return tooMany()
		}
		arm := r.sweptArm(base, axes, picks)
		if slices.ContainsFunc(arms[:written], func(other record.Arm) bool { return other.Name == arm.Name }) {
			r.failAt(t.node, fmt.Sprintf("the sweep makes an arm named %q, and so does [[arms]]", arm.Name), "rename that arm")
		}
		arms = append(arms, arm)
	}
	if len(arms) == written {
		t.fail("exclude", "exclude leaves no combination", "exclude less")
	}
	return arms
}

// picksOf returns the index of a combination's value on each axis. The last axis varies fastest.
func picksOf(combination int, axes []axis) []int {
	picks := make([]int, len(axes))
	for i, a := range slices.Backward(axes) {
		picks[i], combination = combination%len(a.values), combination/len(a.values)
	}
	return picks
}

func (r *reader) sweptArm(base record.EngineSpec, axes []axis, picks []int) record.Arm {
	spec, swept := clone(base), map[string]string{}
	var name []string
	for i, a := range axes {
		a.apply(&spec, a.values[picks[i]])
		swept[a.name] = a.labels[picks[i]]
		name = append(name, a.name+" "+swept[a.name])
	}
	return record.Arm{Name: strings.Join(name, " "), Engine: r.settle(spec), Swept: swept}
}

func readAxes(t table, base record.EngineSpec) []axis {
	var axes []axis
	dialect := adapter.For(base.Kind).Flags
	add := func(name string, list *tomldoc.Node, apply func(*record.EngineSpec, *tomldoc.Node)) {
		a := axis{name: name, values: t.limited(list), apply: apply}
		a.labels = labels(a.values, list.Key != name || slices.Contains(sweepKeys, name))
		switch repeated := lo.FindDuplicates(a.labels); {
		case len(a.values) == 0 || list.Kind == tomldoc.Table:
			t.failAt(list, name+" has no values to sweep", "give a list, such as [256, 512]")
		case len(repeated) > 0:
			t.failAt(list, fmt.Sprintf("%s has the value %s twice", name, repeated[0]), "list each once")
		case axisNamed(axes, name, dialect) >= 0:
			t.failAt(list, name+" is swept twice", "keep one of the two")
		default:
			axes = append(axes, a)
		}
	}
	for _, node := range t.node.Entries() {
		key := spelled(node.Key, sweepKeys)
		if base.URL != "" && (key == "args" || key == "env" || key == "command" || key == "build") {
			t.failAt(node, key+" cannot be swept on a server that is already running at url", "remove url so that Assay launches the engine")
		}
		switch key {
		case "args", "env", "options":
			for _, entry := range t.entries(key) {
				add(entry.Key, entry, t.setterOfEntry(key, entry, base.Kind))
			}
		case "model":
			add(key, node, func(spec *record.EngineSpec, value *tomldoc.Node) { spec.Model = t.scalar(value) })
		case "draft_model":
			add(key, node, func(spec *record.EngineSpec, value *tomldoc.Node) { spec.DraftModel = t.scalar(value) })
		case "command":
			add(key, node, func(spec *record.EngineSpec, value *tomldoc.Node) {
				spec.Command, spec.Build = t.command(value), ""
			})
		case "build":
			add(key, node, func(spec *record.EngineSpec, value *tomldoc.Node) { spec.Build = t.build(value) })
		}
	}
	return axes
}

// setterOfEntry returns what sets one flag, variable or option. For a flag,
// true gives it bare and false leaves it out; false leaves out a variable too.
func (r *reader) setterOfEntry(key string, entry *tomldoc.Node, kind record.EngineKind) func(*record.EngineSpec, *tomldoc.Node) {
	name, dialect := entry.Key, adapter.For(kind).Flags
	is := func(value *tomldoc.Node, word string) bool { return value.Kind == tomldoc.Bool && value.Text == word }
	switch key {
	case "options":
		r.option(entry)
		return func(spec *record.EngineSpec, value *tomldoc.Node) {
			spec.Options = with(spec.Options, name, value.Value())
		}
	case "env":
		r.variable(entry)
		return func(spec *record.EngineSpec, value *tomldoc.Node) {
			if spec.Env = with(spec.Env, name, r.scalar(value)); is(value, "false") {
				delete(spec.Env, name)
			}
		}
	}
	// A key may name several flags, which then take each value together.
	names := strings.Split(name, " ")
	for _, one := range names {
		if r.checkFlag(entry, one, kind); !flags.IsName(one) || strings.Contains(one, "=") {
			r.failAt(entry, fmt.Sprintf("%q is not a flag", name), `write it with its dashes, in quotes: "-ub" = [256, 512]`)
			break
		}
	}
	return func(spec *record.EngineSpec, value *tomldoc.Node) {
		for _, one := range names {
			switch {
			case is(value, "false"):
				spec.Args = dialect.Without(spec.Args, one)
			case is(value, "true"):
				addArgs(spec, []string{one})
			default:
				addArgs(spec, append([]string{one}, r.strings(value)...))
			}
		}
	}
}

func label(value *tomldoc.Node) string { return strings.Join(value.Strings(), " ") }

// labels names each value. Paths lose the folders that they share.
func labels(values []*tomldoc.Node, arePaths bool) []string {
	all := lo.Map(values, func(value *tomldoc.Node, _ int) string { return label(value) })
	for arePaths && len(all) > 0 {
		folder, _, found := strings.Cut(filepath.ToSlash(all[0]), "/")
		if !found || !lo.EveryBy(all, func(path string) bool { return strings.HasPrefix(filepath.ToSlash(path), folder+"/") }) {
			break
		}
		for i := range all {
			all[i] = all[i][len(folder)+1:]
		}
	}
	return lo.Replace(all, "", "none", -1)
}

func axisNamed(axes []axis, name string, dialect flags.Dialect) int {
	canonical := func(names string) []string {
		return lo.Map(strings.Fields(names), func(one string, _ int) string { return dialect.Canonical(one) })
	}
	return slices.IndexFunc(axes, func(a axis) bool { return lo.Some(canonical(a.name), canonical(name)) })
}

// exclusion maps an axis to the values on it that are meant, all by index.
type exclusion map[int][]int

func (e exclusion) matches(picks []int) bool {
	for axis, values := range e {
		if !slices.Contains(values, picks[axis]) {
			return false
		}
	}
	return len(e) > 0
}

func readExclusions(t table, axes []axis, dialect flags.Dialect) []exclusion {
	names := lo.Map(axes, func(a axis, _ int) string { return a.name })
	var exclusions []exclusion
	for _, item := range t.limited(t.get("exclude")) {
		if len(item.Entries()) == 0 {
			t.failAt(item, "an exclusion must name swept values", `write it as { "-ub" = 1024, "-fa" = "off" }`)
		}
		meant := exclusion{}
		for _, entry := range item.Entries() {
			i := axisNamed(axes, entry.Key, dialect)
			if i < 0 {
				t.failAt(entry, fmt.Sprintf("exclude names %q, which is not swept", entry.Key), suggestion(entry.Key, names))
				continue
			}
			meant[i] = t.excludedValues(entry, axes[i])
		}
		exclusions = append(exclusions, meant)
	}
	return exclusions
}

// excludedValues finds one value of an axis, or each of a list of them.
func (r *reader) excludedValues(entry *tomldoc.Node, a axis) []int {
	find := func(wanted *tomldoc.Node) int {
		return slices.IndexFunc(a.values, func(value *tomldoc.Node) bool { return label(value) == label(wanted) })
	}
	if i := find(entry); i >= 0 {
		return []int{i}
	}
	var found []int
	for _, wanted := range r.limited(entry) {
		i := find(wanted)
		if i < 0 {
			r.failAt(wanted, fmt.Sprintf("exclude has %s = %s, which is not among its values", a.name, label(wanted)), "use one of "+strings.Join(a.labels, ", "))
			break
		}
		found = append(found, i)
	}
	return found
}

func suggestion(word string, known []string) string {
	if meant := suggest.Closest(word, known); meant != "" {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	return "use one of " + strings.Join(known, ", ")
}
