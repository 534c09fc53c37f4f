package frontend

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"

	"assay/backend/analysis/findings"
	"assay/backend/lab/live"
	"assay/backend/record"
)

func TestTheRunPageKeepsForeignTextAsText(t *testing.T) {
	app := startApp(t)
	app.addSteady(steadyRun(1, "control", 50))
	app.get("/runs/run-0001").expect(t, 200, "50.0", "&lt;script&gt;a log line", "This run has no telemetry.", "up to the chunk that holds token 100")
	app.get("/runs/run-0001/requests/0").expect(t, 200, "Write &lt;i&gt;something", "&lt;b&gt;not markup", `data-limit="decode-only"`)
	app.get("/runs/run-0001/requests/1").expect(t, 404)
	app.get("/runs/none").expect(t, 404)
	if got := app.get("/runs/run-00").expect(t, 303).header.Get("Location"); got != "/runs/run-0001" {
		t.Errorf("a prefix leads to %s", got)
	}
}

func TestCurationNeedsAReasonAndLosesNothingOnBadInput(t *testing.T) {
	app := startApp(t)
	app.addSteady(steadyRun(1, "control", 50))
	app.post("/runs/run-0001/note", url.Values{"note": {"two\r\nlines "}, "tags": {"b70, , fa on,b70"}}).expect(t, 303)
	app.post("/runs/run-0001/note", url.Values{"note": {strings.Repeat("x", 20_000+1)}}).expect(t, 400)
	app.post("/runs/run-0001/note", nil).expect(t, 400)
	app.post("/runs/run-0001/standing/retracted", url.Values{"reason": {" "}}).expect(t, 400, "reason is empty")
	app.post("/runs/run-0001/standing/retracted", url.Values{"reason": {"wrong driver"}}).expect(t, 303)
	app.post("/runs/run-0001/standing/negative", url.Values{"reason": {"no gain"}}).expect(t, 303)
	app.post("/runs/run-0001/standing/negative", url.Values{"undo": {"1"}}).expect(t, 303)

	run, err := app.store.Run("run-0001")
	want := record.Curation{Note: "two\nlines", Tags: []string{"b70", "fa on"}, Retracted: "wrong driver"}
	if diff := cmp.Diff(want, run.Curation); diff != "" || err != nil {
		t.Errorf("error %v, curation:\n%s", err, diff)
	}
	app.get("/history?status=retracted&by=launch").expect(t, 200, `<tr class="retracted">`, "wrong driver")
	app.get("/history?status=closed").expect(t, 200, "No run matches")
	app.post("/runs/run-0001/standing/negative", url.Values{"reason": {"no gain"}, "shown-note": {"two\r\nlines"}, "note": {"typed beside it"}}).expect(t, 303)
	app.get("/history?status=closed").expect(t, 200, "no gain · typed beside it")
}

func TestAPageLeavesWhatWasSavedAfterItWasOpened(t *testing.T) {
	app := startApp(t)
	app.addSteady(steadyRun(1, "control", 50))
	change := func(do func(*record.Curation)) { lo.Must0(app.store.Curate([]string{"run-0001"}, do)) }
	expect := func(want record.Curation) {
		t.Helper()
		if diff := cmp.Diff(want, lo.Must(app.store.Run("run-0001")).Curation); diff != "" {
			t.Error(diff)
		}
	}
	change(func(c *record.Curation) { c.Note, c.Tags = "first\nnote", []string{"old", "stale"} })
	b := app.browse("/runs/run-0001")
	change(func(c *record.Curation) { c.Note, c.Tags = "later", append(c.Tags, "new") })
	b.fill("#retracted input", "wrong driver")
	b.press("Retract")
	b.waitText("#retracted", "Take back")
	expect(record.Curation{Note: "later", Tags: []string{"old", "stale", "new"}, Retracted: "wrong driver"})

	change(func(c *record.Curation) { c.Note, c.Tags = "theirs", append(c.Tags, "newer") })
	b.fill("#note textarea", "mine")
	b.fill("#note [name=tags]", "old, new, typed")
	b.press("Take back")
	b.waitFor("#retracted input")
	expect(record.Curation{Note: "theirs\n\nmine", Tags: []string{"old", "new", "newer", "typed"}})
}

func timelineEvents(run record.Run) (live.RunUpdate, bool) {
	timeline := newTimeline()
	findings.SummarizeEvents(run, timeline.survey(run.Events()))
	return timeline.thin(run.Events())
}

func TestTheTimelineOfALongRunIsBoundedAndKeepsItsEnds(t *testing.T) {
	run := steadyRun(1, "control", 50)
	if _, thinned := timelineEvents(run); thinned {
		t.Error("a short run was thinned")
	}
	run.Requests = lo.Times(10_000, func(seq int) record.Request { request := run.Requests[0]; request.Seq = seq; return request })
	run.Telemetry = lo.Times(50_000, func(i int) record.Sample { return record.Sample{At: time.Duration(i), Device: "cpu"} })
	events, thinned := timelineEvents(run)
	last := lo.LastOrEmpty(events.Requests)
	points := lo.SumBy(events.Requests, func(curve live.RequestUpdate) int { return len(curve.AtMs) })
	if !thinned || points > timelinePoints || len(events.Samples) > timelineSamples || last.Seq != 9999 || lo.LastOrEmpty(last.Tokens) != 120 {
		t.Errorf("thinned %v, %d points, %d samples, last request %+v", thinned, points, len(events.Samples), last)
	}
}

func TestTheRunPageSharesOneCursorAndZooms(t *testing.T) {
	app := startApp(t)
	run := steadyRun(1, "control", 50)
	run.Telemetry = lo.Times(25, func(i int) record.Sample {
		return record.Sample{At: time.Duration(i) * 100 * time.Millisecond, Device: "0000:03:00.0", Reading: record.Reading{PowerW: new(123.0)}}
	})
	app.addSteady(run)
	b := app.browse("/live")
	// The window reports this language under LANG=C.UTF-8.
	_, err := chromedp.Call(b.ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{
		Source: `Object.defineProperty(Navigator.prototype, "language", {value: "C"})`,
	})
	b.must(err)
	b.visit("/runs/run-0001")
	b.click("#timeline .u-over")
	b.waitText(".plot-readout", "prose-1: 5") // about 59 tokens, halfway
	b.waitText(".plot-readout", "0000:03:00.0: 123")
	b.waitText("#timeline", "No sensor for: busy")

	b.drag("#timeline .u-over", 200)
	b.press("Show the whole run")
	b.waitUntil(`document.querySelector("#whole-run").disabled`)

	b.allowError("status of 400")
	b.allowError("Error Code 400")
	b.fill("#retracted [name=reason]", " ")
	b.press("Retract")
	b.waitText(".toast.bad", "the reason is empty")
	b.click(".toast button")
	b.fill("#retracted [name=reason]", "wrong driver")
	b.press("Retract")
	b.waitText(".notice", "Retracted: wrong driver")
	b.audit("run")
}
