package frontend

import (
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/samber/lo"

	"assay/internal/testkit"
)

func TestTheEnginesPageKeepsTriesAndRemovesABuild(t *testing.T) {
	app := startApp(t)
	program := filepath.Join(t.TempDir(), "llama-server")
	lo.Must0(os.WriteFile(program, lo.Must(os.ReadFile("/bin/true")), 0o700))
	app.post("/engines/keep", url.Values{"name": {"../up"}, "program": {program}}).expect(t, 400, "cannot be the name")
	app.post("/engines/keep", url.Values{"name": {"base"}, "program": {program}})

	b := app.browse("/machine")
	b.resize(1024, 800)
	b.click(`a[href="/engines"]`)
	b.waitText("main", "Kept from")
	b.waitText("main", "Save as a recipe")
	b.audit("engines")

	app.post("/questions/build", url.Values{"model": {testkit.TinyModel(t)}, "against": {"base"}})
	b.visit("/tries/1")
	b.waitText("main", "Nothing has changed")
	b.audit("try")
	app.post("/tries/1/accept", nil).expect(t, 400, "only a confirmed gain")
	app.get("/tries/2").expect(t, 404)

	app.post("/engines/remove", url.Values{"name": {"base"}})
	app.post("/questions/build", url.Values{"model": {testkit.TinyModel(t)}, "against": {"base"}}).expect(t, 404, "no build named")
}
