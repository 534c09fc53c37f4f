package edit

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/flags"
)

const controlName = "control"

// ArmTable names the table of an arm.
func ArmTable(index int) string { return fmt.Sprint("arms.", index) }

// freeName returns name, with a number if an arm already has it.
func (r *Recipe) freeName(name string) string {
	taken := lo.Times(r.Count("arms"), func(i int) string { return r.Text(ArmTable(i), "name") })
	free := name
	for n := 2; slices.Contains(taken, free); n++ {
		free = fmt.Sprint(name, " ", n)
	}
	return free
}

func (r *Recipe) addArm(Change) error {
	r.place(ArmTable(0), "name")
	r.addTable("arms", "name", r.freeName("candidate"))
	return nil
}

func (r *Recipe) copyArm(c Change) error {
	r.place(ArmTable(c.Index), "name")
	name := r.freeName(cmp.Or(r.Text(ArmTable(c.Index), "name"), "arm") + " copy")
	r.doc.CopyItem(r.path("arms")[0], c.Index)
	r.put(ArmTable(c.Index+1), "name", encodeText(name))
	return nil
}

// lowerArm swaps an arm with the next.
func (r *Recipe) lowerArm(c Change) error {
	r.doc.SwapItems(r.path("arms")[0], c.Index)
	return nil
}

func (r *Recipe) addGuard(Change) error {
	r.addTable("guards", "lane", string(analysis.Lanes[0].Name))
	return nil
}

// dropTable removes an arm or a guard.
func (r *Recipe) dropTable(c Change) error {
	if !strings.Contains(c.Table, ".") {
		return &fault.Input{Problem: "only an arm or a guard can be removed"}
	}
	r.doc.Delete(r.path(c.Table))
	return nil
}

// override starts an arm's own version of something in [engine]. Value names it:
// "key:model", "flag:-ub", "env:NAME", "options:NAME" or "unset:-ub".
func (r *Recipe) override(c Change) error {
	what, name, _ := strings.Cut(c.Value, ":")
	switch what {
	case "key":
		value := `""`
		if name == "devices" {
			value = "[]"
		}
		if inherited := r.at("engine", name); inherited != nil {
			value = r.doc.Written(inherited)
		}
		r.put(c.Table, name, value)
	case "flag":
		return r.addFlag(Change{Table: c.Table, Value: name})
	case "env", "options":
		return r.addPair(Change{Table: c.Table, Key: what, Value: name})
	case "unset":
		return r.toggle(Change{Table: c.Table, Key: "unset", Name: name, Value: "true"})
	}
	return nil
}

// Difference is one way in which an arm departs from the control. An empty side lacks the setting.
type Difference struct{ What, Control, Arm string }

// Differences compares two arms as they would be launched.
func Differences(control, arm record.EngineSpec) []Difference {
	if control.Kind != arm.Kind {
		control.Args, arm.Args, control.Command = nil, nil, nil // they have nothing in common to compare
	}
	before, after := settings(control), settings(arm)
	var all []Difference
	for _, key := range slices.Sorted(maps.Keys(lo.Assign(before, after))) {
		if was, is := before[key], after[key]; was.Value != is.Value {
			from, to := was.Value, is.Value
			if filepath.IsAbs(from) && filepath.IsAbs(to) {
				from, to = distinctTails(from, to)
			}
			all = append(all, Difference{cmp.Or(is.Name, was.Name), from, to})
		}
	}
	return all
}

// settings flattens a spec, under keys that sort the engine first and its flags next.
func settings(spec record.EngineSpec) map[string]Pair {
	all := map[string]Pair{}
	for i, pair := range []Pair{
		{"engine", string(spec.Kind)}, {"model", spec.Model}, {"draft model", spec.DraftModel},
		{"program", joinWords(spec.Command)}, {"build", spec.Build},
		{"url", spec.URL}, {"devices", strings.Join(spec.Devices, ", ")},
	} {
		all[fmt.Sprint("1", i)] = pair
	}
	for _, flag := range flags.Split(spec.Args) {
		key, value := "2"+adapter.For(spec.Kind).Flags.Canonical(flag.Name), valueText(flag)
		if value == "" {
			value = flag.Name // a switch and its negation share a key
		}
		all[key] = Pair{flag.Name, strings.TrimSpace(all[key].Value + " " + value)}
	}
	for name, value := range spec.Env {
		all["3"+name] = Pair{name, cmp.Or(value, `""`)}
	}
	for name, value := range spec.Options {
		all["4"+name] = Pair{name, fmt.Sprint(value)}
	}
	return all
}

// distinctTails drops the folders that two paths share.
func distinctTails(a, b string) (string, string) {
	for {
		headA, restA, moreA := strings.Cut(a, string(filepath.Separator))
		headB, restB, moreB := strings.Cut(b, string(filepath.Separator))
		if !moreA || !moreB || headA != headB {
			return a, b
		}
		a, b = restA, restB
	}
}

// SameWork reports whether two plans launch the same arms on the same prompts, wherever their recipes lie.
func SameWork(a, b record.Plan) bool {
	arms := func(plan record.Plan) []record.Arm {
		return lo.Map(plan.Arms, func(arm record.Arm, _ int) record.Arm {
			arm.Engine.Dir = ""
			return arm
		})
	}
	return reflect.DeepEqual(arms(a), arms(b)) && reflect.DeepEqual(a.Workload, b.Workload) && a.Suite.SHA256 == b.Suite.SHA256
}
