package frontend

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/testkit/staged"
)

// steadyRun is a finished run whose one request decodes at exactly the rate. Run n starts on day n of a January.
func steadyRun(n int, arm string, tokS int) record.Run {
	request := record.Request{
		Phase: record.Timed, Counting: record.CountedPerChunk, Output: "an answer that is <b>not markup</b>", Finish: "length",
		Prompt:       record.Prompt{ID: "prose-1", Workload: "prose", Messages: []record.Message{{Role: "user", Content: "Write <i>something</i>."}}},
		PromptTokens: new(20), CachedTokens: new(0), OutputTokens: new(120), Level: record.Level{Concurrency: 1},
	}
	for token := range 120 {
		request.Ended = 50*time.Millisecond + time.Duration(token)*time.Second/time.Duration(tokS)
		request.Chunks = append(request.Chunks, record.Chunk{At: request.Ended, Tokens: 1})
	}
	return record.Run{
		ID: fmt.Sprintf("run-%04d", n), Experiment: "steady", Name: "Steady <u>rates</u>", Arm: arm, Wave: n, State: record.Finished,
		Started: time.Date(2026, 1, n, 12, 0, 0, 0, time.Local), Planned: 1, Requests: []record.Request{request},
		Workload: record.Workload{Lane: record.ShortDecode, MaxTokens: 120, Concurrency: []int{1}},
		Identity: record.Identity{Engine: record.Engine{Kind: record.LlamaCpp}, Model: record.Model{Name: "m.gguf"}},
		Log:      "<script>a log line</script>",
	}
}

func (a *testApp) addSteady(runs ...record.Run) {
	a.t.Helper()
	plan := record.Plan{Name: runs[0].Name, Waves: 1, Workload: runs[0].Workload, Arms: []record.Arm{{Name: "control"}, {Name: "fast"}}}
	experiment := record.Experiment{ID: "steady", Created: runs[0].Started, State: record.Finished, Plan: plan}
	if _, err := a.store.Merge([]record.Experiment{experiment}, runs); err != nil {
		a.t.Fatal(err)
	}
}

func listedRuns(page reply) []string {
	return lo.Map(regexp.MustCompile(`Select run (\S+)"`).FindAllStringSubmatch(page.body, -1), func(match []string, _ int) string { return match[1] })
}

func TestHistoryFiltersAndSortsByItsAddress(t *testing.T) {
	app := startApp(t)
	other := steadyRun(3, "fast", 40)
	other.Identity.Model.Name = "other.gguf"
	app.addSteady(steadyRun(1, "control", 50), steadyRun(2, "fast", 80), other)
	for query, want := range map[string][]string{
		"":                                  {"run-0003", "run-0002", "run-0001"},
		"q=CONTROL":                         {"run-0001"},
		"model=other.gguf":                  {"run-0003"},
		"since=2026-01-02&until=2026-01-02": {"run-0002"},
		"model=m.gguf&sort=decode_tok_s&order=asc": {"run-0001", "run-0002"},
		"q=%27%20OR%201%3D1%20--":                  nil,
	} {
		if got := listedRuns(app.get("/history?"+query).expect(t, 200)); !slices.Equal(got, want) {
			t.Errorf("%q lists %v, want %v", query, got, want)
		}
	}
	app.get("/history?q=control").expect(t, 200, "50.0", `data-limit="decode-only"`, "Steady &lt;u&gt;rates", `class="arm arm-0"`)
	for query, want := range map[string]string{"since=yesterday": "not a date", "page=0": "count from 1", "page=9999999999999": "count from 1", "sort=x": "cannot sort"} {
		app.get("/history?"+query).expect(t, 400, want)
	}
}

func TestHistoryPagesKeepTheFilter(t *testing.T) {
	app := startApp(t)
	app.addSteady(lo.Times(historyPageSize+1, func(i int) record.Run { return steadyRun(i+1, "control", 50) })...)
	app.get("/history").expect(t, 200, "over 24 launches", "List all of its launches")
	app.get("/history?q=control&by=launch").expect(t, 200, `rel="next" href="/history?by=launch&amp;page=2&amp;q=control"`)
	if last := app.get("/history?page=2&q=control&by=launch"); !slices.Equal(listedRuns(last), []string{"run-0001"}) || strings.Contains(last.body, `rel="next"`) {
		t.Errorf("the last page lists %v", listedRuns(last))
	}
}

func TestAnImportedRunShowsItsToolsFigure(t *testing.T) {
	app := startApp(t)
	run := steadyRun(1, "tg32", 50)
	run.Requests = nil
	run.Imported = &record.Imported{Tool: "llama-bench", Figures: []record.Figure{{Name: "tg32", Unit: "tok/s", Value: new(61.25), Definition: "Its own."}}}
	app.addSteady(run)
	app.get("/history").expect(t, 200, "61.2", "as llama-bench defines it", `data-limit="imported"`)
	app.get("/runs/run-0001").expect(t, 200, "61.2", "Its own.", `data-limit="imported"`)
}

