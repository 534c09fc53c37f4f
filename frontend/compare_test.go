package frontend

import (
	"encoding/xml"
	"fmt"
	"image/png"
	"net/url"
	"os"
	"strings"
	"testing"

	"assay/backend/record"
	"assay/internal/testkit/staged"
)

// stage puts a staged experiment into history.
func (a *testApp) stage(script staged.Script) staged.Experiment {
	a.t.Helper()
	return a.keep(script.Stage())
}

func (a *testApp) keep(experiment staged.Experiment) staged.Experiment {
	a.t.Helper()
	if _, err := a.store.Merge([]record.Experiment{experiment.Experiment}, experiment.Runs); err != nil {
		a.t.Fatal(err)
	}
	return experiment
}

func (r reply) without(t *testing.T, texts ...string) reply {
	t.Helper()
	for _, text := range texts {
		if strings.Contains(r.body, text) {
			t.Errorf("the reply holds %q", text)
		}
	}
	return r
}

func TestJourneyCompareHeldOutWorkloads(t *testing.T) {
	app := startApp(t)
	experiment := app.stage(staged.Lookup())
	b := app.browse("/experiments/" + experiment.ID)

	const explanation = `tr:has(a[href*="workload=explanation"][href*=decode_tok_s])`
	b.waitText(".headline-sentence", "Drop lookup: it writes 16% slower on held-out work")
	b.waitText(`tr:has(a[href*="workload=summarization"][href*=decode_tok_s])`, "+63.")
	b.waitText(explanation+" .bad", "-16.")
	b.waitText(".limit-line", "first 100 tokens · greedy · 1 chat · cold · CPU")
	b.waitText(".stat .bad", "drop")
	if dots := b.count(explanation + " .bars circle"); dots != 12 {
		t.Errorf("%d dots for 12 launches", dots)
	}
	b.resize(1024, 768)
	b.audit("comparison")

	b.click("details:has([data-figure=comparison]) > summary")
	b.press("SVG")
	saved, err := os.ReadFile(b.downloaded("*.svg"))
	if err != nil || xml.Unmarshal(saved, new(struct{})) != nil || !strings.Contains(string(saved), "not end-to-end throughput") || strings.Contains(string(saved), "display=") {
		t.Errorf("the saved SVG is not a file that shows its limits (%v):\n%s", err, saved)
	}
	b.press("PNG")
	picture, err := os.Open(b.downloaded("*.png"))
	if err != nil {
		t.Fatal(err)
	}
	defer picture.Close()
	if size, err := png.DecodeConfig(picture); err != nil || size.Width < 1800 {
		t.Errorf("the saved PNG: %+v, %v", size, err)
	}

	b.click(explanation + " a")
	b.waitText("#outputs .notice", "The outputs part after 52 characters")
	b.waitText(".outputs-side:last-child .outputs-mark", "And then <b>more</b>.")
	b.audit("outputs")
	b.fill("#launch-right", experiment.Runs[2].ID)
	b.waitText("#outputs .notice", "the same text")

	b.press("Back to the comparison")
	b.click(`details:has(a[href*=ttft_ms]) > summary`)
	b.waitText(`tr:has(a[href*="workload=explanation"][href*=ttft_ms])`, "equivalent")
}

func TestASweepShowsItsMapAndOffersToConfirmItsLeader(t *testing.T) {
	script := staged.Script{Name: "Sweep", Waves: 3, Noise: 0.004, Arms: []staged.Arm{{Name: "control", Rates: [3]float64{50, 50, 50}}}}
	for i := range 6 {
		batch, flash, rate := fmt.Sprint(256<<(i/2)), []string{"off", "on"}[i%2], 45+2.5*float64(i)
		script.Arms = append(script.Arms, staged.Arm{Name: "-ub " + batch + ", -fa " + flash, Rates: [3]float64{rate, rate, rate}, Swept: map[string]string{"-ub": batch, "-fa": flash}})
	}
	experiment := script.Stage()
	experiment.Plan.SkipHeldOut = true
	app := startApp(t)
	b := app.browse("/experiments/" + app.keep(experiment).ID)
	b.waitFor(`[data-figure=sweep] svg.chart`)
	b.waitText(".settle", "Confirm -ub 1024, -fa on")
	b.resize(1024, 768)
	b.audit("sweep")

	b.fill("[name=settle]", "many")
	b.waitText("#settle-start", "Give the difference in percent")
	b.waitText("main", "-ub 256, -fa off against control")
}

