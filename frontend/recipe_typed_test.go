package frontend

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/samber/lo"

	"assay/backend/recipe"
	"assay/backend/recipe/edit"
	"assay/backend/store"
	"assay/frontend/view"
	"assay/internal/testkit"
	"assay/internal/testkit/synthetic"
)

// launchable is a recipe for the real llama-server, which it puts on PATH. More keys of [engine] may follow.
func launchable(t *testing.T) string {
	t.Setenv("PATH", filepath.Dir(testkit.Program(t, "llama-server"))+string(os.PathListSeparator)+os.Getenv("PATH"))
	return fmt.Sprintf("name = 'Typed'\nquestion = 'Why?'\n[workload]\nmax_tokens = 4\nrequests_per_level = 1\n[gates]\ncanary_repeats = 0\n"+
		"[engine]\nkind = 'llama.cpp'\nmodel = %q\nargs = [\"-t\", \"1\"]\n", testkit.TinyModel(t))
}

// doubleClick sends a second click without waiting for what the first one does.
func (b *tab) doubleClick(selector string) {
	b.t.Helper()
	b.waitFor(selector)
	evaluate[bool](b, `(e => { e.click(); e.click(); return e.dispatchEvent(new MouseEvent("click", {detail: 2, bubbles: true, cancelable: true})); })
		(document.querySelector(`+jsString(selector)+`))`)
}

func (b *tab) waitSaveState(text string) {
	b.t.Helper()
	b.waitUntil(`document.querySelector("#save-state").innerText === ` + jsString(text))
}

func TestWhatTheFormShowsIsSavedAndRunOnce(t *testing.T) {
	path := writeRecipeFile(t, filepath.Join(t.TempDir(), "r.toml"), launchable(t))
	app := startApp(t)
	b := app.browse(view.RecipeURL(path))
	b.allowError("status of 400")

	b.click("#f-question")
	evaluate[bool](b, `document.activeElement.select(), true`)
	b.keys(kb.Backspace)
	b.waitSaveState("unsaved changes")
	b.do(chromedp.KeyEvent("s", chromedp.KeyModifiers(chromedp.ModifierCtrl)))
	b.waitSaveState("saved")
	if saved := readRecipeFile(t, path); strings.Contains(saved, "Why?") {
		t.Errorf("the emptied field is still in:\n%s", saved)
	}

	b.fill("#add-engine-args", "lots")
	b.click("#run")
	b.waitText("#toasts", "is not a flag")
	b.waitFor("#editor[aria-busy=false]") // until then, Run is still at work and ignores a click
	b.fill("#add-engine-args", "")
	b.keys("-ub 32")
	b.waitSaveState("unsaved changes")
	b.doubleClick("#run")
	b.waitPath("/live")
	experiments := lo.Must(app.store.Experiments(5, 0))
	b.must(app.lab.Wait(t.Context(), experiments[0].ID))
	if len(experiments) != 1 || !strings.Contains(readRecipeFile(t, path), `"-t", "1", "-ub", "32"`) {
		t.Errorf("%d experiments ran:\n%s", len(experiments), readRecipeFile(t, path))
	}
}

func TestAnEditThatAssayDidNotGetIsNotCalledSaved(t *testing.T) {
	path := writeRecipeFile(t, filepath.Join(t.TempDir(), "r.toml"), recipeSample)
	b := startApp(t).browse(view.RecipeURL(path))
	evaluate[bool](b, `window.connected = fetch; window.fetch = () => Promise.reject(new Error("stopped")); true`)
	b.fill("#f-name", "Offline")
	b.waitSaveState("not saved: Assay is not answering")
	evaluate[bool](b, `window.fetch = connected; true`)
	b.click("#save")
	b.waitSaveState("saved")
	if saved := readRecipeFile(t, path); !strings.Contains(saved, "Offline") {
		t.Errorf("saved:\n%s", saved)
	}
}

func TestFlagsExclusionsAndHeadersAreKeptAsTyped(t *testing.T) {
	path := writeRecipeFile(t, filepath.Join(t.TempDir(), "r.toml"), launchable(t)+"[sweep]\nargs = { -b = [64, 128], -fa = ['on', 'off'] }\n")
	b := startApp(t).browse(view.RecipeURL(path))
	add := func(adder, text, source string) {
		t.Helper()
		b.fill(adder, text)
		b.keys(kb.Enter)
		b.waitSource(source)
	}
	add("#add-engine-args", `-ot blk\.1=CPU --chat-template-kwargs {"enable_thinking": false}`, `'{"enable_thinking": false}'`)
	add("#add-engine-args", "-ot exps=CPU -ub lots -ngl", `"-ot", "exps=CPU"`)
	b.waitSource(`"-ot", 'blk\.1=CPU'`)
	b.waitText("#engine-flags", `-ub takes a number, not "lots"`)
	b.waitText("#engine-flags", "-ngl needs a value")
	b.fill(`input[data-name="-ngl"]`, "all")
	b.waitUntil(`document.querySelectorAll("#engine-flags .warn").length === 1`)

	add("#add-sweep-exclude", "-b=64, -fa=off", "exclude")
	b.waitText("#sweep h3", "3 arms")
	b.fill("#exclusion-0", "-b=64 | 128, -fa=off")
	b.waitText("#sweep h3", "2 arms")
	b.press("Draft model")
	add("#add-engine-headers_env", "X-Team=PATH", `headers_env = { X-Team = "PATH" }`)
	b.audit("recipe-exclusions")
	b.click("#exclusion-0-row button")
	b.waitText("#sweep h3", "4 arms")
}

