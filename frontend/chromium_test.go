package frontend

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"assay/internal/testkit"
)

// patience bounds each wait. It is long because a slow machine is no failure.
const patience = 60 * time.Second

// chromium is the one browser that all tests share, since starting it is most of their cost.
var chromium struct {
	once sync.Once
	ctx  context.Context
	stop func()
	err  error
}

func TestMain(m *testing.M) {
	// Tests must neither wait for a real measurement on this machine nor hold one up.
	locks, err := os.MkdirTemp("", "assay-locks-*")
	if err := errors.Join(err, os.Setenv("ASSAY_LOCK_DIR", locks)); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(locks) }()
	m.Run()
	if chromium.stop != nil {
		chromium.stop()
	}
}

func sharedBrowser(t *testing.T) context.Context {
	t.Helper()
	program := testkit.Program(t, "chromium")
	chromium.once.Do(func() {
		options := append(chromedp.DefaultExecAllocatorOptions[:],
			chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.StartTimeout(patience),
			chromedp.Flag("no-sandbox", os.Getuid() == 0)) // Chromium has no sandbox for root
		allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
		ctx, stopBrowser := chromedp.NewContext(allocator)
		chromium.ctx, chromium.err = ctx, chromedp.Do(ctx)
		chromium.stop = func() { stopBrowser(); stopAllocator() }
	})
	if chromium.err != nil {
		t.Fatalf("starting Chromium: %v", chromium.err)
	}
	return chromium.ctx
}

// tab is a page of the app in Chromium. An error in its console fails the test.
// Selectors are CSS, and each action waits for its element.
type tab struct {
	t         *testing.T
	app       *testApp
	ctx       context.Context
	downloads string

	mu      sync.Mutex
	errors  []string
	allowed []string
}

// browse opens a path in a new tab, which has cookies of its own.
func (a *testApp) browse(path string) *tab {
	a.t.Helper()
	ctx, closeTab := chromedp.NewContext(sharedBrowser(a.t), chromedp.WithNewBrowserContext())
	b := &tab{t: a.t, app: a, ctx: ctx, downloads: a.t.TempDir()}
	messages := chromedp.Console(ctx)
	var listening sync.WaitGroup
	listening.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.IsException() || message.Type == "error" {
				b.mu.Lock()
				b.errors = append(b.errors, message.Text+" at "+message.URL)
				b.mu.Unlock()
			}
		}
	})
	a.t.Cleanup(func() {
		closeTab()
		listening.Wait()
		b.reportConsole()
	})
	_, err := chromedp.CallBrowser(ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: "allow", DownloadPath: b.downloads, BrowserContextID: chromedp.FromContext(ctx).BrowserContextID,
	})
	b.must(err)
	b.resize(1440, 900)
	b.visit(path)
	return b
}

// allowError excuses console errors that hold the text, such as "status of 400" in a test of bad input.
func (b *tab) allowError(text string) { b.allowed = append(b.allowed, text) }

func (b *tab) reportConsole() {
	for _, message := range b.errors {
		if !slices.ContainsFunc(b.allowed, func(text string) bool { return strings.Contains(message, text) }) {
			b.t.Errorf("console error: %s", message)
		}
	}
}

func (b *tab) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	b.must(chromedp.Do(ctx, steps...))
}

// evaluate runs a script in the tab, and awaits it if it is a promise.
func evaluate[T any](b *tab, script string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	b.must(err)
	return value
}

func jsString(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func (b *tab) visit(path string) {
	b.t.Helper()
	address, fragment, _ := strings.Cut(path, "#")
	separator := "?"
	if strings.Contains(address, "?") {
		separator = "&"
	}
	b.do(chromedp.Navigate(strings.TrimSuffix(b.app.origin()+address+separator+"token="+b.app.guard.token+"#"+fragment, "#")))
}

func (b *tab) reload() { b.t.Helper(); b.do(chromedp.Reload()) }

func (b *tab) resize(width, height int64) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(width, height))
}

// waitUntil waits for a script to be truthy, across any navigation.
func (b *tab) waitUntil(script string) {
	b.t.Helper()
	probe := chromedp.Evaluate[bool](`document.readyState === "complete" && Boolean(` + script + `)`)
	for deadline := time.Now().Add(patience); ; time.Sleep(40 * time.Millisecond) {
		holds, err := chromedp.Run(b.ctx, probe)
		if holds {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("never true: %s (last error: %v)\nthe page says:\n%s", script, err, evaluate[string](b, "document.body.innerText"))
		}
	}
}

func (b *tab) waitFor(selector string) {
	b.t.Helper()
	b.waitUntil(fmt.Sprintf(`document.querySelector(%s)?.checkVisibility()`, jsString(selector)))
}

// waitText waits until an element that matches shows the text.
func (b *tab) waitText(selector, text string) {
	b.t.Helper()
	b.waitUntil(fmt.Sprintf(`[...document.querySelectorAll(%s)].some(e => e.checkVisibility() && e.innerText.includes(%s))`, jsString(selector), jsString(text)))
}

// waitPath waits until the path and query start with the prefix, and returns them.
func (b *tab) waitPath(prefix string) string {
	b.t.Helper()
	b.waitUntil(fmt.Sprintf(`(location.pathname + location.search).startsWith(%s)`, jsString(prefix)))
	return evaluate[string](b, "location.pathname + location.search")
}