func TestNoVerdictBeforeTheLastWave(t *testing.T) {
	experiment := staged.Lookup().Stage()
	experiment.State, experiment.Runs = record.Interrupted, experiment.Runs[:10]
	app := startApp(t)
	app.get("/experiments/"+app.keep(experiment).ID).
		expect(t, 200, "No verdict before the last wave", "5 of 6 waves", "Resume", "summarization").
		without(t, ">Verdict<", "faster on", "fresh wave")
	app.get("/compare?a="+experiment.ID+":plain&b="+experiment.ID+":lookup").expect(t, 200, "No verdict").without(t, ">Verdict<")
}

func TestThePageOfARunningExperimentRenewsItselfAtTheEnd(t *testing.T) {
	app := startApp(t)
	claim, err := app.store.Create(staged.Lookup().Stage().Plan)
	if err != nil {
		t.Fatal(err)
	}
	page := "/experiments/" + claim.Experiment.ID
	app.get(page).expect(t, 200, "is queued", page+"/ended")
	before := app.get(page+"/ended").expect(t, 204).header.Get("HX-Refresh")
	if err := claim.End(record.Failed, "the model is gone"); err != nil {
		t.Fatal(err)
	}
	if after := app.get(page + "/ended").header.Get("HX-Refresh"); before != "" || after != "true" {
		t.Errorf("refresh %q while queued, %q at the end", before, after)
	}
	app.get(page).expect(t, 200, "the model is gone").without(t, "/ended")
}

func TestRunsFromHistoryAreComparedUnpaired(t *testing.T) {
	app := startApp(t)
	before := app.stage(staged.Script{Name: "Before", Waves: 3, Noise: 0.004, Arms: staged.Lookup().Arms[:1]})
	after := app.stage(staged.Script{Name: "After", Waves: 3, Noise: 0.004, Arms: staged.Lookup().Arms[1:],
		Change: func(run *record.Run) { run.Identity.Model.Quantization = "Q4_0" }})
	page := app.get("/compare?a="+before.ID+"&b="+after.Runs[0].ID+","+after.Runs[1].ID).expect(t, 200, "were not interleaved", ">worse<", "Swap sides")
	if callout := strings.Index(page.body, "Not the same quantization"); callout < 0 || callout > strings.Index(page.body, "headline-sentence") {
		t.Error("the other quantization is not called out above the number")
	}
	app.get("/compare/outputs?a="+before.ID+"&b="+after.ID+"&scope=held-out").expect(t, 200, "explanation-1", "The outputs part").without(t, "prose-1")

	soak := app.stage(staged.Script{Name: "Soak", Lane: record.Soak, Waves: 2, Arms: staged.Lookup().Arms[:1]})
	app.get("/compare?a="+before.ID+"&b="+soak.ID).expect(t, 200, "No verdict across lanes").without(t, ">Verdict<")
	app.get("/experiments/"+soak.ID).expect(t, 200, "0 faults", "Drift", "Decode rate through the soak")
	app.get("/experiments/"+before.ID).expect(t, 200, "over 3 launches", "all held-out").without(t, ">Verdict<")
}

func TestOtherLanesAreShownByLevel(t *testing.T) {
	script := staged.Lookup()
	script.Waves, script.Lane, script.Levels = 2, record.Concurrency, []record.Level{{Concurrency: 1}, {Concurrency: 8}}
	app := startApp(t)
	page := "/experiments/" + app.stage(script).ID
	app.get(page).expect(t, 200, "By load", "8 at once", "Aggregate rate against concurrency", "lookup p99")
	app.get(page+"/outputs?scope=development&level=8+at+once").expect(t, 200, "prose-1 at 8 at once").without(t, "at 1 at once")
}

