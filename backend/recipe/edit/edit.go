// Package edit changes a recipe's text the way a form asks to, and keeps its
// comments and order. It also holds the editor's files and unsaved drafts.
//
// A table is named by its path: "" for the top, "engine", "arms.1".
package edit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"assay/internal/fault"
	"assay/internal/tomldoc"
)

// Change is one thing that the user did in the form.
type Change struct {
	Op    string `json:"op"` // a key of operations
	Table string `json:"table"`
	Key   string `json:"key"`
	Name  string `json:"name"`  // of a flag, variable or device
	Index int    `json:"index"` // of a flag or an arm
	Value string `json:"value"`
}

var operations = map[string]func(*Recipe, Change) error{
	"set":           (*Recipe).set,
	"override":      (*Recipe).override,
	"toggle":        (*Recipe).toggle,
	"switch":        (*Recipe).flip,
	"lane":          (*Recipe).setLane,
	"kind":          (*Recipe).setKind,
	"device":        (*Recipe).toggleDevice,
	"crossover":     (*Recipe).setCrossover,
	"add-pair":      (*Recipe).addPair,
	"set-pair":      (*Recipe).setPair,
	"drop-pair":     (*Recipe).dropPair,
	"add-flag":      (*Recipe).addFlag,
	"set-flag":      (*Recipe).setFlag,
	"drop-flag":     (*Recipe).dropFlag,
	"sweep":         (*Recipe).startSweep,
	"set-axis":      (*Recipe).setAxis,
	"drop-axis":     (*Recipe).dropAxis,
	"add-exclusion": (*Recipe).addExclusion,
	"set-exclusion": (*Recipe).setExclusion,
	"add-arm":       (*Recipe).addArm,
	"copy-arm":      (*Recipe).copyArm,
	"lower-arm":     (*Recipe).lowerArm,
	"add-guard":     (*Recipe).addGuard,
	"drop-table":    (*Recipe).dropTable,
}

// sectionOrder is where a new section goes among the others.
var sectionOrder = []string{"engine", "workload", "gates", "experiment", "arms", "sweep", "guards"}

// Recipe is a recipe's text, which is valid TOML but need not be a valid recipe.
type Recipe struct{ doc *tomldoc.Document }

// Open fails only on a syntax error.
func Open(source string) (*Recipe, error) {
	doc, err := tomldoc.Open(source)
	if err != nil {
		return nil, err
	}
	return &Recipe{doc}, nil
}

// Apply returns source with the change made.
func Apply(source string, change Change) (string, error) {
	r, err := Open(source)
	if err != nil {
		return "", err
	}
	operation := operations[change.Op]
	if operation == nil {
		return "", &fault.Input{Problem: fmt.Sprintf("the editor has no action %q", change.Op)}
	}
	if err := operation(r, change); err != nil {
		return "", err
	}
	source, err = r.doc.Source()
	if errors.Is(err, tomldoc.ErrLayout) {
		return "", &fault.Input{Problem: "the form cannot change this part as it is written", Fix: "change it in the source"}
	}
	return source, err
}

// path spells the path to a key of a table as the text does.
func (r *Recipe) path(table string, keys ...string) []string {
	if table != "" {
		keys = append(strings.Split(table, "."), keys...)
	}
	return r.doc.Spell(keys...)
}

func (r *Recipe) at(table string, keys ...string) *tomldoc.Node {
	return r.doc.At(r.path(table, keys...)...)
}

// place is path for a key about to be written: it opens the table's section if need be.
func (r *Recipe) place(table, key string) []string {
	if table == "arms.0" && r.at("arms") == nil {
		r.addTable("arms", "name", controlName)
	}
	if slices.Contains(sectionOrder, table) && r.at(table) == nil {
		r.doc.AddSection("["+table+"]", r.sectionsAfter(table)...)
	}
	return r.path(table, key)
}

func (r *Recipe) sectionsAfter(table string) []*tomldoc.Node {
	var later []*tomldoc.Node
	for _, name := range sectionOrder[slices.Index(sectionOrder, table)+1:] {
		later = append(later, r.at(name))
	}
	return later
}

func (r *Recipe) addTable(list, key, value string) {
	r.doc.AddTable(r.path(list)[0], []tomldoc.Pair{{Key: key, Value: value}}, r.sectionsAfter(list)...)
}

func (r *Recipe) put(table, key, encoded string) { r.doc.Set(r.place(table, key), encoded) }

func (r *Recipe) remove(table, key string) { r.doc.Delete(r.path(table, key)) }

// removeIfEmpty drops a list or table that has lost its last member.
func (r *Recipe) removeIfEmpty(table, key string) {
	if node := r.at(table, key); node != nil && !node.Scalar() && len(node.Children) == 0 {
		r.remove(table, key)
	}
}

// flip sets a key to Name or gives it back its default, as Value is "true" or not.
func (r *Recipe) flip(c Change) error {
	if c.Value != "true" {
		c.Name = ""
	}
	return r.set(Change{Table: c.Table, Key: c.Key, Value: c.Name})
}
