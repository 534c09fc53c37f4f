package frontend

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/backend/service/measuring"
	"assay/backend/store"
	"assay/backend/tune"
	"assay/frontend/view"
	"assay/internal/testkit"
	"assay/internal/testkit/staged"
)

// saveSweep writes a recipe whose engine is the scripted server, with a sweep over its pace.
func (a *testApp) saveSweep(args string) string {
	a.t.Helper()
	if err := os.MkdirAll(a.home.Recipes(), 0o700); err != nil {
		a.t.Fatal(err)
	}
	path := filepath.Join(a.home.Recipes(), "pace.toml")
	for name, text := range map[string]string{
		filepath.Join(a.home.Recipes(), "two.jsonl"): `{"workload": "prose", "prompt": "Tell a story."}` + "\n" + `{"workload": "plan", "held_out": true, "prompt": "Plan a trip."}`,
		path: fmt.Sprintf(`name = "Pace"
[engine]
kind = "openai"
model = "scripted"
command = %q
args = ["--port", "{port}", "--tokens", "12", "--interval", "8ms", %s]
[workload]
suite = "two.jsonl"
[gates]
canary_repeats = 0
[experiment]
waves = 4
[sweep]
args = { "--interval" = ["2ms", "12ms"] }
`, testkit.Build(a.t, "./internal/testkit/scripted/cmd", "scripted", ""), args),
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			a.t.Fatal(err)
		}
	}
	return path
}

func TestATuningRunsFromTheWindowToItsOutcome(t *testing.T) {
	app := startApp(t)
	app.saveSweep("")
	b := app.browse("/tune")
	b.waitText("fieldset", "pace.toml · 2 candidates")
	b.fill("[name=budget]", "20 min")
	b.audit("tune")
	b.press("Start tuning")
	id := strings.TrimPrefix(b.waitPath("/tune/t-"), "/tune/")
	b.waitFor(".headline-sentence")

	// Whether a busy machine lets the gain be confirmed is not for this test to say.
	report, err := tune.Load(app.store, id)
	if err != nil || report.State != record.Finished || report.Gain == nil || report.BudgetS != 1200 {
		t.Fatalf("%+v, %v", report, err)
	}
	if shown := b.text(".headline-sentence"); shown != report.Sentence || b.count("#tuned-command") == 1 != report.Confirmed {
		t.Errorf("the page says %q of %+v", shown, report)
	}
	b.audit("tuning")
	app.get("/history").expect(t, 200, "/tune/"+id, "a tuning in").without(t, "(tuning: pilot)")
	app.post("/tune/"+id+"/note", url.Values{"note": {"<fans> at full"}}).expect(t, 303)
	app.get("/tune/"+id).expect(t, 200, "Note: &lt;fans&gt; at full")
	app.get("/report/short?id="+id).expect(t, 200, report.Gain.Experiment)
	if listed := strings.Contains(app.get("/models").body, "/tune/"+id); listed != report.Confirmed {
		t.Errorf("Models lists it: %v", listed)
	}
	app.get("/experiments/"+report.Stages[1].Experiment).expect(t, 200, "search stage of a tuning").without(t, "fresh wave")
}

func TestATuningCanBeStopped(t *testing.T) {
	app := startApp(t)
	page := app.post("/tune", url.Values{"recipe": {app.saveSweep(`"--load", "1h"`)}, "budget": {"2h"}}).expect(t, 303).header.Get("Location")
	b := app.browse(page)
	b.waitText("#tuning", "0 of 1 launch done")
	b.audit("tuning-under-way")
	b.press("Stop")
	b.click("#question [value=yes]")
	b.waitText(".headline-sentence", "cancelled, and confirmed nothing")
	app.post(page+"/cancel", nil).expect(t, 400, "not running here")
}

