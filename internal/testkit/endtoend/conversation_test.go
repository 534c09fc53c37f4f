//go:build linux

package endtoend

import (
	"archive/zip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"
)

func TestAConversationFromItsRecipeToABundle(t *testing.T) {
	u := newUser(t)
	u.write("suite.jsonl", `{"id": "fix", "tools": [{"name": "ls", "description": "Lists PRIVATE."}], "turns": ["`+strings.Repeat("Look here. ", 40)+`",
		[{"role": "assistant", "tool_calls": [{"name": "ls", "arguments": {"dir": "PRIVATE"}}]}, {"role": "tool", "content": "PRIVATE"}],
		"Go on, PRIVATE."]}`)
	recipe := filepath.Join(u.dir, u.scriptedRecipe("talk.toml", "", ""))
	u.write("talk.toml", strings.Replace(string(lo.Must(os.ReadFile(recipe))), "[workload]", "[workload]\nlane = \"conversation\"", 1))

	var printed struct {
		Runs []struct {
			ID       string
			Metrics  map[string]struct{ Median float64 }
			Requests []struct {
				Conversation string
				Turn         int
				TTFT         float64 `json:"ttft_ms"`
				Reread       *int    `json:"reread_tokens"`
				ToolCall     string  `json:"tool_call"`
			}
		}
	}
	stdout, _ := u.run(0, "run", recipe, "--json")
	lo.Must0(json.Unmarshal([]byte(stdout), &printed))
	run, wait := printed.Runs[0], 0.0
	for i, request := range run.Requests {
		if wait += request.TTFT; request.Conversation != "fix" || request.Turn != i+1 || request.Reread == nil {
			t.Errorf("request %d is %+v", i, request)
		}
	}
	if len(run.Requests) != 3 || run.Requests[0].ToolCall != "wrong" || run.Metrics["wait_ms"].Median != wait ||
		run.Metrics["conversation_ms"].Median <= wait {
		t.Errorf("waits of %g ms in all gave %+v", wait, run)
	}
	report, _ := u.run(0, "report", run.ID, "-o", "-")
	wantAll(t, report, "Total wait", "were avoidable", "0 of 1 right")

	u.run(0, "export", run.ID, "-o", "whole.zip")
	u.run(0, "verify", "whole.zip")
	u.run(0, "export", run.ID, "--no-prompts", "-o", "bare.zip")
	u.run(0, "verify", "bare.zip")
	archive := lo.Must(zip.OpenReader(filepath.Join(u.dir, "bare.zip")))
	defer archive.Close()
	for _, file := range archive.File {
		if text := lo.Must(io.ReadAll(lo.Must(file.Open()))); strings.Contains(string(text), "PRIVATE") {
			t.Errorf("%s holds a prompt's text", file.Name)
		}
	}
}