func TestImportedRunsKeepTheirOwnFigures(t *testing.T) {
	script := staged.Lookup()
	script.Waves, script.Change = 1, func(run *record.Run) {
		run.Requests, run.Imported = nil, &record.Imported{Tool: "llama-bench", Test: "tg128",
			Figures: []record.Figure{{Name: "generation", Unit: "tok/s", Value: new(47.25), Definition: "Without sampling."}}}
	}
	experiment := script.Stage()
	experiment.Origin = &record.Origin{Kind: "llama-bench", File: "old.csv"}
	app := startApp(t)
	page := "/experiments/" + app.keep(experiment).ID
	app.get(page).expect(t, 200, "Imported from old.csv", "47.2", "Without sampling.", `data-limit="imported"`).without(t, ">Verdict<", "Open as recipe")
	app.post(page+"/settle", url.Values{"control": {"plain"}, "arm": {"lookup"}, "waves": {"6"}}).expect(t, 400, "shows the commands first")
}

func TestOneClickStartsAFreshExperimentOfTheSizeOffered(t *testing.T) {
	script := staged.Script{Name: "Close", Waves: 3, Noise: 0.03, Arms: []staged.Arm{
		{Name: "a", Rates: [3]float64{50, 50, 50}}, {Name: "b", Rates: [3]float64{50.5, 50.5, 50.5}}}}
	experiment := script.Stage()
	for i := range experiment.Plan.Arms {
		// A program that exits at once: the experiment is queued, and each launch fails.
		experiment.Plan.Arms[i].Engine = record.EngineSpec{Kind: record.OpenAI, Model: "m", Command: []string{"false"}, Args: []string{"{port}"}}
	}
	app := startApp(t)
	page := "/experiments/" + app.keep(experiment).ID
	waves := func(pct string) (n int) {
		_, after, _ := strings.Cut(app.get(page+"?settle="+pct).expect(t, 200, "Settle it for b").body, `name="waves" value="`)
		if _, err := fmt.Sscan(strings.Split(after, `"`)[0], &n); err != nil {
			t.Fatal(err)
		}
		return n
	}
	if small, large := waves("2"), waves("10"); small <= large {
		t.Errorf("%d waves for 2%%, %d for 10%%", small, large)
	}
	app.post(page+"/settle", url.Values{"control": {"a"}, "arm": {"b"}, "waves": {"0"}}).expect(t, 400, "not a number of waves")
	app.post(page+"/settle", url.Values{"control": {"a"}, "arm": {"c"}, "waves": {"9"}}).expect(t, 400, "not two arms")
	next := app.post(page+"/settle", url.Values{"control": {"a"}, "arm": {"b"}, "waves": {"9"}}).expect(t, 303).header.Get("Location")
	fresh, err := app.store.Experiment(strings.TrimPrefix(next, "/live?experiment="))
	if err != nil || fresh.ID == experiment.ID || fresh.Plan.Waves != 9 || !strings.Contains(fresh.Plan.Recipe, "waves = 9") {
		t.Errorf("the fresh experiment is %+v (%v)", fresh, err)
	}
}

func TestComparingWhatIsNotThere(t *testing.T) {
	app := startApp(t)
	experiment := app.stage(staged.Lookup())
	app.get("/compare").expect(t, 200, "Choose two sides")
	app.get("/experiments/e-000000000000").expect(t, 404)
	app.get("/experiments/"+experiment.Runs[0].ID).expect(t, 404, "not a whole experiment")
	app.get("/compare?a="+experiment.ID+"&b="+experiment.ID).expect(t, 400, "both sides")
	app.get("/experiments/"+experiment.ID+"/outputs?workload=none").expect(t, 404, "no request")
	app.get("/experiments/"+experiment.ID+"?metric=none&show=none").expect(t, 200, "+63.")
}
