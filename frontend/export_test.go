package frontend

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"

	"assay/backend/bundle"
	"assay/backend/record"
	"assay/internal/testkit/scripted"
	"assay/internal/testkit/staged"
)

// addShareable stages an experiment that names a private kernel, and returns its ID.
func (a *testApp) addShareable() string {
	script := staged.Lookup()
	script.Change = func(run *record.Run) { run.Log = "kernel fastfuse from /home/evelyn/build" }
	e := script.Stage()
	e.Plan.Recipe = "name = \"Lookup decoding\" # with fastfuse\n"
	set := staged.Set(e)
	lo.Must(a.store.Merge(set.Experiments, set.Runs))
	return e.ID
}

func (a *testApp) bundleOf(id string) []byte {
	a.t.Helper()
	return []byte(a.post("/export", url.Values{"id": {id}}).expect(a.t, 200).body)
}

func (a *testApp) uploadFile(path, name string, content []byte) reply {
	query := url.Values{"name": {name}, "size": {strconv.Itoa(len(content))}}
	return a.send(a.request("POST", path+"?"+query.Encode(), bytes.NewReader(content)))
}

func TestExportThenImportIntoAnEmptyHome(t *testing.T) {
	here := startApp(t)
	id := here.addShareable()
	b := here.browse("/report")
	b.press("Export a bundle")
	b.waitText("#leaving", "with fastfuse")
	b.fill("[name=list]", "fastfuse")
	b.waitText("#leaving", "with REDACTED-1")
	b.press("Outputs")
	b.waitUntil(`!document.querySelector("#leaving").textContent.includes("outputs")`)
	b.audit("export")
	b.press("Save")
	saved := b.downloaded("lookup-decoding-*.zip")
	opened := lo.Must(bundle.Open(saved))
	if run := lo.Must(opened.Records()).Runs[0]; !opened.Manifest.LeftOut.Outputs || run.Requests[0].Output != "" || run.Log != "kernel REDACTED-1 from ~/build" {
		t.Errorf("what left: %+v, log %q", opened.Manifest.LeftOut, run.Log)
	}

	there := startApp(t)
	b = there.browse("/verify")
	b.upload("input[type=file]", saved)
	b.waitText("#uploaded", "This bundle is consistent")
	b.waitText("#uploaded", "were left out")
	b.audit("verify")
	b.press("Import into history")
	b.waitText("#uploaded", "Added 12 runs.")
	b.visit("/import")
	b.upload("input[type=file]", saved)
	b.waitText("#uploaded", "Nothing added")
	b.audit("import")
	b.press("Runs")
	b.waitText("#runs", "12 launches")

	sent, got := lo.Must(here.store.Results(id)), lo.Must(there.store.Results(id))
	if diff := cmp.Diff(sent.Comparisons, got.Comparisons); diff != "" || got.Runs[0].Origin.File != filepath.Base(saved) {
		t.Errorf("origin %+v\n%s", got.Runs[0].Origin, diff)
	}
}

func TestADropOnAnyPageImports(t *testing.T) {
	here := startApp(t)
	packed := here.bundleOf(here.addShareable())
	b := startApp(t).browse("/history")
	evaluate[bool](b, fmt.Sprintf(`(() => {
		const dataTransfer = new DataTransfer();
		dataTransfer.items.add(new File([Uint8Array.from(atob(%q), (c) => c.charCodeAt(0))], "<b>.zip"));
		dataTransfer.items.add(new File(["not results"], "notes.txt"));
		return document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
	})()`, base64.StdEncoding.EncodeToString(packed)))
	b.waitText("#dropped", "Added 12 runs.")
	b.waitText("#dropped", "<b>.zip")
	b.waitText("#dropped [role=alert]", "notes.txt")
	b.audit("drop")
	b.press("Close")
	b.waitText("#runs", "12 launches")
}

func TestABadUploadLeavesHistoryAsItWas(t *testing.T) {
	here, there := startApp(t), startApp(t)
	packed := here.bundleOf(here.addShareable())
	there.uploadFile("/import", "cut.zip", packed[:len(packed)/2]).expect(t, 200, "cut.zip", "cut short")
	there.uploadFile("/verify", "notes.txt", []byte("text")).expect(t, 200, "not a zip")
	there.send(there.request("POST", "/import?name=a.zip&size=9", strings.NewReader("short"))).expect(t, 400, "did not arrive whole")
	there.post("/import?path="+url.QueryEscape(here.home.Database()), nil).expect(t, 400, "no file arrived")
	there.get("/history").expect(t, 200, "No runs yet")
}

