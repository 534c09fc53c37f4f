package frontend

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/adrg/xdg"

	"assay/backend/model"
	"assay/internal/testkit"
)

func TestAMissingEngineIsInstalledOnlyAfterAsking(t *testing.T) {
	t.Cleanup(xdg.Reload)
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	xdg.Reload()
	t.Setenv("PATH", t.TempDir())
	app := startApp(t)
	app.get("/").expect(t, 200, "Assay asks before installing")
	question := app.post("/starter", nil).expect(t, 303).header.Get("Location")
	app.get(question).expect(t, 200, "Install llama.cpp", "Install, then run the starter recipe")
	if _, err := os.Stat(app.home.Engines()); err == nil {
		t.Error("something was installed before the user agreed")
	}

	// A file in the folder's place fails the installation before it reaches for the network.
	if err := os.WriteFile(app.home.Engines(), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	app.post("/setup", nil).expect(t, 303)
	page := app.get("/setup")
	for strings.Contains(page.body, "Installing…") {
		time.Sleep(10 * time.Millisecond)
		page = app.get("/setup")
	}
	page.expect(t, 200, `role="alert"`, "not a directory", ">Install</button>")
}

func TestTheStarterRunsOnTheRealEngineWithOneClick(t *testing.T) {
	t.Setenv("PATH", filepath.Dir(testkit.Program(t, "llama-server"))+string(os.PathListSeparator)+os.Getenv("PATH"))
	app := startApp(t)
	app.plantStarterModel()
	b := app.browse("/")
	b.press("Run it")
	id := strings.TrimPrefix(b.waitPath("/live?experiment="), "/live?experiment=")
	b.waitUntil(`/^[\d.]+ tok/.test(document.querySelector("[data-metric=decode_tok_s]")?.innerText)`)
	b.waitText("[data-part=log]", "model")
	b.press("Cancel")
	b.waitPath("/experiments/" + id)

	b.keys("gh")
	b.waitText("tbody .limit-line", "greedy · 1 chat")
	b.click("tbody tr:last-child .history-run > a")
	b.waitText("#command", "llama-server")
	b.waitFor("#timeline canvas")
	b.click("#requests tbody a")
	b.waitText("main", "tok/s as it prints it")
	b.audit("request")
}

// plantStarterModel puts the tiny model where a download of the starter's would have left it.
func (a *testApp) plantStarterModel() {
	a.t.Helper()
	path := filepath.Join(a.home.Models(), strings.TrimPrefix(model.StarterRef, "hf:"))
	weights, err := os.ReadFile(testkit.TinyModel(a.t))
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, weights, 0o600)); err != nil {
		a.t.Fatal(err)
	}
}
