//go:build linux

package endtoend

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/internal/testkit"
)

// user has a home, and a folder for recipes.
type user struct {
	t         *testing.T
	home, dir string
	program   string // in place of Assay's usual binary
}

func newUser(t *testing.T) *user {
	u := &user{t: t, home: filepath.Join(t.TempDir(), "home"), dir: t.TempDir()}
	u.write("suite.jsonl", `{"id": "one", "workload": "prose", "prompt": "Describe a harbour."}
{"id": "two", "workload": "code", "prompt": "Write a sorting function."}
{"id": "three", "workload": "planning", "held_out": true, "prompt": "Plan a move."}
`)
	return u
}

func (u *user) write(name, text string) string {
	lo.Must0(os.WriteFile(filepath.Join(u.dir, name), []byte(text), 0o600))
	return name
}

// scriptedRecipe launches the scripted server with more arguments, and ends with more tables.
func (u *user) scriptedRecipe(name, args, tables string) string {
	return u.write(name, fmt.Sprintf(`name = "scripted"
[engine]
kind = "openai"
model = "m"
command = %q
args = ["--port", "{port}", "--interval", "200us", %s]
env = { ASSAY_TEST_OWNER = %q }
[workload]
suite = "suite.jsonl"
[gates]
canary_repeats = 0
%s`, testkit.Build(u.t, "./internal/testkit/scripted/cmd", "scripted", ""), args, u.dir, tables))
}

func (u *user) command(args ...string) *exec.Cmd {
	program := u.program
	if program == "" {
		program = testkit.Binary(u.t)
	}
	command := exec.Command(program, append(args, "--home", u.home)...)
	// Tests must neither wait for a real measurement on this machine nor hold one up.
	command.Dir, command.Env = u.dir, append(os.Environ(), "ASSAY_LOCK_DIR="+u.dir)
	return command
}

// run returns standard output and standard error, and requires the exit status.
func (u *user) run(status int, args ...string) (stdout, stderr string) {
	u.t.Helper()
	var out, errs bytes.Buffer
	command := u.command(args...)
	command.Stdout, command.Stderr = &out, &errs
	_ = command.Run()
	if got := command.ProcessState.ExitCode(); got != status {
		u.t.Fatalf("assay %s: exit %d, want %d\n%s\n%s", strings.Join(args, " "), got, status, clipped(out.String()), errs.String())
	}
	return out.String(), errs.String()
}

func clipped(text string) string { return text[:min(len(text), 4000)] }

// results is the public JSON, spelled out here so that a renamed field fails a test.
type results struct {
	Runs []struct {
		ID         string `json:"id"`
		Experiment string `json:"experiment"`
		Arm        string `json:"arm"`
		Status     string `json:"status"`
		Metrics    map[string]struct {
			Median *float64 `json:"median"`
			P10    *float64 `json:"p10"`
			Mean   *float64 `json:"mean"`
		} `json:"metrics"`
		Limits []struct {
			Code string `json:"code"`
			Text string `json:"text"`
		} `json:"limits"`
		Requests []struct {
			ID           string   `json:"id"`
			PromptTokens *int     `json:"prompt_tokens"`
			OutputTokens *int     `json:"output_tokens"`
			CachedTokens *int     `json:"cached_tokens"`
			Decode       *float64 `json:"decode_tok_s"`
			Error        *string  `json:"error"`
		} `json:"requests"`
	} `json:"runs"`
	Comparisons []struct {
		Metric    string   `json:"metric"`
		Scope     string   `json:"scope"`
		Workload  *string  `json:"workload"`
		Pairs     int      `json:"pairs"`
		ChangePct *float64 `json:"change_pct"`
		CILowPct  *float64 `json:"ci_low_pct"`
		Verdict   string   `json:"verdict"`
	} `json:"comparisons"`
}

func (u *user) results(status int, args ...string) (parsed results) {
	u.t.Helper()
	stdout, _ := u.run(status, append(args, "--json")...)
	if err := json.Unmarshal([]byte(stdout), &parsed); err != nil {
		u.t.Fatalf("standard output is not one JSON document: %v\n%s", err, clipped(stdout))
	}
	return parsed
}

// engines lists the living processes that this user's recipes started.
func (u *user) engines() []string {
	return lo.Filter(lo.Must(filepath.Glob("/proc/[0-9]*/environ")), func(path string, _ int) bool {
		environment, _ := os.ReadFile(path)
		return bytes.Contains(environment, []byte("ASSAY_TEST_OWNER="+u.dir+"\x00"))
	})
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}
