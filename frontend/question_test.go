package frontend

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/recipe"
	"assay/backend/record"
	"assay/internal/testkit"
)

func startAppWithEngine(t *testing.T) *testApp {
	t.Setenv("PATH", filepath.Dir(testkit.Program(t, "llama-server"))+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Setenv("LLAMA_ARG_THREADS", "1")
	app := startApp(t)
	app.plantStarterModel()
	return app
}

func TestAModelIsMeasuredWithOneClick(t *testing.T) {
	b := startAppWithEngine(t).browse("/")
	b.fill("#ask-speed [name=model-typed]", "/no/such.gguf")
	b.click("#ask-speed .primary")
	b.waitText("#ask-speed [role=alert]", "/no/such.gguf")

	b.waitUntil(`(() => {
		const form = document.querySelector("#ask-speed form");
		form["model-typed"].value = "";
		[...form.model.options].find((option) => option.text.endsWith("Assay")).selected = true;
		return form.ctx.selectedOptions[0].value = "64";
	})()`)
	b.click("#ask-speed .primary")
	b.waitPath("/experiments/e-")
	b.waitText("main", "tg128 @ d64")
	for _, text := range []string{"How fast is this model?", "Copy", "Report", "Export"} {
		b.waitText(".page-header", text)
	}
	b.waitFor(`[data-figure="decode-by-depth"] svg`)
	b.audit("measurement")
}

func TestEachQuestionIsSavedAsARecipe(t *testing.T) {
	app := startAppWithEngine(t)
	small, large := testkit.TinyModel(t), testkit.OddModel(t, testkit.SlidingWindow)
	save := func(question string, form url.Values) record.Plan {
		t.Helper()
		app.get("/questions/"+question).expect(t, 200, "Save as a recipe")
		form.Set("save", "1")
		editor := app.post("/questions/"+question, form).expect(t, 303).header.Get("Location")
		return lo.Must(recipe.Load(lo.Must(url.Parse(editor)).Query().Get("path")))
	}

	speed := save("speed", url.Values{"model": {large}, "model-typed": {small}, "ctx": {"65536"}})
	if speed.Arms[0].Engine.Model != small || slices.Max(speed.Workload.Depths) != 31744 ||
		!strings.Contains(speed.Question, "up to 31744 tokens") {
		t.Errorf("a context past the model's gives\n%s", speed.Recipe)
	}
	files := save("quantization", url.Values{"model": {small, large}, "caches": {"f16,q8_0"}, "max-kld": {"0.1"}})
	if len(files.Arms) != 4 || files.Arms[0].Engine.Model != large || files.Fidelity.MaxKLD != 0.1 ||
		files.Fidelity.Reference != files.Arms[0].Name || !strings.Contains(files.Recipe, `"-ctv", "q8_0"`) {
		t.Errorf("two files and two caches give\n%s", files.Recipe)
	}
	if flags := save("flags", url.Values{"model": {small}, "for": {"throughput"}, "ctx": {"max"}}); flags.Workload.Lane != record.Concurrency {
		t.Errorf("tuning for throughput starts from\n%s", flags.Recipe)
	}
	if agent := save("agent", url.Values{"model": {small}, "session": {"agent"}}); agent.Workload.Lane != record.Conversation {
		t.Errorf("an agent's wait is measured by\n%s", agent.Recipe)
	}
	server := testkit.Program(t, "llama-server")
	if pair := save("build", url.Values{"model": {small}, "against-typed": {server}}); len(pair.Arms) != 2 {
		t.Errorf("two builds are compared by\n%s", pair.Recipe)
	}
	app.post("/questions/quantization", url.Values{"model": {small}}).expect(t, 400, "nothing to compare")
	app.get("/questions/none").expect(t, 404)
}

func TestHomeOffersToResumeWhatWasCutShort(t *testing.T) {
	app := startApp(t)
	plan := record.Plan{Name: "Half done", Arms: []record.Arm{{Name: "control"}}}
	lo.Must(app.store.Merge([]record.Experiment{{ID: "e-half", State: record.Interrupted, Plan: plan}}, nil))
	if page := app.get("/").expect(t, 200, "Cut short", "Resume"); strings.Count(page.body, "Half done") != 1 {
		t.Error("it is listed among the answers too")
	}
	app.post("/home/give-up", url.Values{"experiment": {"e-half"}}).expect(t, 303)
	if strings.Contains(app.get("/").expect(t, 200, "Half done").body, "Cut short") {
		t.Error("what was given up is still offered")
	}
}
