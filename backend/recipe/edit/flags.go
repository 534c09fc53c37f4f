package edit

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/flags"
	"assay/internal/home"
	"assay/internal/suggest"
)

// Flag is a row of a table's args. Arguments before the first flag have no Name.
type Flag struct{ Name, Value string }

// Kind returns the engine that a table's flags are for.
func (r *Recipe) Kind(table string) record.EngineKind {
	written := cmp.Or(r.Text(table, "kind"), r.Text("engine", "kind"))
	kind, _ := lo.Find(recipe.Kinds(), func(kind string) bool { return suggest.Fold(kind) == suggest.Fold(written) })
	return record.EngineKind(kind)
}

func (r *Recipe) flags(table string) []flags.Flag { return flags.Split(r.List(table, "args")) }

// Flags returns a table's own flags.
func (r *Recipe) Flags(table string) []Flag {
	return lo.Map(r.flags(table), func(flag flags.Flag, _ int) Flag { return Flag{flag.Name, valueText(flag)} })
}

// valueText shows one value as it is, so that JSON needs no quoting.
func valueText(flag flags.Flag) string {
	if len(flag.Values) == 1 && flag.Name != "" {
		return flag.Values[0]
	}
	return joinWords(flag.Values)
}

// spliceFlag replaces the flag at index, or appends for the index past the last.
func (r *Recipe) spliceFlag(table string, index int, args []string) {
	all := r.flags(table)
	start, count := len(flags.Join(all[:index])), 0
	if index < len(all) {
		count = len(all[index].Args())
	}
	r.doc.SetItems(r.place(table, "args"), start, count, true, encodeAll(args, encodeText)...)
}

// addingUp are the flags that may be given several times, each adding a value.
var addingUp = strings.Fields(`--override-tensor --spec-draft-override-tensor --override-kv --lora --lora-scaled
	--control-vector --control-vector-scaled --logit-bias --dry-sequence-breaker --reverse-prompt --middleware`)

// addFlag takes a flag, or a whole run of them with their values. One that the
// table already has is replaced, unless its values add up. A bare one takes the engine's value.
func (r *Recipe) addFlag(c Change) error {
	dialect := adapter.For(r.Kind(c.Table)).Flags
	for _, flag := range flags.Split(words(c.Value)) {
		if flag.Name == "" && !adapter.For(r.Kind(c.Table)).Generic() {
			return &fault.Input{Problem: fmt.Sprintf("%q is not a flag", flag.Values[0]), Fix: "start it with - or --, or choose one from the list"}
		}
		if slices.Contains(addingUp, dialect.Canonical(flag.Name)) {
			r.repeatFlag(c.Table, flag, dialect)
			continue
		}
		if inherited, ok := dialect.Find(r.List("engine", "args"), flag.Name); ok && flag.Values == nil {
			flag.Values = inherited.Values
		}
		all := r.flags(c.Table)
		at := slices.IndexFunc(all, func(f flags.Flag) bool {
			return f.Name != "" && dialect.Canonical(f.Name) == dialect.Canonical(flag.Name)
		})
		if at < 0 {
			at = len(all)
		}
		r.spliceFlag(c.Table, at, flag.Args())
	}
	return nil
}

// repeatFlag appends a flag. An arm's first takes the place of all the engine's, so a bare one starts from those.
func (r *Recipe) repeatFlag(table string, flag flags.Flag, dialect flags.Dialect) {
	added := []flags.Flag{flag}
	_, has := dialect.Find(r.List(table, "args"), flag.Name)
	inherited := slices.DeleteFunc(r.flags("engine"), func(f flags.Flag) bool {
		return dialect.Canonical(f.Name) != dialect.Canonical(flag.Name)
	})
	if !has && flag.Values == nil && len(inherited) > 0 {
		added = inherited
	}
	for _, flag := range added {
		r.spliceFlag(table, len(r.flags(table)), flag.Args())
	}
}

func (r *Recipe) flagAt(c Change) (flags.Flag, error) {
	all := r.flags(c.Table)
	if c.Index < 0 || c.Index >= len(all) || all[c.Index].Name != c.Name {
		return flags.Flag{}, &fault.Input{Problem: fmt.Sprintf("the flag %s has moved or gone", c.Name), Fix: "try again"}
	}
	return all[c.Index], nil
}

func (r *Recipe) setFlag(c Change) error {
	flag, err := r.flagAt(c)
	if err != nil {
		return err
	}
	switch value := strings.TrimSpace(c.Value); {
	case value == "":
		flag.Values = nil
	case len(flag.Values) > 1 || flag.Name == "" || areNumbers(value):
		flag.Values = words(value)
	default:
		flag.Values = []string{value}
	}
	// A value that looks like a flag must stay attached to its own.
	flag.Joined = flag.Joined || len(flag.Values) > 0 && flags.IsName(flag.Values[0])
	r.spliceFlag(c.Table, c.Index, flag.Args())
	return nil
}

func areNumbers(text string) bool { return lo.EveryBy(strings.Fields(text), plainNumber.MatchString) }

func (r *Recipe) dropFlag(c Change) error {
	if _, err := r.flagAt(c); err != nil {
		return err
	}
	r.spliceFlag(c.Table, c.Index, nil)
	r.removeIfEmpty(c.Table, "args")
	dialect := adapter.For(r.Kind(c.Table)).Flags
	if _, remains := dialect.Find(r.List(c.Table, "args"), c.Name); remains {
		return nil
	}
	r.forgetUnset(c.Table, func(name string) bool { return dialect.Canonical(name) == dialect.Canonical(c.Name) })
	return nil
}

// forgetUnset keeps the arms from unsetting what the engine no longer has.
func (r *Recipe) forgetUnset(changed string, gone func(name string) bool) {
	if changed != "engine" {
		return
	}
	for i := range r.Count("arms") {
		for _, name := range r.List(ArmTable(i), "unset") {
			if gone(name) {
				_ = r.toggle(Change{Table: ArmTable(i), Key: "unset", Name: name}) // it cannot fail
			}
		}
	}
}

// Program returns what launches a table's engine, as far as a recipe that is
// still incomplete says. Relative paths start at dir.
func (r *Recipe) Program(table, dir string) record.EngineSpec {
	spec := record.EngineSpec{Kind: r.Kind(table), Dir: dir, Env: map[string]string{}}
	for _, from := range []string{"engine", table} {
		inherited := r.Kind(from) == spec.Kind || adapter.For(r.Kind(from)).Generic() || adapter.For(spec.Kind).Generic()
		if inherited && (r.Has(from, "command") || r.Has(from, "url")) {
			spec.Command, spec.URL = lo.Compact(encodeAll(r.List(from, "command"), home.Expand)), r.Text(from, "url")
		}
		for _, pair := range r.Pairs(from, "env") {
			spec.Env[pair.Name] = pair.Value
		}
	}
	if len(spec.Command) > 0 && strings.Contains(spec.Command[0], "/") && !filepath.IsAbs(spec.Command[0]) {
		spec.Command[0] = filepath.Join(dir, spec.Command[0])
	}
	return spec
}
