package app

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"

	"assay/backend/record"
	"assay/backend/store"
	"assay/internal/home"
	"assay/internal/testkit"
	"assay/internal/testkit/staged"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// realPair is the experiment of real runs in the first release's database.
const realPair = "e-ce9a62793e99"

// goldenScripts are the staged experiments of the fixed history, by the name of their golden files.
func goldenScripts() map[string]staged.Script {
	arms := staged.Lookup().Arms
	swept := func(batch string, rate float64) staged.Arm {
		return staged.Arm{Name: "-ub " + batch, Rates: [3]float64{rate, rate, rate}, Swept: map[string]string{"-ub": batch}}
	}
	return map[string]staged.Script{
		"lookup": {Name: "Lookup decoding", Waves: 3, Noise: 0.004, Arms: arms},
		"sweep":  {Name: "Batches", Waves: 2, Noise: 0.001, Arms: []staged.Arm{arms[0], swept("64", 45), swept("256", 55)}},
		"ladder": {Name: "Ladder", Waves: 2, Noise: 0.004, Arms: arms, Lane: record.LongContext, Levels: []record.Level{{Depth: 1024}, {Depth: 4096}}},
		"chats":  {Name: "Chats", Waves: 1, Arms: arms[:1], Lane: record.Concurrency, Levels: []record.Level{{Concurrency: 1}, {Concurrency: 4}}},
		"soak":   {Name: "Soak", Waves: 2, Noise: 0.004, Arms: arms[:1], Lane: record.Soak},
	}
}

// goldenHome holds the first release's database of real runs, and the staged experiments.
func goldenHome(t *testing.T) (dir string, ids map[string]string) {
	dir, ids = t.TempDir(), map[string]string{"real": realPair}
	packed := lo.Must(os.ReadFile(filepath.Join(testkit.Root(), "backend/store/testdata/format-1.db.gz")))
	lo.Must0(os.WriteFile(home.Dir(dir).Database(), lo.Must(io.ReadAll(lo.Must(gzip.NewReader(bytes.NewReader(packed))))), 0o600))
	history := lo.Must(store.Open(home.Dir(dir)))
	for name, script := range goldenScripts() {
		e := script.Stage()
		// Each gets a day of its own, so that history has one order.
		later := time.Duration(len(script.Name)*24+len(name)) * time.Hour
		e.Created = e.Created.Add(later)
		for i := range e.Runs {
			e.Runs[i].Started = e.Runs[i].Started.Add(later)
		}
		set := staged.Set(e)
		lo.Must(history.Merge(set.Experiments, set.Runs))
		ids[name] = e.ID
	}
	lo.Must0(history.Close())
	return dir, ids
}

// TestGolden holds what users read and parse. After a change that is meant to
// show, run it with -update and read the difference.
func TestGolden(t *testing.T) {
	local := time.Local
	time.Local = time.UTC
	t.Cleanup(func() { time.Local = local })
	dir, ids := goldenHome(t)
	printed := func(line string) string {
		var out bytes.Buffer
		status := execute(t.Context(), strings.NewReader(""), &out, &out, append(strings.Fields(line), "--home", dir))
		if status != 0 {
			fmt.Fprintf(&out, "exit %d\n", status)
		}
		return out.String()
	}

	outputs := map[string]string{
		"history.txt":        printed("history"),
		"history.csv":        printed("history --csv --limit 8"),
		"history.json":       printed("history --json --limit 1"),
		"runs.txt":           printed("history --runs --limit 8"),
		"run-verbose.txt":    printed("show r-75cbb26fe3e2 --verbose"),
		"lookup-verbose.txt": printed("show --verbose " + ids["lookup"]),
		"short.md":           printed("report --short " + realPair),
		"ledger.txt":         printed("ledger"),
		"run.txt":            printed("show r-75cbb26fe3e2"),
		"run.json":           printed("show r-75cbb26fe3e2 --json"),
		"unpaired.txt":       printed("compare " + ids["lookup"] + ":plain " + ids["sweep"] + ":plain"),
		"lookup.json":        printed("show --json " + ids["lookup"]),
		"ladder.html":        printed("report --format html " + ids["ladder"]),
	}
	for name, id := range ids {
		outputs[name+".txt"], outputs[name+".md"] = printed("show "+id), printed("report "+id)
	}
	bundle := filepath.Join(t.TempDir(), "b.zip")
	printed("export " + realPair + " -o " + bundle)
	packed := lo.Must(zip.OpenReader(bundle))
	defer packed.Close()
	outputs["bundle.html"] = string(lo.Must(io.ReadAll(lo.Must(packed.Open("index.html")))))

	thisBuild := regexp.MustCompile(`Written by Assay [^\n<]*?, with`)
	for name, got := range outputs {
		matchGolden(t, name, thisBuild.ReplaceAllString(got, "Written by Assay BUILD, with"))
	}
}

func matchGolden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", "golden", name)
	if *update {
		lo.Must0(os.WriteFile(path, []byte(got), 0o644))
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s differs (-want +got); if that is meant, run 'go test ./app -run Golden -update':\n%.3000s", name, diff)
	}
}
