package frontend

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/frontend/view"
)

func TestWhatWasDeletedPointsToTrash(t *testing.T) {
	app := startApp(t)
	app.addSteady(steadyRun(1, "control", 50), steadyRun(2, "fast", 80))
	app.post("/history/delete", url.Values{"id": {"run-0002"}}).expect(t, 303)
	navigation := app.request("GET", "/runs/run-0002", nil)
	navigation.Header.Set("Accept", "text/html")
	app.send(navigation).expect(t, 404, "was deleted", "Restore, in Trash, brings", `href="/history/deleted"`)
	app.get("/experiments/steady").expect(t, 200, "1 deleted launch", `href="/history/deleted"`)
}

func TestAFailedExperimentLinksToItsRecipe(t *testing.T) {
	app, path := startApp(t), filepath.Join(t.TempDir(), "mine.toml")
	lo.Must0(os.WriteFile(path, nil, 0o600))
	plan := record.Plan{Name: "Mine", RecipePath: path, Arms: []record.Arm{{Name: "control"}}}
	lo.Must(app.store.Merge([]record.Experiment{{ID: "steady", State: record.Failed, Plan: plan}}, nil))
	app.get("/experiments/steady").expect(t, 200, view.RecipeURL(path))
}

func TestHistorySaysWhatIsImportedAndHowMuchIsRetracted(t *testing.T) {
	app, origin := startApp(t), &record.Origin{Kind: "bundle", File: "theirs.zip"}
	runs := []record.Run{steadyRun(1, "control", 50), steadyRun(2, "control", 50)}
	runs[0].Origin, runs[1].Origin, runs[1].Curation.Retracted = origin, origin, "it was hot"
	runs[0].Identity.Engine.Binary.SHA256 = "abcdef0123456789"
	plan := record.Plan{Name: "Theirs", Waves: 2, Workload: runs[0].Workload, Arms: []record.Arm{{Name: "control"}}}
	lo.Must(app.store.Merge([]record.Experiment{{ID: "steady", State: record.Finished, Plan: plan, Origin: origin}}, runs))
	for _, path := range []string{"/", "/report", "/home/outcome/steady"} {
		app.get(path).expect(t, 200, "imported from theirs.zip")
	}
	app.get("/history").expect(t, 200, "partly retracted")
	if found := listedRuns(app.get("/history?q=abcdef0")); len(found) != 1 {
		t.Errorf("the build that a row shows finds %v", found)
	}
}

func TestFixesAreInThePagesWords(t *testing.T) {
	for terminal, page := range map[string]string{
		"give --ctx 8192 or less":                        `give a "Context" of 8192 or less`,
		"leave that to --ctx and --for":                  `leave that to "Context" and "For"`,
		"'assay resume e-1 --fresh' runs its plan again": "Start afresh, on its page, runs its plan again",
		"the engine's --ctx-size and --mmproj":           "the engine's --ctx-size and --mmproj",
	} {
		if got := view.InPageWords(terminal); got != page {
			t.Errorf("%q reads %q", terminal, got)
		}
	}
}

func TestPagesKeepAndForgetWhatTheUserExpects(t *testing.T) {
	app := startApp(t)
	app.addSteady(steadyRun(1, "control", 50))
	b := app.browse("/history")
	b.click(".history-unfold") // the only experiment begins open
	b.reload()
	b.waitFor(".history-group:not(.open)")

	b.visit(view.SuiteURL(suiteAt(app.dropOnSuites("mine.jsonl", `{"prompt": "As it was"}`).header.Get("HX-Redirect"))))
	b.click(`[title=Edit]`)
	b.fill("#prompt-0 textarea[rows='7']", "Given up")
	b.click("#prompt-0 [data-close]")
	b.waitUntil(`document.querySelector("#prompt-0 textarea[rows='7']").value === "As it was"`)

	evaluate[bool](b, `import("/static/ui.js").then(({toast}) => (toast("It failed.", "bad"), true))`)
	b.waitText(".toast.bad", "It failed.")
	b.click(`[title=Edit]`)
	if shown := b.text("#toasts"); strings.Contains(shown, "It failed.") {
		t.Errorf("an error outlives the next action: %q", shown)
	}
}
