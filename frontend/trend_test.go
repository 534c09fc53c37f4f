package frontend

import (
	"fmt"
	"net/url"
	"testing"
	"time"

	"assay/backend/record"
	"assay/internal/testkit/staged"
)

func TestTheTrendPageSaysWhatChangedAtEachStep(t *testing.T) {
	app := startApp(t)
	app.get("/trend").expect(t, 200, "Nothing to follow yet")
	var runs []string
	for day, rate := range []float64{50, 50.1, 55, 44} {
		script := staged.Script{Name: fmt.Sprint("day ", day), Waves: 4, Noise: 0.01, Change: func(run *record.Run) {
			run.Name, run.Started = "Nightly <b>", run.Started.Add(time.Duration(day)*24*time.Hour)
			run.Identity.Engine.Version, run.Identity.Host.Kernel = fmt.Sprint("b", 9000+max(day, 1)), fmt.Sprint("6.", min(day, 1))
		}}
		script.Arms = []staged.Arm{{Name: "control", Rates: [3]float64{rate, rate, rate}}}
		runs = append(runs, app.stage(script).Runs[0].ID)
	}
	b := app.browse("/trend")
	b.resize(1024, 800)
	b.waitText("main", "worse")
	b.audit("trends")
	b.click("main tbody a")
	b.waitText("section.part", "engine version: b9002 → b9003")
	b.waitText("main", "Drop build b9003: it writes 20% slower")
	b.waitText("main", "kernel: 6.0 → 6.1")
	b.audit("trend")
	app.get("/trend?name=other").expect(t, 404)
	app.post("/trend/pair", url.Values{"before": {runs[2]}, "after": {runs[3]}}).expect(t, 400, "cannot be launched again")
}

func TestAFailedLaunchSaysWhyWhereverTheUserLands(t *testing.T) {
	app := startApp(t)
	script := staged.Lookup()
	script.Change = func(run *record.Run) {
		if !run.Control {
			run.State, run.Requests = record.Failed, nil
			run.Error = "the engine exited before it was ready (exit status 1)\nThe end of its log:\nerror: invalid argument: --flsh"
		}
	}
	failed := app.stage(script)
	b := app.browse("/")
	b.resize(1024, 800)
	for name, path := range map[string]string{
		"home": "/", "history": "/history", "result": "/experiments/" + failed.ID, "run": "/runs/" + failed.Runs[1].ID,
	} {
		b.visit(path)
		b.waitText("main", "error: invalid argument: --flsh")
		b.waitText("main", "Fix: Correct or remove that flag")
		b.audit("failed-" + name)
	}
}