func TestTheWindowSavesAndTakesFilesByPath(t *testing.T) {
	app, desktop := startWindowApp(t)
	id := app.addShareable()
	desktop.saveFolder = t.TempDir()
	app.post("/export", url.Values{"id": {id}}).expect(t, 204)

	empty, _ := startWindowApp(t)
	post := filepath.Join(desktop.saveFolder, "post.md")
	lo.Must0(os.WriteFile(post, []byte("Summarization reaches [82 tok/s](#"+id+").\n"), 0o600))
	empty.post("/report/check-file?path="+url.QueryEscape(post), nil).expect(t, 200, "not linked yet", "decode rate on summarization")
	empty.post("/import?path="+url.QueryEscape(filepath.Join(desktop.saveFolder, "lookup-decoding-"+id+".zip")), nil).expect(t, 200, "Added 12 runs.")
}

func TestEveryFormatAndHistoryViewIsOffered(t *testing.T) {
	app := startApp(t)
	id := app.addShareable()
	app.get("/export?id=r-000000000000").expect(t, 404)
	app.post("/export", url.Values{"id": {id}, "format": {"markdown"}, "front_matter": {"on"}, "tags": {"a, b"}}).expect(t, 200, "---\ntags: [\"a\",\"b\"]")
	app.post("/export", url.Values{"id": {id}, "format": {"html"}, "title": {"Mine"}}).expect(t, 200, "<h1>Mine</h1>", "<svg")
	app.post("/export/preview", url.Values{"id": {id}, "format": {"localmaxxing"}}).expect(t, 200, "is of one run")
	if rows := strings.Count(app.get("/history.csv?q=plain").expect(t, 200, "decode_tok_s_median", "decode-only").body, "\nr-"); rows != 6 {
		t.Errorf("the view has 6 runs, and its CSV %d", rows)
	}
	app.get("/history.json?status=failed").expect(t, 200, `"runs": [`)
	app.get("/history.csv?since=never").expect(t, 400, "not a date")
}

func TestAPastedPostIsCheckedByLine(t *testing.T) {
	app := startApp(t)
	id := app.addShareable()
	b := app.browse("/report")
	b.fill("[name=post]", "Summarization reaches [82 tok/s](#"+id+").\n\nProse reaches 99 tok/s.")
	b.press("Check")
	b.waitText("#uploaded", "2 problems")
	b.press("Add links")
	b.waitText("#uploaded", "1 problem")
	b.waitText("#uploaded tbody", "99 tok/s")
	b.audit("report")
}

func TestReproducingRunsOnlyWhatWasShown(t *testing.T) {
	script := scripted.New(scripted.Script{Tokens: 120, Interval: 2e5})
	server := httptest.NewServer(script)
	t.Cleanup(server.Close)
	here, there := startApp(t), startApp(t)
	id := here.submitTwoPrompts("Theirs", fmt.Sprintf("kind = 'openai'\nmodel = 'scripted'\nurl = %q", server.URL), "")
	lo.Must0(here.lab.Wait(t.Context(), id))
	asked := len(script.Truths())

	there.uploadFile("/import", "theirs.zip", here.bundleOf(id)).expect(t, 200, "/reproduce?id="+id)
	proposal := there.post("/reproduce/propose", url.Values{"id": {id}}).expect(t, 200, "sends the prompts to "+server.URL)
	shown := regexp.MustCompile(`name="shown" value="(\w+)"`).FindStringSubmatch(proposal.body)[1]
	there.post("/reproduce", url.Values{"id": {id}, "shown": {shown}, "waves": {"2"}}).expect(t, 400, "no longer what this page shows")
	if len(script.Truths()) != asked || there.lab.Busy() {
		t.Fatal("something ran before it was agreed to")
	}

	b := there.browse("/reproduce?id=" + id)
	b.waitText("#proposal", "Nothing has run yet")
	b.audit("reproduce")
	b.press("Run these commands")
	b.waitPath("/reproduce/result")
	b.waitText("main", "Measured here")
	b.waitText("tbody", "Decode")
	b.audit("reproduced")

	measured := lo.Must(there.store.Experiments(1, 0))[0].ID
	for _, page := range []string{"/reproduce?id=" + id, "/experiments/" + measured} {
		b.visit(page)
		b.press("Claimed and measured")
		b.waitPath("/reproduce/result")
	}
}
