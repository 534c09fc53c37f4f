package store

import (
	"bytes"
	"compress/gzip"
	"io"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/home"
)

// fixtureHome holds a history as a release stored it. Add fixtures; never write one again.
func fixtureHome(t *testing.T, name string) home.Dir {
	t.Helper()
	packed := lo.Must(os.ReadFile(filepath.Join("testdata", name+".db.gz")))
	database := lo.Must(io.ReadAll(lo.Must(gzip.NewReader(bytes.NewReader(packed)))))
	dir := home.Dir(t.TempDir())
	must(t, os.WriteFile(dir.Database(), database, 0o600))
	return dir
}

func TestHistoryOfFormat1OpensWhole(t *testing.T) {
	s := openIn(t, fixtureHome(t, "format-1"))
	if got := listed(t, s, Query{}); len(got) != 7 || !slices.Equal(listed(t, s, Query{Tag: "keep"}), []string{"plain"}) {
		t.Errorf("history lists %v", got)
	}
	run := lo.Must(s.Run("r-75cbb26fe3e2"))
	if run.Curation.Note != "The first launch." || len(run.Telemetry) == 0 || run.Log == "" || run.Identity.Model.SHA256 == "" {
		t.Errorf("the run is not read whole: %+v", run.Curation)
	}
	results := lo.Must(s.Results(run.Experiment))
	if rate := results.Runs[0].Metrics[analysis.Decode].Median; len(results.Comparisons) == 0 || math.Abs(*rate-11.15764) > 1e-5 {
		t.Errorf("%v tok/s, %d comparisons", *rate, len(results.Comparisons))
	}
	if got := lo.Must(s.Summary("r-05e47ef447f1")).Curation.Retracted; got != "A busy machine." {
		t.Errorf("retracted for %q", got)
	}
}

func TestHistoryOfFormat2OpensWhole(t *testing.T) {
	s := openIn(t, fixtureHome(t, "format-2"))
	results := lo.Must(s.Results("e-8f7f5031034d"))
	if len(results.Runs) != 6 || results.Decisions[0].Action != "keep" || results.Parity[0].Verdict != analysis.TextRounding {
		t.Errorf("%d runs, %+v, %+v", len(results.Runs), results.Decisions, results.Parity)
	}
}

// Each release ran a recipe with two secrets, finished one tuning and was killed in another.
// It was killed again with three recipes in its queue, of which 0.2.0 had moved the last up.
func TestHomesOfEarlierReleasesMigrateWhole(t *testing.T) {
	for release, c := range map[string]struct {
		waiting   string
		resumable bool
	}{
		"0.1.0": {"second, third", false},
		"0.2.0": {"third, second", true},
	} {
		t.Run(release, func(t *testing.T) {
			dir := fixtureHome(t, "home-"+release)
			const countAll = `SELECT count(*) FROM runs UNION ALL SELECT count(*) FROM requests`
			before := direct(t, dir.Database())
			counts := lo.Must(column[int](before, countAll))
			must(t, before.Close())

			s := openIn(t, dir)
			if got := lo.Must(column[int](s.db, countAll)); !slices.Equal(got, counts) {
				t.Errorf("%v runs and requests became %v", counts, got)
			}
			names := lo.Map(lo.Must(s.Unfinished()), func(id string, _ int) string {
				return lo.Must(s.Experiment(id)).Plan.Name
			})
			if got := strings.Join(names, ", "); got != "killed (tuning: confirmation), first, "+c.waiting {
				t.Errorf("unfinished: %s", got)
			}
			tunings := lo.Must(s.Tunings())
			if len(tunings) != 2 || tunings[0].State != record.Interrupted || tunings[1].State != record.Finished {
				t.Fatalf("tunings: %s", tunings)
			}
			killed := lo.Must(s.Tuning(tunings[0].ID))
			if !bytes.Contains(killed.Report, []byte(`"name":"killed"`)) || len(killed.Config) > 0 != c.resumable {
				t.Errorf("the killed tuning: %s", killed)
			}
			recent := lo.Map(lo.Must(s.Remembered(RecentRecipes)), func(file string, _ int) string { return path.Base(file) })
			if !slices.Equal(recent, []string{"third.toml", "second.toml", "first.toml"}) {
				t.Errorf("recent recipes: %v", recent)
			}
			if len(lo.Must(s.Remembered(ModelFolders))) != 1 || len(lo.Must(s.Remembered(ApprovedPrograms))) != 1 {
				t.Error("a model folder or an approval is gone")
			}
			if left := lo.Must(column[string](s.db, `SELECT key || '=' || value FROM settings`)); len(left) != 1 {
				t.Errorf("settings should hold the theme alone: %v", left)
			}
		})
	}
}

func TestMigrationLeavesNoSecretInAnyFile(t *testing.T) {
	const secret = "opensesame"
	dir := fixtureHome(t, "home-0.1.0")
	if !bytes.Contains(lo.Must(os.ReadFile(dir.Database())), []byte(secret)) {
		t.Fatal("the fixture has no secret")
	}
	s := openIn(t, dir)
	files := lo.Must(filepath.Glob(dir.Database() + "*"))
	for _, file := range files {
		if bytes.Contains(lo.Must(os.ReadFile(file)), []byte(secret)) {
			t.Errorf("%s still has it", file)
		}
	}
	if !slices.Contains(files, dir.Database()+".format-1.bak") {
		t.Errorf("no backup among %v", files)
	}
	plan := lo.LastOrEmpty(lo.Must(s.Experiments(0, 0))).Plan
	if plan.Arms[0].Engine.Env["HF_TOKEN"] != "***" || !strings.Contains(plan.Recipe, `"--api-key", "***"`) ||
		!strings.HasPrefix(plan.Recipe, "# A comment that must stay.") {
		t.Errorf("%+v\n%s", plan.Arms[0], plan.Recipe)
	}
}

func TestMigrationFindsATuningThatFellOffTheList(t *testing.T) {
	dir := fixtureHome(t, "home-0.2.0")
	db := direct(t, dir.Database())
	lo.Must(db.Exec(`UPDATE settings SET value = '' WHERE key = 'tunings'`))
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "has it open") {
		t.Errorf("while an older program has the file open: %v", err)
	}
	must(t, db.Close())
	if tunings := lo.Must(openIn(t, dir).Tunings()); len(tunings) != 2 {
		t.Errorf("%d tunings", len(tunings))
	}
}
