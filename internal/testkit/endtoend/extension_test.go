//go:build linux

package endtoend

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/samber/lo"

	"assay/internal/testkit"
)

// additions are the whole of what docs/extending.md tells a developer to do: a file, and a line in a list.
var additions = []struct{ file, listFile, list, line string }{
	{"quill.go", "backend/adapter/adapter.go", "var All = ", "quill,"},
	{"pace.go", "backend/analysis/metrics.go", "var MetricSpecs = ", "paceMetric,"},
	{"reading.go", "backend/analysis/lanes.go", "var Lanes = ", "readingLane,"},
}

func read(path ...string) string { return string(lo.Must(os.ReadFile(filepath.Join(path...)))) }

// extendedAssay builds Assay with the additions laid over its source.
func extendedAssay(t *testing.T) string {
	root, dir, replace := testkit.Root(), t.TempDir(), map[string]string{}
	for _, a := range additions {
		list, edited := filepath.Join(root, a.listFile), filepath.Join(dir, filepath.Base(a.listFile))
		before, rest, found := strings.Cut(read(list), a.list)
		if !found {
			t.Fatalf("no %q in %s", a.list, a.listFile)
		}
		lo.Must0(os.WriteFile(edited, []byte(before+a.list+strings.Replace(rest, "\n}", "\n"+a.line+"\n}", 1)), 0o600))
		replace[list] = edited
		replace[filepath.Join(filepath.Dir(list), a.file)] = lo.Must(filepath.Abs("testdata/extension/" + a.file))
	}
	overlay := filepath.Join(dir, "overlay.json")
	lo.Must0(os.WriteFile(overlay, lo.Must(json.Marshal(map[string]any{"Replace": replace})), 0o600))
	// Nearly every package compiles again, which is quicker unoptimised.
	return testkit.Build(t, ".", "assay-extended", "", "-overlay", overlay, "-gcflags", "assay/...=-N -l -dwarf=false")
}

// browse serves the user's pages, and returns a function that fetches one.
func (u *user) browse() func(path string) string {
	server := u.command("serve")
	stdout := lo.Must(server.StdoutPipe())
	lo.Must0(server.Start())
	u.t.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGTERM)
		_ = server.Wait()
	})
	address := lo.Must(url.Parse(strings.TrimSpace(lo.Must(bufio.NewReader(stdout).ReadString('\n')))))
	return func(path string) string {
		request := lo.Must(http.NewRequestWithContext(u.t.Context(), http.MethodGet, "http://"+address.Host+path, nil))
		request.Header.Set("Authorization", "Bearer "+address.Query().Get("token"))
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			u.t.Fatal(err)
		}
		defer response.Body.Close()
		return string(lo.Must(io.ReadAll(response.Body)))
	}
}

func TestAnEngineALaneAndAMetricEachNeedOneFileAndOneLine(t *testing.T) {
	u := newUser(t)
	u.program = extendedAssay(t)
	recipe := u.write("quill.toml", fmt.Sprintf(`name = "extended"
[engine]
kind = "quill"
model = "m"
command = %q
args = ["--interval", "200us", "--tokens", "110"]
[workload]
lane = "reading"
[gates]
canary_repeats = 0
waive = ["answers"]
[experiment]
waves = 2
[[arms]]
name = "control"
[[arms]]
name = "slow"
args = ["--interval", "400us"]
`, testkit.Build(t, "./internal/testkit/scripted/cmd", "scripted", "")))

	printed := u.results(0, "run", recipe)
	run := printed.Runs[0]
	if pace := run.Metrics["pace_ms"].Median; pace == nil || *pace <= 0 || printed.Comparisons[0].Metric != "pace_ms" {
		t.Errorf("the pace is %v, and the headline %+v", pace, printed.Comparisons[0])
	}
	if tokens := run.Requests[0].PromptTokens; tokens == nil || *tokens < 300 {
		t.Errorf("the ladder was not written to its depth: %+v", run.Requests[0])
	}

	say := func(args ...string) string { return lo.T2(u.run(0, args...)).A }
	page := u.browse()
	for medium, text := range map[string]string{
		"run in the terminal":        say("show", run.ID, "--verbose"),
		"experiment in the terminal": say("show", run.Experiment, "--verbose"),
		"Markdown report":            say("report", run.Experiment, "-o", "-"),
		"HTML report":                say("report", run.Experiment, "--format", "html", "-o", "-"),
		"run's page":                 page("/runs/" + run.ID),
		"experiment's page":          page("/experiments/" + run.Experiment),
	} {
		for _, want := range []string{"quill", "reading", "pace", "ms/token", "1200"} {
			if !strings.Contains(strings.ToLower(text), want) {
				t.Errorf("no %q in the %s:\n%s", want, medium, clipped(text))
			}
		}
	}
	// A comparison's sentence names whichever metric the timings decide first. A lone arm's names the headline.
	lone, _, _ := strings.Cut(read(u.dir, recipe), "[experiment]")
	u.run(0, "run", u.write("lone.toml", lone))
	wantAll(t, say("history"), "pace", "quill")
	wantAll(t, say("history", "--json"), "pace_ms")
	wantAll(t, say("export", run.ID, "--format", "csv", "-o", "-"), "quill", "reading", "pace_ms")
	wantAll(t, page("/history"), "ms/token")
	wantAll(t, page("/live"), `data-metric="pace_ms"`)
	wantAll(t, page("/recipes/edit?path="+url.QueryEscape(filepath.Join(u.dir, recipe))), "Quill", "Reading", "after a page or two")
	u.run(0, "export", run.Experiment, "-o", "extended.zip")
	u.run(0, "verify", "extended.zip")
}

func TestTheManualShowsTheAdditionsAsTheyAre(t *testing.T) {
	manual := read(testkit.Root(), "docs/extending.md")
	for _, a := range additions {
		wantAll(t, manual, read("testdata/extension", a.file), a.file, a.listFile, "`"+a.line+"`")
	}
}
