package frontend

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/bundle"
)

var releasedBundle = filepath.Join("..", "backend", "bundle", "testdata", "assay-0.1.0-released.zip")

func TestAnExportUsesTheListThatItsTabShows(t *testing.T) {
	app := startApp(t)
	id := app.addShareable()
	b := app.browse("/export?id=" + id)
	b.waitText("main", "no telling name or shape is not found")
	b.waitText("#leaving", "with fastfuse")
	b.fill("[name=list]", "fastfuse")
	b.waitText("#leaving", "with REDACTED-1")

	otherTab := func(from, to string) string {
		app.post("/export/preview", url.Values{"id": {id}, "saved_list": {from}, "list": {to}}).expect(t, 200)
		return strings.Join(strings.Fields(lo.Must(app.service.RedactionList())), " ")
	}
	if saved := otherTab("", "slowfuse"); saved != "slowfuse fastfuse" {
		t.Errorf("after a tab that never saw the first word, the list is %q", saved)
	}
	if saved := otherTab("slowfuse\nfastfuse", "slowfuse"); saved != "slowfuse" {
		t.Errorf("after a tab that removed it, the list is %q", saved)
	}
	b.press("Save")
	if log := lo.Must(bundle.Open(b.downloaded("lookup-decoding-*.zip"))).Set.Runs[0].Log; strings.Contains(log, "fastfuse") {
		t.Errorf("a word that the tab still lists left in %q", log)
	}
}

func TestAPageThatCannotBeCheckedIsOfferedDrawnAgain(t *testing.T) {
	app := startApp(t)
	b := app.browse("/verify")
	b.upload("input[type=file]", lo.Must(filepath.Abs(releasedBundle)))
	b.waitText("#uploaded .warn", "Its page was not checked")
	b.audit("verify-unchecked")
	b.press("Save the page drawn again")
	if page := string(lo.Must(os.ReadFile(b.downloaded("page-drawn-again*.html")))); !strings.Contains(page, "ubatch 64") {
		t.Errorf("the page drawn again: %.300s", page)
	}
	app.post("/verify/page", url.Values{"sha256": {"../history"}}).expect(t, 404)
}

func TestReproducingNamesFieldsAndRefusesAnUnknownDeviceBeforeConsent(t *testing.T) {
	app := startApp(t)
	app.uploadFile("/import", "old.zip", lo.Must(os.ReadFile(releasedBundle))).expect(t, 200, "Added 4 runs")
	b := app.browse("/reproduce?id=" + lo.Must(bundle.Open(releasedBundle)).Set.Experiments[0].ID)
	b.waitText("#proposal", `in "Model file, or a folder to search"`)
	// Leaving the field asks again, and so does the button, which may abort that request.
	b.allowError("htmx:sendAbort")
	b.allowError("htmx:afterRequest")
	b.fill("[name=devices]", "0000:99:00.0")
	b.press("Look again")
	b.waitText("#proposal", "this machine has no device")
	if shown := b.text("#proposal"); strings.Contains(shown, "assay probe") || strings.Contains(shown, "Run these commands") {
		t.Errorf("the page shows %q", shown)
	}
}
