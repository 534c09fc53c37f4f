package recipe

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/home"
	"assay/internal/suggest"
	"assay/internal/tomldoc"
)

const maxProblems = 20

// reader goes on after a problem, so that one pass reports them all.
type reader struct {
	file, dir string
	problems  []*fault.Input
	planned   []record.Arm // once they are read
}

func (r *reader) report(problem *fault.Input) {
	repeated := slices.ContainsFunc(r.problems, func(earlier *fault.Input) bool { return *earlier == *problem })
	if len(r.problems) < maxProblems && !repeated {
		r.problems = append(r.problems, problem)
	}
}

func (r *reader) failAt(node *tomldoc.Node, problem, fix string) {
	if len(r.problems) >= maxProblems {
		return
	}
	line := 1
	if node != nil {
		line = node.Line
	}
	r.report(&fault.Input{File: r.file, Line: line, Key: node.Path(), Problem: problem, Fix: fix})
}

func (r *reader) err() error {
	slices.SortStableFunc(r.problems, func(a, b *fault.Input) int {
		return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line)
	})
	all := make([]error, len(r.problems))
	for i, problem := range r.problems {
		all[i] = problem
	}
	return errors.Join(all...)
}

// path makes a path absolute, from the recipe's folder or the user's home.
func (r *reader) path(path string) string {
	if path = home.Expand(path); filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(r.dir, path)
}

// table is a table of the recipe, which may be absent, by its known keys.
type table struct {
	*reader
	node   *tomldoc.Node
	name   string
	values map[string]*tomldoc.Node
	// misspelled holds the keys that an unknown one was taken for: they are not also missing.
	misspelled map[string]bool
}

func (r *reader) table(node *tomldoc.Node, name string, known []string) table {
	t := table{r, node, name, map[string]*tomldoc.Node{}, map[string]bool{}}
	if node != nil && node.Kind != tomldoc.Table {
		r.failAt(node, name+" must be a table", fmt.Sprintf("write [%s] on a line of its own, with its keys below", name))
		for _, key := range known {
			t.misspelled[key] = true
		}
	}
	for _, entry := range node.Entries() {
		key := spelled(entry.Key, known)
		switch first := t.values[key]; {
		case len(r.problems) >= maxProblems:
		case key == "":
			t.misspelled[suggest.Closest(entry.Key, known)] = true
			r.failAt(entry, fmt.Sprintf("unknown key %q%s", entry.Key, t.where()), fixForKey(entry.Key, known))
		case first != nil:
			r.failAt(entry, fmt.Sprintf("%q is given twice, first on line %d", key, first.Line), "keep one of the two")
		default:
			t.values[key] = entry
		}
	}
	return t
}

func (t table) where() string {
	if t.name == "" {
		return ""
	}
	return " in [" + t.name + "]"
}

func (t table) table(key string, known []string) table {
	return t.reader.table(t.get(key), key, known)
}

// tables reads a list of tables, such as [[arms]].
func (t table) tables(key string, known []string) []table {
	var list []table
	for _, item := range t.limited(t.get(key)) {
		list = append(list, t.reader.table(item, "["+key+"]", known))
	}
	return list
}

func (t table) get(key string) *tomldoc.Node { return t.values[key] }

func (t table) has(key string) bool { return t.values[key] != nil }

// fail reports a problem at a key, or at the table if the key is absent.
func (t table) fail(key, problem, fix string) {
	if t.has(key) {
		t.failAt(t.get(key), problem, fix)
		return
	}
	line, path := 1, t.name
	if t.node != nil {
		line, path = t.node.Line, t.node.Path()
	}
	t.report(&fault.Input{File: t.file, Line: line, Key: strings.TrimPrefix(path+"."+key, "."), Problem: problem, Fix: fix})
}

func (t table) require(key, example string) {
	if node := t.get(key); node == nil && !t.misspelled[key] || node.Scalar() && strings.TrimSpace(node.String()) == "" {
		t.fail(key, strings.TrimPrefix(t.name+"."+key, ".")+" is missing", "add "+example+t.where())
	}
}

func (t table) text(key string) string { return strings.TrimSpace(t.scalar(t.get(key))) }

