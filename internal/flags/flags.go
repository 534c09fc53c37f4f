// Package flags reads an engine's arguments as flags with their values, so
// that one can be replaced under whichever name it was given.
package flags

import (
	"slices"
	"strings"
	"unicode"
)

// Flag is a flag with the values that follow it. Arguments before the first
// flag form a Flag without a Name.
type Flag struct {
	Name   string
	Values []string
	Joined bool // written as --name=value
}

// Args returns the flag as it was written.
func (f Flag) Args() []string {
	switch {
	case f.Name == "":
		return f.Values
	case f.Joined && len(f.Values) > 0:
		return append([]string{f.Name + "=" + f.Values[0]}, f.Values[1:]...)
	}
	return append([]string{f.Name}, f.Values...)
}

// IsName tells a flag from a value, which may be a negative number.
func IsName(arg string) bool {
	name := strings.TrimPrefix(strings.TrimPrefix(arg, "-"), "-")
	return name != arg && name != "" && name != "inf" && unicode.IsLetter(rune(name[0]))
}

// Split groups args by flag.
func Split(args []string) []Flag {
	var list []Flag
	for _, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		switch {
		case IsName(arg) && joined:
			list = append(list, Flag{Name: name, Values: []string{value}, Joined: true})
		case IsName(arg):
			list = append(list, Flag{Name: arg})
		case len(list) == 0:
			list = append(list, Flag{Values: []string{arg}})
		default:
			last := &list[len(list)-1]
			last.Values = append(last.Values, arg)
		}
	}
	return list
}

// Join undoes Split.
func Join(list []Flag) []string {
	var args []string
	for _, flag := range list {
		args = append(args, flag.Args()...)
	}
	return args
}

// Dialect maps an engine's other names for a flag to its main one.
type Dialect map[string]string

// NewDialect reads comma-separated groups of names, each with its main name first.
func NewDialect(groups string) Dialect {
	d := Dialect{}
	for group := range strings.SplitSeq(groups, ",") {
		names := strings.Fields(group)
		for _, name := range names[1:] {
			d[name] = names[0]
		}
	}
	return d
}

// Canonical returns the name shared by all spellings of a flag and by its negation.
func (d Dialect) Canonical(name string) string {
	if strings.HasPrefix(name, "--") {
		name = strings.ReplaceAll(name, "_", "-")
	}
	if positive, negated := strings.CutPrefix(name, "--no-"); negated {
		name = "--" + positive
	}
	if main, ok := d[name]; ok {
		return main
	}
	return name
}

// Find returns the last occurrence of a flag, which is the one that engines obey.
func (d Dialect) Find(args []string, name string) (Flag, bool) {
	for _, flag := range slices.Backward(Split(args)) {
		if d.Canonical(flag.Name) == d.Canonical(name) {
			return flag, true
		}
	}
	return Flag{}, false
}

// Without returns args less every occurrence of the named flags.
func (d Dialect) Without(args []string, names ...string) []string {
	unwanted := map[string]bool{}
	for _, name := range names {
		unwanted[d.Canonical(name)] = true
	}
	return Join(slices.DeleteFunc(Split(args), func(f Flag) bool { return unwanted[d.Canonical(f.Name)] }))
}

// Merge adds extra to base. A flag in both takes its values from extra and
// keeps its place in base.
func (d Dialect) Merge(base, extra []string) []string {
	added := Split(extra)
	byName := map[string][]Flag{}
	for _, flag := range added {
		name := d.Canonical(flag.Name)
		byName[name] = append(byName[name], flag)
	}
	var merged []Flag
	placed := map[string]bool{}
	for _, flag := range Split(base) {
		name := d.Canonical(flag.Name)
		switch {
		case name == "" || byName[name] == nil:
			merged = append(merged, flag)
		case !placed[name]:
			merged, placed[name] = append(merged, byName[name]...), true
		}
	}
	for _, flag := range added {
		if !placed[d.Canonical(flag.Name)] {
			merged = append(merged, flag)
		}
	}
	return Join(merged)
}

// Diff returns what to leave out of base, and what to merge into it then, for
// the flags of target. Their order may still differ.
func (d Dialect) Diff(base, target []string) (unset, extra []string) {
	before, after := d.byName(base), d.byName(target)
	for _, flag := range Split(base) {
		if flag.Name != "" && after[d.Canonical(flag.Name)] == nil && !slices.Contains(unset, flag.Name) {
			unset = append(unset, flag.Name)
		}
	}
	for _, flag := range Split(target) {
		if name := d.Canonical(flag.Name); !slices.Equal(before[name], after[name]) {
			extra = append(extra, flag.Args()...)
		}
	}
	return unset, extra
}

func (d Dialect) byName(args []string) map[string][]string {
	written := map[string][]string{}
	for _, flag := range Split(args) {
		name := d.Canonical(flag.Name)
		written[name] = append(written[name], flag.Args()...)
	}
	return written
}