func TestTwoNewRecipesAndADoubleClickOnCreate(t *testing.T) {
	app := startApp(t)
	first, second := app.browse("/recipes/new"), app.browse("/recipes/new")
	for b, question := range map[*tab]string{first: "First?", second: "Second?"} {
		b.fill("#f-question", question)
		b.waitSource(question)
	}
	first.reload()
	first.waitSource("First?")
	second.reload()
	second.waitSource("Second?")

	first.visit("/suites")
	first.press("New suite")
	first.fill(`#new-suite [name=name]`, "Mine")
	first.fill(`#new-suite [name=workload]`, "planning")
	first.fill(`#new-suite textarea`, "Plan breakfast.")
	first.doubleClick("#new-suite button.primary")
	first.waitFor(`[aria-label="Hold out planning"]`)
	if made := edit.FilesIn(app.service.SuiteFolder(), ".jsonl"); len(made) != 1 {
		t.Errorf("made %v", made)
	}
}

func TestSlotsOfTwoCardsAreChosenInTheFormAndRunSideBySide(t *testing.T) {
	const source = "name = 'Slots'\n[workload]\nrequests_per_level = 1\n[gates]\ncanary_repeats = 0\n[engine]\nkind = 'openai'\nmodel = 'm'\n" +
		"command = %q\nargs = ['--port', '{port}', '--ttft', '10m']\n"
	path := writeRecipeFile(t, filepath.Join(t.TempDir(), "r.toml"),
		fmt.Sprintf(source, testkit.Build(t, "./internal/testkit/scripted/cmd", "scripted", "")))
	app := startAppOn(t, nil, synthetic.FourB70s(t).Root)
	var cards []string
	for _, device := range app.lab.Machine().Devices {
		if strings.Contains(device.Name, "B70") {
			cards = append(cards, device.ID)
		}
	}
	b := app.browse(view.RecipeURL(path))
	toggle := func(card string) { b.click(`[data-op=device][data-name="` + card + `"]`) }
	for _, card := range cards {
		toggle(card)
		b.waitSource(card)
	}
	b.click("[data-op=crossover]")
	b.fill("#f-experiment-slots", fmt.Sprintf("%s + %s, %s + %s", cards[0], cards[1], cards[2], cards[3]))
	want := fmt.Sprintf(`slots = [[%q, %q], [%q, %q]]`, cards[0], cards[1], cards[2], cards[3])
	b.waitSource(want)
	toggle(cards[1])
	b.waitText("#f-experiment-slots-problems", "differ in their number")
	toggle(cards[1])
	b.waitSource(want)
	b.audit("recipe-slots")

	b.click("#run")
	b.waitText(".lane:first-child", cards[1])
	b.waitText(".lane:last-child", cards[3])
	if lanes := b.count(".lane"); lanes != 2 || strings.Contains(b.text(".lane:first-child"), cards[2]) {
		t.Errorf("%d lanes; the first says %s", lanes, b.text(".lane:first-child"))
	}
	if saved := lo.Must(recipe.Load(path)); len(saved.Slots) != 2 || len(lo.Must(app.store.History(store.Query{})).Runs) != 2 {
		t.Errorf("the slots are %v", saved.Slots)
	}
}

func TestTwoTabsOnOneRecipeEachKeepTheirWork(t *testing.T) {
	path := writeRecipeFile(t, filepath.Join(t.TempDir(), "r.toml"), recipeSample)
	app := startApp(t)
	one, other := app.browse(view.RecipeURL(path)), app.browse(view.RecipeURL(path))
	one.fill("#f-name", "First tab")
	one.waitSource("First tab")
	other.fill("#f-question", "Second tab")
	other.waitSource("Second tab")
	other.waitText("#recipe-notices", "other unsaved changes")
	other.audit("recipe-two-tabs")
	one.reload()
	one.waitSource("First tab")

	one.click("#save")
	one.waitSaveState("saved")
	other.reload()
	other.waitSource("Second tab")
	other.waitText("#conflict", "Nothing is overwritten")
	if drafts := (edit.Files{Home: app.home}).Drafts(path); len(drafts) != 1 {
		t.Errorf("the drafts are %+v", drafts)
	}
}

func TestClickingThroughLanesAndBackChangesNothing(t *testing.T) {
	source := recipeSample + "[workload]\nconcurrency = [1, 3]\n"
	b := startApp(t).browse(view.RecipeURL(writeRecipeFile(t, filepath.Join(t.TempDir(), "r.toml"), source)))
	b.click("label:has([data-op=lane][value=long-context])")
	b.waitSource("long-context")
	b.reload()
	b.click("label:has([data-op=lane][value=concurrency])")
	b.waitSaveState("saved")
}
