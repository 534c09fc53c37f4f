package lab

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/lab/live"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/backend/store"
	"assay/internal/home"
	"assay/internal/testkit/scripted"
)

// TestMain lets the test binary stand in for an engine.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "scripted" {
		log.Fatal(scripted.Main(os.Args[2:]))
	}
	os.Exit(m.Run())
}

func newLab(t *testing.T) *Lab {
	t.Helper()
	return labIn(t, home.Dir(t.TempDir()))
}

// labIn is one more process on a home.
func labIn(t *testing.T, dir home.Dir) *Lab {
	t.Helper()
	history, err := store.Open(dir)
	must(t, err)
	l := New(dir, history)
	l.lock = func(context.Context, []record.Device, func(string)) (func(), error) { return func() {}, nil }
	t.Cleanup(func() {
		l.Close()
		must(t, history.Close())
	})
	return l
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// launched is an [engine] table that starts the scripted server.
func launched(args ...string) string {
	quoted := lo.Map(args, func(arg string, _ int) string { return fmt.Sprintf(", %q", arg) })
	return fmt.Sprintf("[engine]\nkind = \"openai\"\nmodel = \"m\"\ncommand = %q\nargs = [\"scripted\", \"--port\", \"{port}\", \"--interval\", \"200us\"%s]\n",
		lo.Must(os.Executable()), strings.Join(quoted, ""))
}

func attached(url string) string {
	return fmt.Sprintf("[engine]\nkind = \"openai\"\nmodel = \"m\"\nurl = %q\n", url)
}

const smallSuite = `{"id": "one", "workload": "prose", "prompt": "Describe a harbour."}
{"id": "two", "workload": "prose", "prompt": "Describe a desert."}
{"id": "three", "workload": "planning", "held_out": true, "prompt": "Plan a move."}
`

// shortDecode is three prompts and no canaries.
const shortDecode = "[workload]\nsuite = \"suite.jsonl\"\n[gates]\ncanary_repeats = 0\n"

func planOf(t *testing.T, tables ...string) record.Plan {
	t.Helper()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "suite.jsonl"), []byte(smallSuite), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "development.jsonl"), []byte(`{"prompt": "Describe a harbour."}`), 0o600))
	plan, err := recipe.Parse("name = \"test\"\n"+strings.Join(tables, ""), filepath.Join(dir, "recipe.toml"))
	must(t, err)
	return plan
}

func run(t *testing.T, l *Lab, plan record.Plan) findings.Results {
	t.Helper()
	id, err := l.Run(t.Context(), plan)
	must(t, err)
	return resultsOf(t, l, id)
}

func resultsOf(t *testing.T, l *Lab, id string) findings.Results {
	t.Helper()
	results, err := l.store.Results(id)
	must(t, err)
	return results
}

// story tells the runs in order, as "wave arm status".
func story(results findings.Results) string {
	return strings.Join(lo.Map(results.Runs, func(run analysis.Summary, _ int) string {
		return fmt.Sprintf("%d %s %s", run.Wave, run.Arm, run.Status)
	}), ", ")
}

func hasLimit(run analysis.Summary, code string) bool {
	return lo.ContainsBy(run.Limits, func(limit analysis.Limit) bool { return limit.Code == code })
}

// watchUntil returns at the first run update that satisfies done.
func watchUntil(t *testing.T, l *Lab, done func(live.RunUpdate) bool) {
	t.Helper()
	watcher := l.Watch(false)
	defer watcher.Close()
	for {
		update, err := watcher.Next(t.Context())
		must(t, err)
		if lo.ContainsBy(update.Runs, done) {
			return
		}
		if len(update.Queue) == 0 {
			t.Fatal("the experiment ended first")
		}
	}
}

// Run submits a plan and attends it, as the service does.
func (l *Lab) Run(ctx context.Context, plan record.Plan) (experimentID string, err error) {
	id, err := l.Submit(plan)
	if err != nil {
		return "", err
	}
	return id, l.Attend(ctx, id)
}
