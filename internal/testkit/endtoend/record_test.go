//go:build linux

package endtoend

import (
	"archive/zip"
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/internal/testkit"
)

// clockedRequest is a turn of an agent whose system prompt begins with a private word that changes.
func clockedRequest(path string, turn int, streamed bool) string {
	system := fmt.Sprintf("%s PRIVATE%d. %s", path, turn, strings.Repeat("The river runs on. ", 20))
	chat := []map[string]string{{"role": "user", "content": "Why " + strings.Repeat(path, 3)}}
	for i := range turn {
		chat = append(chat, map[string]string{"type": "message", "role": "assistant", "content": fmt.Sprint("It rained on ", path, i)},
			map[string]string{"role": "user", "content": fmt.Sprint("And then, ", path, i)})
	}
	body := map[string]map[string]any{
		"/chat/completions": {"messages": append([]map[string]string{{"role": "system", "content": system}}, chat...)},
		"/messages":         {"system": system, "messages": chat},
		"/responses":        {"instructions": system, "input": chat},
	}[path]
	body["model"], body["stream"], body["max_tokens"] = "m", streamed, 4
	return string(lo.Must(json.Marshal(body)))
}

// recordClockedAgents sends three turns in each API through the recorder, and ends it with a signal.
func (u *user) recordClockedAgents(file string, end os.Signal) (stdout string) {
	u.write("engine.toml", fmt.Sprintf(`name = "tiny"
engine = { kind = "llama.cpp", model = %q, command = %q, args = ["-t", "1"] }
gates = { canary_repeats = 0 }`, testkit.TinyModel(u.t), testkit.Program(u.t, "llama-server")))
	var printed strings.Builder
	recorder := u.command("record", "engine.toml", "-o", file, "--ctx", "2048", "--json")
	notes := bufio.NewScanner(lo.Must(recorder.StderrPipe()))
	recorder.Stdout = &printed
	lo.Must0(recorder.Start())
	u.t.Cleanup(func() { _ = recorder.Process.Kill() })
	address := ""
	for address == "" && notes.Scan() {
		_, address, _ = strings.Cut(notes.Text(), "OPENAI_BASE_URL=")
	}
	if address == "" {
		u.t.Fatalf("the recorder did not start: %v %s", recorder.Wait(), &printed)
	}
	for turn := range 3 {
		for _, path := range []string{"/chat/completions", "/messages", "/responses"} {
			body := strings.NewReader(clockedRequest(path, turn, turn != 1))
			request := lo.Must(http.NewRequestWithContext(u.t.Context(), http.MethodPost, address+path, body))
			request.Header.Set("Authorization", "Bearer the-agents-key")
			answer, err := http.DefaultClient.Do(request)
			if err != nil {
				u.t.Fatal(err)
			}
			if text := lo.Must(io.ReadAll(answer.Body)); answer.Body.Close() != nil || answer.StatusCode != http.StatusOK {
				u.t.Fatalf("%s: %s %s", path, answer.Status, text)
			}
		}
	}
	lo.Must0(recorder.Process.Signal(end))
	for notes.Scan() {
		u.t.Log(notes.Text())
	}
	if err := recorder.Wait(); err != nil && end != os.Kill {
		u.t.Fatalf("%v: %s", err, clipped(printed.String()))
	}
	return printed.String()
}

func (u *user) unzipped(name string) (all string) {
	archive := lo.Must(zip.OpenReader(filepath.Join(u.dir, name)))
	defer archive.Close()
	for _, file := range archive.File {
		all += string(lo.Must(io.ReadAll(lo.Must(file.Open()))))
	}
	return all
}

func TestAnAgentIsRecordedDiagnosedAndKeptPrivate(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	wantCauses := func(stdout string) (experiment string) {
		t.Helper()
		var printed struct {
			Runs []struct {
				Experiment string
				Requests   []struct{ ID, Cause string }
			}
		}
		lo.Must0(json.Unmarshal([]byte(stdout), &printed))
		got := printed.Runs[0].Requests
		for i, request := range got {
			id := fmt.Sprintf("conversation-%d.t%d", 1+i%3, 1+i/3)
			if request.ID != id || request.Cause != lo.Ternary(i < 3, "", "client") || len(got) != 9 {
				t.Fatalf("the requests are %v", got)
			}
		}
		return printed.Runs[0].Experiment
	}
	recorded := wantCauses(u.recordClockedAgents("work.jsonl", os.Interrupt))
	shown, _ := u.run(0, "show", recorded)
	wantAll(t, shown, `"PRIVATE0"`, "assay prove "+recorded)
	if strings.Contains(shown, "Is the text still right?") {
		t.Errorf("text that the agent sampled was checked:\n%s", shown)
	}
	u.run(2, "record", "engine.toml", "-o", "work.jsonl")
	u.run(2, "record", "engine.toml", "-o", "other.jsonl", "--listen", "0.0.0.0:0")

	u.recordClockedAgents("killed.jsonl", os.Kill)
	text := string(lo.Must(os.ReadFile(filepath.Join(u.dir, "killed.jsonl"))))
	if strings.Count(text, "\n") != 9 || strings.Contains(text, "the-agents-key") {
		t.Errorf("a killed recorder left:\n%s", text)
	}
	u.write("replay.toml", string(lo.Must(os.ReadFile(filepath.Join(u.dir, "engine.toml"))))+
		"\nworkload = { suite = \"killed.jsonl\", max_tokens = 4 }")
	stdout, _ := u.run(0, "run", "replay.toml", "--json")
	replayed := wantCauses(stdout)

	for _, id := range []string{recorded, replayed} {
		u.run(0, "export", id, "-o", "bare.zip")
		u.run(0, "export", id, "-o", "whole.zip", "--with-sessions")
		u.run(0, "verify", "bare.zip")
		u.run(0, "verify", "whole.zip")
		report, _ := u.run(0, "report", id)
		post, _ := u.run(0, "report", id, "--short")
		asked, _ := u.run(0, "report", id, "--with-sessions")
		wantAll(t, report, "The system prompt changes at token")
		if left := u.unzipped("bare.zip") + report + post; strings.Contains(left, "PRIVATE") || strings.Contains(left, "river runs") {
			t.Errorf("the recording's text left with %s", id)
		}
		wantAll(t, u.unzipped("whole.zip"), "river runs")
		wantAll(t, asked, "PRIVATE0")
	}
}