func (r *reader) scalar(node *tomldoc.Node) string {
	if node != nil && !node.Scalar() {
		r.failAt(node, node.Path()+" must be a single value, not a list or a table", "write it as one text in quotes")
	}
	if strings.ContainsRune(node.String(), 0) {
		r.failAt(node, node.Path()+" holds a NUL character", "remove it")
	}
	return node.String()
}

func (r *reader) limited(node *tomldoc.Node) []*tomldoc.Node {
	if node != nil && len(node.Children) > maxListLength {
		r.failAt(node, fmt.Sprintf("%s has more than the limit of %d items", node.Path(), maxListLength), "shorten it")
		return nil
	}
	return node.Items()
}

func (r *reader) strings(node *tomldoc.Node) []string {
	var texts []string
	for _, item := range r.limited(node) {
		texts = append(texts, r.scalar(item))
	}
	return texts
}

func (t table) list(key string) []string { return t.strings(t.get(key)) }

// entries reads a table whose keys are the user's own.
func (t table) entries(key string) []*tomldoc.Node {
	node := t.get(key)
	if node != nil && node.Kind != tomldoc.Table {
		t.fail(key, node.Path()+" must be a table", "write it as "+key+` = { NAME = "value" }`)
	}
	if t.limited(node) == nil {
		return nil
	}
	return node.Entries()
}

func (t table) pairs(key string) map[string]string {
	var pairs map[string]string
	for _, entry := range t.entries(key) {
		pairs = with(pairs, entry.Key, t.scalar(entry))
	}
	return pairs
}

func with[V any](entries map[string]V, key string, value V) map[string]V {
	if entries == nil {
		entries = map[string]V{}
	}
	entries[key] = value
	return entries
}

func (t table) flag(key string, absent bool) bool {
	if !t.has(key) {
		return absent
	}
	value, err := strconv.ParseBool(t.text(key))
	if err != nil {
		t.fail(key, key+" must be true or false", "write "+key+" = true")
	}
	return value
}

func (t table) number(key string, absent, least, most float64) float64 {
	if !t.has(key) {
		return absent
	}
	return t.numberAt(t.get(key), key, least, most)
}

func (r *reader) numberAt(node *tomldoc.Node, key string, least, most float64) float64 {
	number, ok := node.Number()
	fix := fmt.Sprintf("give a number from %s to %s", tomldoc.Encode(least), tomldoc.Encode(most))
	switch {
	case !node.Scalar():
		r.failAt(node, key+" must be a number, not a list or a table", fix)
	case !ok:
		r.failAt(node, fmt.Sprintf("%s must be a number, not %q", key, node.Text), fix)
	case number < least || number > most:
		r.failAt(node, fmt.Sprintf("%s is %s, which is out of range", key, node.Text), fix)
	default:
		return number
	}
	return least
}

func (t table) whole(key string, absent, least, most int) int {
	if !t.has(key) {
		return absent
	}
	return t.wholeAt(t.get(key), key, least, most)
}

func (r *reader) wholeAt(node *tomldoc.Node, key string, least, most int) int {
	number := r.numberAt(node, key, float64(least), float64(most))
	if number != math.Trunc(number) {
		r.failAt(node, fmt.Sprintf("%s must be a whole number, not %s", key, node.Text), "round it")
	}
	return int(number)
}

// seconds reads a number of seconds, or a duration such as "1h30m".
func (t table) seconds(key string, absent float64) float64 {
	const year = 365 * 24 * 3600
	node := t.get(key)
	if _, isNumber := node.Number(); isNumber || node == nil {
		return t.number(key, absent, 0, year)
	}
	duration, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(node.String(), " ", "")))
	if err != nil || duration < 0 || duration.Seconds() > year {
		t.fail(key, fmt.Sprintf("%s is %q, which is not a length of time", key, node.Text), `give seconds, or text such as "90s", "45m" or "2h30m"`)
		return absent
	}
	return duration.Seconds()
}

// choice returns the known word that node spells, or "".
func (r *reader) choice(node *tomldoc.Node, what string, known []string) string {
	text := r.scalar(node)
	word := spelled(text, known)
	if word == "" && node.Scalar() {
		fix := "use one of " + strings.Join(known, ", ")
		if meant := suggest.Closest(text, known); meant != "" {
			fix = fmt.Sprintf("did you mean %q? Otherwise %s", meant, fix)
		}
		r.failAt(node, fmt.Sprintf("unknown %s %q", what, text), fix)
	}
	return word
}
