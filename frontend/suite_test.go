package frontend

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/recipe/edit"
	"assay/backend/recipe/suite"
	"assay/backend/record"
	"assay/frontend/view"
)

// dropOnSuites sends a file as the Suites page does.
func (a *testApp) dropOnSuites(name, text string) reply {
	return a.send(a.request(http.MethodPost, fmt.Sprintf("/suites/drop?name=%s&size=%d", name, len(text)), strings.NewReader(text)))
}

func suiteAt(address string) string { return lo.Must(url.Parse(address)).Query().Get("suite") }

func (a *testApp) changeSuite(t *testing.T, path, action string, form url.Values) []record.Prompt {
	t.Helper()
	form.Set("suite", path)
	form.Set("revision", lo.Must(edit.Read(path, suite.MaxBytes)).Revision)
	return lo.Must(suite.Load(suiteAt(a.post("/suites/"+action, form).expect(t, 303).header.Get("Location")))).Prompts
}

func TestADroppedFileOpensAsASuiteAndCanBeSplit(t *testing.T) {
	app := startApp(t)
	dropped := app.dropOnSuites("mine.yaml", "- turns: [First <b>, Second]\n- prompt: B\n  max_tokens: 5\n- C\n- D\n")
	path := suiteAt(dropped.expect(t, 200).header.Get("HX-Redirect"))
	app.get(view.SuiteURL(path)).expect(t, 200, "First &lt;b&gt;", "1 more turn", "token cap", "Hold out by lot")
	prompts := app.changeSuite(t, path, "split", url.Values{"percent": {"25"}, "seed": {"1"}})
	if lo.CountBy(prompts, func(p record.Prompt) bool { return p.HeldOut }) != 1 || len(prompts[0].Turns) != 1 {
		t.Errorf("split into %+v", prompts)
	}
	app.dropOnSuites("a.jsonl", `{"prompt": "p", "images": ["a.png"]}`).expect(t, 200, "a.jsonl", "images")
	app.get(view.SuiteURL(suite.Agent)).expect(t, 200, "replaces the history", "run_tests")
}

func TestEditingASuiteLosesNothing(t *testing.T) {
	app := startApp(t)
	path := suiteAt(app.dropOnSuites("mine.jsonl", `{"id": "prompt-1", "prompt": "A"}`+"\n"+
		`{"id": "prompt-2", "workload": "old", "held_out": true, "prompt": "B"}`+"\n"+
		`{"id": "prompt-3", "workload": "agent", "turns": ["C", "D"], "tools": [{"name": "ls"}]}`).header.Get("HX-Redirect"))
	ask := func(index, id, workload string) url.Values {
		return url.Values{"index": {index}, "id": {id}, "workload": {workload}, "role": {"user"}, "content": {"E"}}
	}
	if renamed := app.changeSuite(t, path, "prompt", ask("1", "prompt-2", "new"))[1]; !renamed.HeldOut || renamed.Workload != "new" {
		t.Errorf("renamed to %+v", renamed)
	}
	app.changeSuite(t, path, "drop-prompt", url.Values{"index": {"0"}})
	if added := app.changeSuite(t, path, "prompt", ask("new", "", "")); len(added) != 3 || added[2].ID != "prompt-4" {
		t.Errorf("after a deletion: %+v", added)
	}
	agent := app.changeSuite(t, path, "hold-out", url.Values{"workload": {"agent"}, "held_out": {"true"}})[1]
	edited := strings.Replace(suite.PromptJSON(agent), `"D"`, `"F"`, 1)
	agent = app.changeSuite(t, path, "prompt", url.Values{"index": {"1"}, "json": {edited}})[1]
	if !agent.HeldOut || !strings.Contains(agent.Tools, "ls") || agent.Turns[0].Messages[0].Content != "F" {
		t.Errorf("the conversation became %+v", agent)
	}
}