func (b *tab) text(selector string) string {
	b.t.Helper()
	b.waitFor(selector)
	return evaluate[string](b, fmt.Sprintf(`document.querySelector(%s).innerText`, jsString(selector)))
}

func (b *tab) count(selector string) int {
	b.t.Helper()
	return evaluate[int](b, fmt.Sprintf(`document.querySelectorAll(%s).length`, jsString(selector)))
}

func (b *tab) click(selector string) {
	b.t.Helper()
	b.clickOn(fmt.Sprintf(`document.querySelector(%s)`, jsString(selector)))
}

// press clicks the visible button, link, label or summary whose text starts with the label.
func (b *tab) press(label string) {
	b.t.Helper()
	b.clickOn(fmt.Sprintf(`[...(document.querySelector("dialog[open]") ?? document.querySelector("main"))
		.querySelectorAll("button, a, label, summary")].find(e => e.checkVisibility() && e.innerText.trim().startsWith(%s))`, jsString(label)))
}

// clickOn moves the real mouse, so it fails on a control that something covers.
func (b *tab) clickOn(finder string) {
	b.t.Helper()
	b.waitUntil(`(e => {
		if (!e?.checkVisibility() || e.disabled || document.querySelector(".htmx-swapping, .htmx-settling")) return false;
		const top = e.getClientRects()[0].y;
		e.scrollIntoView({block: "center", inline: "center"});
		const box = e.getClientRects()[0];
		// The mouse is aimed by the last frame that was drawn, which lags behind a scroll.
		if (Math.abs(box.y - top) > 1) window.scrolledAt = performance.now();
		if (performance.now() - window.scrolledAt < 100) return false;
		window.clickPoint = [box.x + box.width / 2, box.y + box.height / 2];
		return e.contains(document.elementFromPoint(...clickPoint));
	})(` + finder + `)`)
	point := evaluate[[]float64](b, "clickPoint")
	b.do(chromedp.MouseEvent("mouseMoved", point[0], point[1]), chromedp.MouseClickXY(point[0], point[1]))
}

// fill sets an input, a text area or a select, as if the user had.
func (b *tab) fill(selector, value string) {
	b.t.Helper()
	b.waitFor(selector)
	evaluate[bool](b, fmt.Sprintf(`(e => {
		e.focus();
		e.value = %s;
		return ["input", "change"].every(name => e.dispatchEvent(new Event(name, {bubbles: true})));
	})(document.querySelector(%s))`, jsString(value), jsString(selector)))
}

func (b *tab) keys(keys string) { b.t.Helper(); b.do(chromedp.KeyEvent(keys)) }

func (b *tab) upload(selector string, paths ...string) {
	b.t.Helper()
	b.do(chromedp.SetUploadFiles(chromedp.CSS(selector), paths))
}

// downloaded waits for a download whose name matches the pattern, and returns its path.
func (b *tab) downloaded(pattern string) string {
	b.t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(40 * time.Millisecond) {
		partial, _ := filepath.Glob(filepath.Join(b.downloads, "*.crdownload"))
		if found, _ := filepath.Glob(filepath.Join(b.downloads, pattern)); len(found) > 0 && len(partial) == 0 {
			return found[0]
		}
	}
	b.t.Fatalf("no download matches %s", pattern)
	return ""
}

// audit fails on a serious or critical axe-core finding, and on a page wider
// than its window. With ASSAY_SCREENSHOTS set to a folder, it saves the page there in both themes.
func (b *tab) audit(name string) {
	b.t.Helper()
	b.waitUntil("true")
	if evaluate[bool](b, `typeof axe === "undefined"`) {
		source, err := os.ReadFile("testdata/axe-core/axe.min.js")
		b.must(err)
		evaluate[bool](b, string(source)+";true")
	}
	// Only contrast can differ between the themes.
	for _, pass := range []struct{ theme, rules string }{{"dark", `runOnly: ["color-contrast"]`}, {"light", ""}} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: pass.theme}},
		})
		b.must(err)
		for _, finding := range evaluate[[]string](b, `axe.run({preload: false, resultTypes: ["violations"], `+pass.rules+`})
			.then(result => result.violations.filter(v => ["serious", "critical"].includes(v.impact))
				.map(v => v.id + ": " + v.nodes.slice(0, 3).map(n => n.html + "\n" + n.failureSummary).join("\n")))`) {
			b.t.Errorf("%s, %s: %s", name, pass.theme, finding)
		}
		if folder := os.Getenv("ASSAY_SCREENSHOTS"); folder != "" {
			image, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			b.must(err)
			b.must(os.MkdirAll(folder, 0o750))
			b.must(os.WriteFile(filepath.Join(folder, name+"-"+pass.theme+".png"), image, 0o600))
		}
	}
	if evaluate[bool](b, "document.documentElement.scrollWidth > innerWidth") {
		b.t.Errorf("%s is wider than its window", name)
	}
}

// drag moves the mouse to the right from the middle of an element, with its button down.
func (b *tab) drag(selector string, pixels float64) {
	b.t.Helper()
	b.click(selector)
	from := evaluate[[]float64](b, "clickPoint")
	b.do(chromedp.DragAndDropXY(from[0], from[1], from[0]+pixels, from[1]))
}
