package frontend

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"assay/internal/chart"
)

func TestABrowserGetsAFileAsADownload(t *testing.T) {
	app := startApp(t)
	got := app.send(app.request(http.MethodPost, "/save?name=../chart.svg", strings.NewReader("<svg/>"))).expect(t, 200, "<svg/>")
	if disposition := got.header.Get("Content-Disposition"); disposition != "attachment; filename=chart.svg" {
		t.Errorf("the disposition is %q", disposition)
	}
}

func TestTheWindowReplacesAFileWholeOrNotAtAll(t *testing.T) {
	app, desktop := startWindowApp(t)
	path := filepath.Join(desktop.saveFolder, "chart.svg")
	for _, content := range []string{"first", "second"} {
		app.send(app.request(http.MethodPost, "/save?name=chart.svg", strings.NewReader(content))).expect(t, 204)
	}
	cut := errors.New("cut short")
	err := app.deliver(httptest.NewRecorder(), app.request(http.MethodGet, "/", nil), "chart.svg", func(file io.Writer) error {
		_, _ = io.WriteString(file, "third")
		return cut
	})
	saved, _ := os.ReadFile(path)
	left, _ := os.ReadDir(desktop.saveFolder)
	if !errors.Is(err, cut) || string(saved) != "second" || len(left) != 1 {
		t.Errorf("error %v, content %q, files %v", err, saved, left)
	}
}

func TestTheWindowOpensOnlyWebLinksOutside(t *testing.T) {
	app, desktop := startWindowApp(t)
	app.post("/open", url.Values{"url": {"file:///tmp/x"}}).expect(t, 400)
	app.post("/open", url.Values{"url": {"https://docs.example/a"}}).expect(t, 204)
	if opened := <-desktop.opened; opened != "https://docs.example/a" {
		t.Errorf("opened %q", opened)
	}
}

func TestAnErrorIsAPageForABrowserAndTextForAScript(t *testing.T) {
	app := startApp(t)
	request := app.request(http.MethodGet, "/%3Cb%3E", nil)
	request.Header.Set("Accept", "text/html")
	app.send(request).expect(t, 404, "<h1>Not found</h1>", "no page at /&lt;b&gt;")
	if kind := app.get("/%3Cb%3E").expect(t, 404, "no page at").header.Get("Content-Type"); !strings.HasPrefix(kind, "text/plain") {
		t.Errorf("a script got %s", kind)
	}
	app.post("/settings/theme", url.Values{"value": {"sepia"}}).expect(t, 400)
}

func TestPagesAndChartsGiveAnArmOneColour(t *testing.T) {
	styles := startApp(t).get("/static/document.css")
	for arm := range 8 {
		styles.expect(t, 200, "--arm-"+strconv.Itoa(arm)+": "+strings.ToLower(chart.ArmColor(arm)))
	}
}

func TestTheShellWorksByKeyboardAndKeepsItsTheme(t *testing.T) {
	app := startApp(t)
	b := app.browse("/")
	b.waitText("main", "Nothing measured yet")
	b.waitUntil(`location.search === ""`) // the token leaves the address bar
	b.audit("home-empty")

	b.keys("gh")
	b.waitText("main", "No runs yet")
	b.keys("/")
	b.waitUntil(`document.activeElement.name === "q"`)

	b.click("[data-switch-theme]")
	b.waitUntil(`fetch("/live").then(r => r.text()).then(page => window.kept = page.includes('data-theme="dark"')) && window.kept`)
	b.keys("gl")
	b.waitText("main", "Nothing is running")
	if background := evaluate[string](b, `getComputedStyle(document.body).backgroundColor`); background != "rgb(14, 16, 20)" {
		t.Errorf("the background is %s after choosing the dark theme", background)
	}
}
