package frontend

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"assay/backend/recipe"
	"assay/internal/testkit"
	"assay/internal/testkit/scripted"
)

// heldEngine answers a chat only when the test lets it, so no test races an experiment.
type heldEngine struct {
	url   string
	turns chan struct{}
}

func startHeldEngine(t *testing.T) heldEngine {
	held := heldEngine{turns: make(chan struct{}, 100)}
	script := scripted.New(scripted.Script{Tokens: 120, Interval: time.Millisecond})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/chat/completions" {
			// The server notices that a client has left only once the body is read.
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(body))
			select {
			case <-held.turns:
			case <-r.Context().Done():
				return
			case <-t.Context().Done():
				return
			}
		}
		script.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	held.url = server.URL
	return held
}

func (e heldEngine) answer(chats int) {
	for range chats {
		e.turns <- struct{}{}
	}
}

// submitTwoPrompts queues a recipe whose launches each send a warm-up and two prompts.
func (a *testApp) submitTwoPrompts(name, engine, arms string) string {
	a.t.Helper()
	folder := a.t.TempDir()
	suite := `{"id": "first", "workload": "prose", "prompt": "Tell a story."}` + "\n" + `{"id": "second", "workload": "math", "prompt": "Count sheep."}`
	if err := os.WriteFile(filepath.Join(folder, "two.jsonl"), []byte(suite), 0o600); err != nil {
		a.t.Fatal(err)
	}
	source := fmt.Sprintf("name = %q\n[engine]\n%s\n[workload]\nsuite = 'two.jsonl'\nmax_tokens = 120\n[gates]\ncanary_repeats = 0\n[experiment]\nwaves = 1\n%s", name, engine, arms)
	plan, err := recipe.Parse(source, filepath.Join(folder, "recipe.toml"))
	if err != nil {
		a.t.Fatal(err)
	}
	id, err := a.lab.Submit(plan)
	if err != nil {
		a.t.Fatal(err)
	}
	return id
}

func (e heldEngine) table() string {
	return fmt.Sprintf("kind = 'openai'\nmodel = 'scripted'\nurl = %q", e.url)
}

func TestTheLiveViewSurvivesAReloadAndCancelKeepsWhatWasMeasured(t *testing.T) {
	app, engine := startApp(t), startHeldEngine(t)
	id := app.submitTwoPrompts("Held <b>back</b>", engine.table(), "[[arms]]\nname = 'control'\n[[arms]]\nname = 'again'")
	app.submitTwoPrompts("Behind it", engine.table(), "")
	b := app.browse(livePath(id))
	b.waitText("h1", "Held <b>back</b>")
	b.waitText("#queue", "Behind it")
	b.press("Remove")
	b.waitUntil(`document.querySelector("#queue").hidden`)

	engine.answer(5) // the control's launch, then the other's warm-up and first prompt
	b.waitText("[data-part=arm]", "again")
	b.waitText("[data-part=phase]", "1 of 2")
	b.waitFor("[data-part=ghost]")
	text, decode := b.text("[data-part=text]"), b.text("[data-metric=decode_tok_s]")
	b.reload()
	b.waitFor("[data-part=ghost]")
	if b.text("[data-part=text]") != text || b.text("[data-metric=decode_tok_s]") != decode || !strings.HasSuffix(decode, "tok/s") {
		t.Errorf("a reload changed %q and %q", decode, text)
	}
	b.waitText(".lane .limits", "decode only")
	b.audit("live")

	b.press("Cancel")
	b.waitPath("/experiments/" + id)
	results, err := app.store.Results(id)
	if err != nil || len(results.Runs) != 2 || results.Runs[1].Status != "cancelled" || results.Runs[1].Answered != 1 {
		t.Fatalf("error %v, runs %+v", err, results.Runs)
	}

	b.visit("/history?experiment=" + id)
	b.press("Resume")
	b.waitPath(livePath(id))
	b.waitFor("#waves .arm-0[data-status=valid]") // the launch from before
	engine.answer(3)
	b.waitPath("/experiments/" + id)
	if experiment, _ := app.store.Experiment(id); experiment.State != "finished" {
		t.Errorf("the resumed experiment is %s", experiment.State)
	}
}

