package app

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/analysis/findings"
	"assay/backend/bundle"
	"assay/backend/store"
	"assay/internal/home"
)

// listed gives the arm of each run in history, by experiment, and how many experiments history has.
func listed(t *testing.T, dir string) (arms map[string][]string, experiments int) {
	t.Helper()
	var out, notes strings.Builder
	var results findings.Results
	execute(t.Context(), strings.NewReader(""), &out, &notes, []string{"history", "--json", "--home", dir})
	if err := json.Unmarshal([]byte(out.String()), &results); err != nil {
		t.Fatal(err, notes.String())
	}
	arms = map[string][]string{}
	for _, run := range results.Runs {
		arms[run.Experiment] = append(arms[run.Experiment], run.Arm)
	}
	history := lo.Must(store.Open(home.Dir(dir)))
	defer history.Close()
	return arms, len(lo.Must(history.Experiments(0, 0)))
}

func TestAFileThatGrowsOrOverlapsLeavesWholeExperiments(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, rows := range map[string][]int{"first.md": {0}, "grown.md": {0, 1}, "part.md": {1}, "overlap.md": {1, 2}} {
		table := "| model | fa | test | t/s |\n|--|--|--|--|\n"
		for _, fa := range rows {
			table += fmt.Sprintf("| m | %d | pp512 | 5%d.5 |\n", fa, fa)
		}
		lo.Must0(os.WriteFile(name, []byte(table), 0o600))
	}
	dir := t.TempDir()
	converse(t, dir, []exchange{{"import first.md", 0, "Added 1 run"}})
	before, _ := listed(t, dir)
	converse(t, dir, []exchange{
		{"import grown.md", 0, "Added 1 run; history already had 1 more"},
		{"import part.md", 0, "Nothing added"},
		{"report last", 0, "pp512, fa=0"},
		{"report last", 0, "pp512, fa=1"},
	})
	if arms, experiments := listed(t, dir); experiments != 1 || len(arms[lo.Keys(before)[0]]) != 2 {
		t.Errorf("%d experiments hold %v; want both rows in %v", experiments, arms, before)
	}
	converse(t, dir, []exchange{{"import overlap.md", 0, "stay in the experiments of their first import"}})
	if arms, experiments := listed(t, dir); experiments != 2 || len(arms) != 2 {
		t.Errorf("%d experiments hold %v", experiments, arms)
	}
}

func TestALaterBundleBringsItsTextsAndItsRetraction(t *testing.T) {
	author, e := homeWithLookup(t)
	run := e.Runs[0].ID
	converse(t, author, []exchange{
		{"export last --no-prompts --no-outputs -o bare.zip", 0, "Wrote"},
		{"export last -o full.zip", 0, "Wrote"},
		{"retract " + run + " overheated", 0, ""},
		{"export last -o retracted.zip", 0, "Wrote"},
	})
	converse(t, t.TempDir(), []exchange{
		{"import bare.zip", 0, "Added 12 runs"},
		{"import full.zip", 0, "History now has the prompts"},
		{"import retracted.zip", 0, "The author has retracted 1 run"},
		{"import bare.zip full.zip", 0, "Nothing added"},
		{"export last -o again.zip", 0, "Wrote"},
	})
	again := recordsOf("again.zip")
	if first := again.Only(run).Runs[0]; first.Curation.Retracted != "overheated" || first.Requests[0].Output == "" ||
		len(first.Requests[0].Prompt.Messages) == 0 {
		t.Errorf("history kept %+v and %+v", first.Curation, first.Requests[0].Prompt)
	}
}

func TestABundleCannotAddRunsToAnExperimentMeasuredHere(t *testing.T) {
	whole, e := homeWithLookup(t)
	converse(t, whole, []exchange{{"export last -o b.zip", 0, "Wrote"}})
	here := t.TempDir()
	history := lo.Must(store.Open(home.Dir(here)))
	lo.Must(history.Merge(lo.Must(bundle.Open("b.zip")).Set.Experiments, e.Runs[:10]))
	lo.Must0(history.Close())
	converse(t, here, []exchange{{"import b.zip", 0, "Left out: 2 runs"}})
	if arms, _ := listed(t, here); len(arms[e.ID]) != 10 {
		t.Errorf("history has %v", arms)
	}
}

func TestABundleOfTheReleaseIsVerifiedImportedAndSharedAgain(t *testing.T) {
	released := lo.Must(os.ReadFile(filepath.Join("..", "backend", "bundle", "testdata", "assay-0.1.0-released.zip")))
	t.Chdir(t.TempDir())
	lo.Must0(os.WriteFile("old.zip", released, 0o600))
	converse(t, t.TempDir(), []exchange{
		{"verify old.zip", 0, "data is consistent"},
		{"verify old.zip", 0, "--page page.html"},
		{"verify old.zip --json --page page.html", 0, `"page_checked": false`},
		{"verify old.zip --page old.zip", 2, "ends in .html"},
		{"import old.zip", 0, "Added 4 runs"},
		{"show last", 0, "ubatch 64"},
		{"export last -o new.zip", 0, "4 runs"},
		{"verify new.zip --json", 0, `"page_checked": true`},
	})
	if page := string(lo.Must(os.ReadFile("page.html"))); !strings.Contains(page, "ubatch 64") || !strings.Contains(page, "raw events of old.zip") {
		t.Errorf("the page drawn again: %.300s", page)
	}
	before, after := recordsOf("old.zip"), recordsOf("new.zip")
	for i, run := range before.Runs {
		if was, is := lo.Must(json.Marshal(run.Requests)), lo.Must(json.Marshal(after.Runs[i].Requests)); string(was) != string(is) {
			t.Errorf("the requests of %s changed on the way", run.ID)
		}
	}
}

func recordsOf(path string) findings.Set { return lo.Must(lo.Must(bundle.Open(path)).Records()) }