func TestOnlyAConfirmedTuningGivesACommandLine(t *testing.T) {
	outcome := staged.Lookup().Stage().Results().Experiments[0]
	report := tune.Report{State: record.Finished, Winner: "lookup", Confirmed: true, Command: "llama-server -m '<a>.gguf'",
		Gain:   outcome.Find("lookup", analysis.Decode, analysis.Development),
		Guards: []tune.GuardResult{{Name: "short decode", Passed: true, Reason: "It changed by +0.1%."}}}
	render := func() reply {
		var page strings.Builder
		if err := view.TuningPage(measuring.Tuning{Report: report}, findings.Results{}).Render(t.Context(), &page); err != nil {
			t.Fatal(err)
		}
		return reply{body: page.String()}
	}
	render().expect(t, 0, ">confirmed<", "+27.", "over 6 fresh waves", "The suite holds none out.", "&lt;a&gt;.gguf", "short decode")
	report.Confirmed, report.Command = false, ""
	render().expect(t, 0, "nothing confirmed").without(t, "tuned-command")
}

func TestATuningThatCannotStartSaysWhy(t *testing.T) {
	app, desktop := startWindowApp(t)
	alone := filepath.Join(t.TempDir(), "alone.toml")
	if err := os.WriteFile(alone, []byte("name = 'Alone'\n[engine]\nkind = 'llama.cpp'\nmodel = 'm.gguf'"), 0o600); err != nil {
		t.Fatal(err)
	}
	for want, form := range map[string]url.Values{
		"no recipe is chosen":     {"budget": {"30m"}},
		"is not a length of time": {"path": {alone}, "budget": {"a while"}},
		"nothing to tune":         {"path": {alone}, "budget": {"30m"}},
		"missing.toml":            {"recipe": {alone + "missing.toml"}, "budget": {"30m"}},
	} {
		app.post("/tune", form).expect(t, 200, `role="alert"`, want, `value="`+form.Get("budget")+`"`)
	}
	desktop.chosen = alone
	app.post("/tune/browse", nil).expect(t, 200, `name="path" value="`+alone)
	app.get("/tune?recipe="+url.QueryEscape(alone)).expect(t, 200, `name="path" value="`+alone)
	app.get("/tune/t-none").expect(t, 404)
	if app.lab.Busy() {
		t.Error("something was started")
	}
}

func TestAModelsPlanComesBeforeItsTuning(t *testing.T) {
	app := startApp(t)
	form := url.Values{
		"model": {testkit.TinyModel(t)}, "ctx": {"2048"}, "for": {"chat"}, "within": {"5m"}, "command": {testkit.Program(t, "llama-server")},
	}
	app.get("/tune").expect(t, 200, "Show the plan").without(t, "Tune the model")
	app.post("/tune/plan", form).expect(t, 200, "ngram-mod", "Tune the model")
	form.Set("ctx", "<many>")
	app.post("/tune/model", form).expect(t, 200, `role="alert"`, "is not a number of tokens").without(t, "<many>")
	if app.lab.Busy() {
		t.Error("something was started")
	}
}

func TestATuningsChoiceIsServedAndSaved(t *testing.T) {
	app := startApp(t)
	source := "name = 'Tuned'\n[engine]\nkind = 'llama.cpp'\nmodel = 'm.gguf'\nargs = ['-ub', '1024']\n"
	stored, _ := json.Marshal(tune.Report{
		ID: "t-done", Name: "m", State: record.Finished, Recipe: source, Serve: &tune.Serve{Command: "llama-server -m '<a>.gguf'"},
		Effects: []tune.Effect{{Setting: "threads", Value: "-t 8", GainPct: 12, LowPct: 9, HighPct: 15}},
	})
	if err := app.store.SaveTuning(store.Tuning{ID: "t-done", State: record.Finished, Report: stored}); err != nil {
		t.Fatal(err)
	}
	app.get("/tune/t-done").expect(t, 200, "&lt;a&gt;.gguf", "Which settings mattered", "-t 8", "Save as a recipe")
	app.post("/tune/t-done/save", nil).expect(t, 303)
	if saved, err := os.ReadFile(filepath.Join(app.home.Recipes(), "m-tuned.toml")); string(saved) != source {
		t.Errorf("saved %q, %v", saved, err)
	}
}