func TestQuietAndHiddenPagesDrawNothingUntilTheyShould(t *testing.T) {
	app, engine := startApp(t), startHeldEngine(t)
	app.post("/settings/quiet", url.Values{"value": {"on"}}).expect(t, 204)
	b := app.browse(livePath(app.submitTwoPrompts("Quiet", engine.table(), "")))
	engine.answer(1)
	b.waitText("[data-part=phase]", "0 of 2")

	// Telemetry keeps coming while the engine holds the request. This watches the same updates as the page.
	frames := evaluate[int](b, `new Promise(resolve => {
		let frames = 0, updates = 0;
		const request = requestAnimationFrame;
		window.requestAnimationFrame = draw => (frames++, request(draw));
		const socket = new WebSocket("ws://" + location.host + "/live/updates");
		socket.onmessage = () => {
			if (++updates === 3) frames = 0;
			if (updates === 6) { socket.close(); resolve(frames); }
		};
	})`)
	if frames != 0 {
		t.Errorf("quiet mode drew %d frames during a request", frames)
	}

	setHidden := `Object.defineProperty(document, "hidden", {value: %t, configurable: true}) && document.dispatchEvent(new Event("visibilitychange"))`
	evaluate[bool](b, fmt.Sprintf(setHidden, true))
	engine.answer(1)
	watcher := app.lab.Watch(false)
	defer watcher.Close()
	for done := false; !done; {
		update, err := watcher.Next(t.Context())
		b.must(err)
		done = len(update.Runs) > 0 && update.Runs[0].RequestsDone == 1
	}
	if phase := b.text("[data-part=phase]"); !strings.Contains(phase, "0 of 2") {
		t.Errorf("a hidden page drew %q", phase)
	}
	evaluate[bool](b, fmt.Sprintf(setHidden, false))
	b.waitText("[data-part=phase]", "1 of 2")
}

func TestThePageGoesQuietByItselfForAnEngineOnTheCPU(t *testing.T) {
	app := startApp(t)
	engine := fmt.Sprintf("kind = 'openai'\nmodel = 'scripted'\ncommand = %q\nargs = ['--port', '{port}', '--interval', '1s', '--tokens', '120']",
		testkit.Build(t, "./internal/testkit/scripted/cmd", "scripted", ""))
	b := app.browse(livePath(app.submitTwoPrompts("On the CPU", engine, "")))
	b.waitText("main", "since the engine shares the CPU")
	b.waitFor("#quiet:checked")

	b.click("#quiet")
	drawn := b.text("[data-part=text]")
	b.waitUntil(`document.querySelector("[data-part=text]").innerText.length > 10 + ` + fmt.Sprint(len(drawn)))
	if evaluate[bool](b, `document.querySelector("#quiet").checked`) {
		t.Error("the page went quiet again after the user said not to")
	}
}

func TestThePageOfAQueuedExperimentSaysSoAndCancelsThatOne(t *testing.T) {
	app, engine := startApp(t), startHeldEngine(t)
	first := app.submitTwoPrompts("First", engine.table(), "")
	app.submitTwoPrompts("Second", engine.table(), "")
	third := app.submitTwoPrompts("Third", engine.table(), "")
	b := app.browse(livePath(third))
	b.waitText("#queued", "2 experiments are ahead")
	b.waitText("h1", "Third")
	b.press("Run next")
	b.waitText("#queued", "It runs next")
	b.press("Cancel")
	b.waitPath("/experiments/" + third)
	if queue, err := app.store.Queue(); err != nil || len(queue) != 2 || queue[0] != first {
		t.Errorf("the queue is %v, want %s still running: %v", queue, first, err)
	}
}
