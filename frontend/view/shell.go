// Package view holds the templates of Assay's pages. It renders what it is
// given, and asks nothing of the store or the lab.
package view

import "context"

// Page is what a page tells the layout.
type Page struct {
	Title   string
	Section string   // the path of the navigation entry that the page belongs to
	Styles  []string // files under static/
	Scripts []string // modules under static/
	Plots   bool     // the page draws with uPlot
}

// Shell is the state of the app around a page.
type Shell struct {
	Theme   string // "light" or "dark"; empty to follow the system
	Desktop bool   // in Assay's own window, not in a browser
	Busy    bool   // an experiment is running
}

type shellKey struct{}

// WithShell returns the context in which to render a page.
func WithShell(ctx context.Context, shell Shell) context.Context {
	return context.WithValue(ctx, shellKey{}, shell)
}

func shellOf(ctx context.Context) Shell {
	shell, _ := ctx.Value(shellKey{}).(Shell)
	return shell
}

type navEntry struct {
	group string // set on the first entry of a group
	label string
	path  string
	icon  string
	key   string // pressed after "g"
}

var navigation = []navEntry{
	{"", "Home", "/", "home", "o"},
	{"Measure", "Recipes", "/recipes", "recipe", "r"},
	{"", "Suites", "/suites", "list", "s"},
	{"", "Models", "/models", "sliders", "t"},
	{"", "Live", "/live", "pulse", "l"},
	{"", "Machine", "/machine", "chip", "m"},
	{"Results", "History", "/history", "clock", "h"},
	{"", "Ledger", "/ledger", "award", "d"},
	{"", "Trend", "/trend", "trend", "n"},
	{"Share", "Reports", "/report", "file", "p"},
	{"", "Import", "/import", "upload", "i"},
	{"", "Verify", "/verify", "shield", "v"},
}

// htmxConfig turns off all that a strict content security policy forbids, and
// the copies of pages that htmx would keep in the browser's storage.
const htmxConfig = `{"allowEval":false,"allowScriptTags":false,"includeIndicatorStyles":false,` +
	`"attributesToSettle":["class"],"historyCacheSize":0,"refreshOnHistoryMiss":true}`
