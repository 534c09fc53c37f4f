package edit

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"assay/internal/flags"
	"assay/internal/home"
	"assay/internal/tomldoc"
)

// pathKeys may hold a path.
var pathKeys = []string{"model", "draft_model", "suite", "canaries", "attach", "reference", "command", "build", "args", "env", "exclude"}

// Moved returns a recipe's text for another folder than from: its relative paths become full ones.
// Text that is not TOML stays as it is.
func Moved(source, from string) string {
	r, err := Open(source)
	if err != nil {
		return source
	}
	tables := []string{"", "engine", "workload", "gates", "sweep", "fidelity"}
	for _, list := range []string{"arms", "guards"} {
		for i := range r.Count(list) {
			tables = append(tables, list+"."+strconv.Itoa(i))
		}
	}
	for _, table := range tables {
		for _, key := range pathKeys {
			r.rewriteTexts(r.path(table, key), func(text string) string { return fullPath(key, text, from) })
		}
	}
	moved, _ := r.doc.Source() // after a failed edit, the plan names what is not found
	return moved
}

// rewriteTexts passes each text at or under a path through change.
func (r *Recipe) rewriteTexts(path []string, change func(string) string) {
	node := r.doc.At(path...)
	if node == nil {
		return
	}
	if node.Scalar() {
		if changed := change(node.String()); changed != node.String() {
			r.doc.Set(path, encodeText(changed))
		}
		return
	}
	for i, child := range node.Children {
		step := child.Key
		if node.Kind == tomldoc.Array {
			step = strconv.Itoa(i)
		}
		r.rewriteTexts(slices.Concat(path, []string{step}), change)
	}
}

// fullPath resolves a text that is a relative path, and returns any other as it is.
func fullPath(key, text, from string) string {
	if name, value, joined := strings.Cut(text, "="); joined && flags.IsName(name) {
		return name + "=" + fullPath(key, value, from)
	}
	if text == "" || filepath.IsAbs(home.Expand(text)) || isRemote(text) {
		return text
	}
	path := filepath.Join(from, text)
	isWord := key == "args" || key == "env" || key == "command" || key == "exclude"
	switch {
	case (key == "command" || key == "build") && !strings.Contains(text, "/"): // a name, not a path
		return text
	case !pathValue.MatchString(text) && (!exists(path) || isWord && !strings.ContainsAny(text, "./")):
		return text
	case key == "args" || key == "env": // the engine gets these as they are, without ~ expanded
		return path
	}
	return home.Abbreviate(path)
}