func TestSelectedRunsFallIntoSides(t *testing.T) {
	app := startApp(t)
	app.addSteady(steadyRun(1, "control", 50), steadyRun(2, "fast", 80), steadyRun(3, "control", 51), steadyRun(4, "third", 60))
	for query, want := range map[string]string{
		"id=run-0003&id=run-0001":                                          "/compare?a=run-0001&b=run-0003",
		"id=run-0002&id=run-0003&id=run-0001":                              "/compare?a=run-0001%2Crun-0003&b=run-0002",
		"id=run-0001&id=run-0004&chosen=1&side-run-0004=a&side-run-0001=b": "/compare?a=run-0004&b=run-0001",
	} {
		if got := app.get("/history/compare?"+query).expect(t, 303).header.Get("Location"); got != want {
			t.Errorf("%s leads to %s, want %s", query, got, want)
		}
	}
	app.get("/history/compare?id=run-0001&id=run-0002&id=run-0004").expect(t, 200, "Choose the sides")
	app.get("/history/compare?id=run-0001").expect(t, 400, "two runs or more")
	app.post("/history/delete", url.Values{"id": {"run-0001", "no-such-run"}}).expect(t, 404)
	app.get("/runs/run-0001").expect(t, 200)
}

func TestHistoryByClicking(t *testing.T) {
	app := startApp(t)
	app.addSteady(steadyRun(1, "control", 50), steadyRun(2, "fast", 80), steadyRun(3, "fast", 81))
	b := app.browse("/history")
	b.resize(1024, 768)
	b.click("tbody .limits summary")
	b.waitText("tbody .limit-list", "end-to-end")

	b.click("input[value=run-0001]")
	b.fill("[name=q]", "fast")
	b.waitPath("/history?q=fast")
	b.waitText("#selection-count", "1 selected, 1 not on this page")
	b.click("input[value=run-0003]")
	b.audit("history")

	b.press("Delete")
	b.waitText("#question", "1 of them cannot be seen on this page")
	b.click("#question [value=yes]")
	b.waitText("main", "Deleted 2 runs")
	if left := listedRuns(app.get("/history")); !slices.Equal(left, []string{"run-0002"}) || b.count(".history-launch") != 1 {
		t.Errorf("%v are left", left)
	}
	b.press("Undo")
	b.waitText("#toasts", "Restored")
	if rows, address := b.count(".history-launch"), b.waitPath("/history"); rows != 2 || address != "/history?q=fast" {
		t.Errorf("%d rows at %s after undoing", rows, address)
	}
}

func TestHistoryGroupsByExperiment(t *testing.T) {
	app := startApp(t)
	asked := staged.Lookup().Stage()
	asked.Plan.Question = "Does lookup pay?"
	for i := range asked.Runs {
		asked.Runs[i].Identity.Engine.Version, asked.Runs[i].Identity.Pins = "b9222", map[string]string{"patch": "f00dcafe"}
	}
	set := staged.Set(asked)
	lo.Must(app.store.Merge(set.Experiments, set.Runs))
	app.addSteady(steadyRun(1, "control", 50))
	for _, query := range []string{"pay", "patch=f00dcafe", "b9222", "--mode"} {
		if page := app.get("/history?q=" + url.QueryEscape(query)); len(listedRuns(page)) != 12 {
			t.Errorf("a search for %q lists %v", query, listedRuns(page))
		}
	}

	b := app.browse("/history")
	b.resize(1024, 768)
	for _, text := range []string{"Does lookup pay?", "b9222", "28% faster", "16% slower on held-out work", "first 100 tokens"} {
		b.waitText(".history-experiment", text)
	}
	b.click(".history-unfold")
	b.waitText(".history-launch", "wave 6")
	b.click("[data-group]")
	b.waitText("#selection-count", "12 selected")
	b.audit("history-grouped")

	// The kept verdict follows the runs.
	app.post("/history/delete", url.Values{"id": {asked.Runs[0].ID, asked.Runs[1].ID}}).expect(t, 303)
	app.get("/history").expect(t, 200, "No verdict on part of an experiment")
	b.visit("/history/deleted")
	b.audit("history-deleted")
	b.press("Restore 2 runs")
	b.waitText("main", "Nothing to restore")
	app.get("/history").expect(t, 200, "16% slower on held-out work")
}

func TestASortKeepsUnlikeLoadsApart(t *testing.T) {
	app := startApp(t)
	runs := []record.Run{steadyRun(1, "control", 50), steadyRun(2, "control", 60), steadyRun(3, "control", 70)}
	runs[1].Workload.Concurrency = []int{8}
	app.addSteady(runs...)
	page := app.get("/history?sort=decode_tok_s")
	if order := listedRuns(page); order[1] == "run-0002" || strings.Count(page.body, "Ranked together") != 2 {
		t.Errorf("the order is %v", order)
	}
}
