package frontend

import (
	"net/url"
	"strings"
	"testing"

	"assay/internal/testkit/staged"
)

func TestEveryResultCopiesAShortPostThatPassesTheCheck(t *testing.T) {
	app := startApp(t)
	experiment := app.stage(staged.Lookup())
	script := staged.Lookup()
	script.Name = "Again"
	again := app.stage(script)
	script.Name, script.Arms = "Three", append(script.Arms, staged.Arm{Name: "third", Rates: [3]float64{61, 62, 63}})
	three := app.stage(script)
	for _, query := range []url.Values{
		{"id": {experiment.ID}},
		{"id": {experiment.Runs[0].ID}},
		{"a": {experiment.ID + ":plain"}, "b": {experiment.ID + ":lookup"}},
		{"a": {three.ID + ":third"}, "b": {three.ID + ":lookup"}},
		{"a": {again.ID + ":lookup"}, "b": {experiment.ID + ":plain"}},
	} {
		post := app.get("/report/short?"+query.Encode()).expect(t, 200, "Limits: 3 prompts").body
		app.post("/report/check", url.Values{"post": {post}}).expect(t, 200, "No problem")
		if strings.Count(post, "\n") > 15 {
			t.Errorf("%v gives:\n%s", query, post)
		}
	}
	app.get("/report/short?id=none").expect(t, 404)
	app.get("/runs/"+experiment.Runs[0].ID).expect(t, 200, `data-copy-post="/report/short?id=`+experiment.Runs[0].ID)

	b := app.browse("/experiments/" + experiment.ID)
	evaluate[bool](b, `navigator.clipboard.write = async ([item]) => { window.copied = await (await item.getType("text/plain")).text() }; true`)
	b.press("Copy")
	b.waitUntil(`window.copied?.includes("| Decode | all development |")`)
	evaluate[bool](b, `navigator.clipboard.write = () => Promise.reject(new Error("refused")); true`)
	b.press("Copy")
	b.waitUntil(`document.querySelector("dialog[open] textarea")?.value === window.copied`)
}

func TestThePageAddsLinksToAPastedPost(t *testing.T) {
	app := startApp(t)
	id := app.stage(staged.Lookup()).ID
	b := app.browse("/report")
	evaluate[bool](b, `document.querySelector("#post").value = "It writes 82 tok/s ([source](#`+id+`))."; true`)
	b.press("Add links")
	b.waitUntil(`document.querySelector("#post").value.startsWith("It writes [82 tok/s](#` + id + `/")`)
	b.waitUntil(`/No problem[^]*decode rate on summarization/.test(document.querySelector("#uploaded").innerText)`)
}
