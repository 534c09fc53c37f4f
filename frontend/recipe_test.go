package frontend

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"assay/backend/engine"
	"assay/backend/recipe"
	"assay/backend/recipe/edit"
	"assay/backend/recipe/suite"
	"assay/backend/record"
	"assay/backend/service/authoring"
	"assay/backend/store"
	"assay/frontend/view"
	"assay/internal/flags"
	"assay/internal/home"
	"assay/internal/testkit"
)

const recipeSample = "# mine\nname = \"Sample\"\n\n[engine]\nkind = \"openai\"\nmodel = \"m\" # served\nurl = \"http://127.0.0.1:9\"\n"

func writeRecipeFile(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func readRecipeFile(t *testing.T, path string) string {
	t.Helper()
	raw, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(raw)
}

func (a *testApp) editRecipe(action string, state recipeState) reply {
	a.t.Helper()
	body, err := json.Marshal(state)
	if err != nil {
		a.t.Fatal(err)
	}
	return a.send(a.request(http.MethodPost, "/recipes/editor/"+action, bytes.NewReader(body)))
}

// waitSource waits until the editor is at rest with the text in its source.
func (b *tab) waitSource(text string) {
	b.t.Helper()
	b.waitUntil(fmt.Sprintf(`document.querySelector("#source").value.includes(%s) && document.querySelector("#editor").ariaBusy !== "true"`, jsString(text)))
}

func TestBuildARecipeByClickingAndRunIt(t *testing.T) {
	t.Setenv("PATH", filepath.Dir(testkit.Program(t, "llama-server"))+string(os.PathListSeparator)+os.Getenv("PATH"))
	tiny := testkit.TinyModel(t)
	app := startApp(t)
	b := app.browse("/recipes")
	b.audit("recipes")
	b.press("New recipe")
	b.waitText("#f-engine-model-problems", "This is needed")
	b.fill("#f-name", "Batch size")

	b.press("Folders")
	b.fill("#folder", filepath.Dir(tiny))
	b.press("Add")
	b.waitText("#folder-list", "Remove")
	b.press("Done")
	b.click("#f-engine-model")
	b.keys(filepath.Base(filepath.Dir(tiny)))
	b.waitText(".choice", "fits")
	b.click("#choice-0")
	b.waitText("#model-facts", "llama")

	b.click("#add-engine-args")
	b.keys("ubatch")
	b.waitText("#choice-0", "physical maximum batch size")
	b.audit("recipe-flags")
	b.keys(kb.ArrowDown + kb.Enter)
	b.waitUntil(`document.activeElement.dataset.name === "-ub"`)
	b.keys("64")
	b.waitSource(`args = ["-ub", "64"]`)
	b.click("#add-engine-args")
	b.keys("-t 1 -c 2048 --treads 1" + kb.Enter)
	b.waitText("#engine-flags", "Did you mean --threads?")
	b.click(`[aria-label="Remove --treads"]`)

	b.fill("#f-workload-max_tokens", "many")
	b.waitText("#f-workload-max_tokens-problems", "must be a number")
	b.waitFor(".bad-line")
	b.fill("#f-workload-max_tokens", "8")
	b.press("Sampling")
	b.fill("#f-workload-requests_per_level", "2")
	b.fill("#f-experiment-waves", "1")
	b.fill("#f-gates-canary_repeats", "0")

	b.press("Add an arm")
	b.waitUntil(`document.activeElement.id === "f-arms-1-name"`)
	b.keys("wider")
	b.waitSource(`name = "wider"`)
	b.fill("#override-arms-1", "flag:-ub")
	b.fill("#flag-arms-1-0--ub", "128")
	b.waitText("#differences-1", "-ub 64 → 128")
	b.waitText("#command-1", "-ub 128")
	b.resize(1024, 768)
	b.audit("recipe-narrow")

	b.press("Save and run")
	b.waitUntil(`!location.pathname.startsWith("/recipes")`)
	experiments, err := app.store.Experiments(1, 0)
	b.must(err)
	b.must(app.lab.Wait(t.Context(), experiments[0].ID))
	page, err := app.store.History(store.Query{})
	b.must(err)
	if len(page.Runs) != 2 || page.Runs[0].Error != nil || page.Runs[1].Error != nil {
		t.Fatalf("got the runs %+v", page.Runs)
	}
	saved, err := recipe.Load(filepath.Join(app.home.Recipes(), "batch-size.toml"))
	b.must(err)
	if got := strings.Join(saved.Arms[1].Engine.Args, " "); got != "-ub 128 -t 1 -c 2048" {
		t.Errorf("the saved arm has the flags %q", got)
	}
	app.get("/recipes/from/"+page.Runs[0].ID).expect(t, 200, "Batch size", "wider", "not saved yet")
}

func TestEditorFollowsTheSourceAndTheFile(t *testing.T) {
	path := writeRecipeFile(t, filepath.Join(t.TempDir(), "r.toml"), recipeSample)
	b := startApp(t).browse(view.RecipeURL(path))
	waitField := func(id, value string) {
		b.waitUntil(fmt.Sprintf(`document.getElementById(%s).value === %s`, jsString(id), jsString(value)))
	}
	b.waitText("#save-state", "saved")

	writeRecipeFile(t, path, strings.Replace(recipeSample, "Sample", "Pulled", 1))
	waitField("f-name", "Pulled")

	b.fill("#source", recipeSample+"oops")
	b.waitFor("#recipe-form[inert]")
	b.waitText("#plan", "Line 8")
	b.fill("#source", strings.Replace(recipeSample, "Sample", "Typed", 1))
	waitField("f-name", "Typed")
	b.fill("#f-engine-model", "other")
	b.waitSource(`model = "other" # served`)
	b.click("#undo")
	waitField("f-engine-model", "m")

	theirs := strings.Replace(recipeSample, "Sample", "Theirs", 1)
	writeRecipeFile(t, path, theirs)
	b.waitText("#conflict", "changed outside Assay")
	b.reload()
	waitField("f-name", "Typed")
	b.audit("recipe-conflict")
	if readRecipeFile(t, path) != theirs {
		t.Error("the outside change was overwritten")
	}
	b.press("Save mine over it")
	b.waitUntil(`document.querySelector("#save-state").innerText === "saved"`)
	if got := readRecipeFile(t, path); !strings.HasPrefix(got, "# mine\nname = \"Typed\"") {
		t.Errorf("saved %q", got)
	}
}

func TestSavingRefusesAFileThatChanged(t *testing.T) {
	app := startApp(t)
	path := writeRecipeFile(t, filepath.Join(t.TempDir(), "r.toml"), recipeSample)
	draft, err := edit.Files{Home: app.home}.Open(path, "")
	if err != nil {
		t.Fatal(err)
	}
	draft.Source += "# unsaved\n"
	writeRecipeFile(t, path, "# theirs")
	for _, action := range []string{"save", "run"} {
		app.editRecipe(action, recipeState{Editing: authoring.Editing{Draft: draft, Touched: true}}).expect(t, 400, "changed outside Assay")
	}
	if got := readRecipeFile(t, path); got != "# theirs" {
		t.Errorf("the file now holds %q", got)
	}
	app.get("/recipes").expect(t, 200, "Sample", "unsaved changes")
}

func TestOpeningARecipeRunsNothingUntilApproved(t *testing.T) {
	app, dir := startApp(t), t.TempDir()
	mark := filepath.Join(dir, "ran")
	writeRecipeFile(t, filepath.Join(dir, "engine"), "#!/bin/sh\ntouch "+mark+"\necho '--speed N    how fast'\n")
	source := "name = 'n'\n[engine]\nkind = 'llama.cpp'\nmodel = 'm.gguf'\ncommand = './engine'\n"
	state := recipeState{Editing: authoring.Editing{Draft: edit.Draft{Path: writeRecipeFile(t, filepath.Join(dir, "r.toml"), source), Source: source}}, Change: edit.Change{Table: "engine"}}
	choices := func() reply {
		body, _ := json.Marshal(state)
		return app.send(app.request(http.MethodPost, "/recipes/choices/flags", bytes.NewReader(body)))
	}
	app.get(view.RecipeURL(state.Path)).expect(t, 200, "Ask it")
	choices().expect(t, 200, `"choices":[]`)
	if _, err := os.Stat(mark); err == nil {
		t.Fatal("the recipe's program was run")
	}
	app.editRecipe("approve", state).expect(t, 200)
	choices().expect(t, 200, "--speed", "how fast")
}

func TestTemplatesAndPastedCommandsOpen(t *testing.T) {
	app := startApp(t)
	for _, template := range recipe.Templates() {
		app.get("/recipes/new?template="+template.ID).expect(t, 200, "Launches")
	}
	app.get("/recipes/new?template=none").expect(t, 404)
	app.post("/recipes/paste", url.Values{"command": {"ls -l"}}).expect(t, 200, "neither llama-server nor vLLM")
	pasted := app.post("/recipes/paste", url.Values{"command": {"A=1 llama-server -m /m/big.gguf -ngl 99"}}).expect(t, 303)
	app.get(pasted.header.Get("Location")).expect(t, 200, "big on llama.cpp", "Remove -ngl", "Remove A")
}

func TestLlamaServerKnowsTheTemplatesFlags(t *testing.T) {
	spec := record.EngineSpec{Kind: record.LlamaCpp, Command: []string{testkit.Program(t, "llama-server")}}
	listed, err := engine.Flags(t.Context(), spec, home.Dir(t.TempDir()))
	if err != nil {
		t.Fatal(err)
	}
	for _, template := range append(recipe.Templates(), recipe.Template{ID: "starter", Source: recipe.Starter("m.gguf")}) {
		plan, err := recipe.Parse(template.Source, "")
		if err != nil {
			t.Fatal(err)
		}
		for _, arm := range plan.Arms {
			for _, flag := range flags.Split(arm.Engine.Args) {
				if arm.Engine.Kind == record.LlamaCpp && !slices.ContainsFunc(listed, func(known engine.Flag) bool {
					return slices.Contains(known.Names, flag.Name) && !strings.Contains(known.Help, "has been removed")
				}) {
					t.Errorf("%s: llama-server has no %s", template.ID, flag.Name)
				}
			}
		}
	}
}

func TestAPastRunOpensWithThePromptsThatItRan(t *testing.T) {
	app, dir := startApp(t), t.TempDir()
	prompts := writeRecipeFile(t, filepath.Join(dir, "own.jsonl"), `{"prompt": "As it was"}`)
	plan, err := recipe.Load(writeRecipeFile(t, filepath.Join(dir, "r.toml"), recipeSample+"[workload]\nsuite = 'own.jsonl'\n"))
	if err != nil {
		t.Fatal(err)
	}
	past := record.Experiment{ID: "past-experiment", Plan: plan}
	if _, err := app.store.Merge([]record.Experiment{past}, []record.Run{{ID: "past-run", Experiment: past.ID, Arm: "control"}}); err != nil {
		t.Fatal(err)
	}
	if page := app.get("/recipes/from/past-run").expect(t, 200, "# served"); strings.Contains(page.body, "Restore them") {
		t.Error("an unchanged suite is said to be lost")
	}
	writeRecipeFile(t, prompts, `{"prompt": "Changed since"}`)
	app.get("/recipes/from/past-run").expect(t, 200, "Restore them")

	state := recipeState{Editing: authoring.Editing{Draft: edit.Draft{Path: filepath.Join(dir, "again.toml"), Source: plan.Recipe}, Experiment: past.ID}}
	restored := app.editRecipe("restore-suite", state).expect(t, 200)
	if err := json.Unmarshal([]byte(restored.body), &state); err != nil {
		t.Fatal(err)
	}
	if again, err := recipe.Parse(state.Source, state.Path); err != nil || again.Suite.SHA256 != plan.Suite.SHA256 || strings.Contains(restored.body, "Restore them") {
		t.Errorf("restored to %+v, %v", again.Suite, err)
	}
}

func TestWindowPicksFilesNatively(t *testing.T) {
	app, desktop := startWindowApp(t)
	desktop.chosen = "/models/picked.gguf"
	state := recipeState{Editing: authoring.Editing{Draft: edit.Draft{Path: filepath.Join(app.home.Recipes(), "r.toml"), Source: recipeSample}}, Change: edit.Change{Table: "engine", Key: "model"}}
	app.editRecipe("browse", state).expect(t, 200, `model = \"/models/picked.gguf\" # served`)
	app.editRecipe("save-as", state).expect(t, 200)
	if got := readRecipeFile(t, filepath.Join(desktop.saveFolder, "r.toml")); got != recipeSample {
		t.Errorf("saved %q", got)
	}
}

func TestEditASuite(t *testing.T) {
	app := startApp(t)
	b := app.browse("/suites")
	b.audit("suites")
	b.press("New suite")
	b.fill(`#new-suite [name=name]`, "Mine")
	b.fill(`#new-suite [name=workload]`, "planning")
	b.fill(`#new-suite textarea`, "Plan breakfast.")
	b.press("Create")
	b.click(`[aria-label="Hold out planning"]`)
	b.waitText("main", "1 prompt held out")
	b.press("Add a prompt")
	b.fill(`#prompt-new [name=workload]`, "planning")
	b.fill(`#prompt-new textarea[rows="7"]`, "Plan <b>lunch</b>.\nBriefly.")
	b.press("Save")
	b.waitText("main", "Plan <b>lunch</b>.")
	b.audit("suite")

	edited, err := suite.Load(filepath.Join(app.home.Recipes(), "suites", "mine.jsonl"))
	b.must(err)
	if last := edited.Prompts[1]; !last.HeldOut || last.Messages[0] != (record.Message{Role: "user", Content: "Plan <b>lunch</b>.\nBriefly."}) {
		t.Errorf("the new prompt is %+v", last)
	}
	app.post("/suites/drop-prompt", url.Values{"suite": {edited.Path}, "revision": {"stale"}, "index": {"0"}}).expect(t, 400, "not overwritten")
	copied := app.post("/suites/copy", url.Values{"suite": {"everyday"}}).expect(t, 303)
	app.get(copied.header.Get("Location")).expect(t, 200, "Hold out math", "Edit chat-2")
	app.get(view.SuiteURL("ladder")).expect(t, 200, "The locker code at Oslo")
}
