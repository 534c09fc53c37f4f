package app

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"assay/internal/testkit/scripted"
)

func runBench(t *testing.T, wantStatus int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errs bytes.Buffer
	if status := execute(t.Context(), strings.NewReader(""), &out, &errs, args); status != wantStatus {
		t.Fatalf("%q exits %d, not %d:\n%s%s", args, status, wantStatus, &out, &errs)
	}
	return out.String(), errs.String()
}

func TestBenchPrintsItsTableInEachFormat(t *testing.T) {
	server := httptest.NewServer(scripted.New(scripted.Script{TTFT: time.Millisecond, Interval: 2 * time.Millisecond}))
	defer server.Close()
	t.Setenv("ASSAY_LOCK_DIR", t.TempDir())
	dir := t.TempDir()
	line := []string{"--home", dir, "bench", "--url", server.URL, "-p", "64", "-n", "8", "-r", "2"}

	saved := filepath.Join(dir, "saved.toml")
	text, _ := runBench(t, 0, append(line, "-m", "a,b", "--save", saved)...)
	for _, want := range []string{
		`(?m)^\| setting \| test \| +tok/s \| +change \|`, `(?m)^\| a +\| pp64 \| +[\d.]+ ± [\d.]+ \| +\|`,
		`(?m)^\| b +\| tg8 +\|.*% \|`, `assay bench --waves auto --url .* -m a,b\n`,
	} {
		if !regexp.MustCompile(want).MatchString(text) || strings.Count(text, "| pp64") != 2 {
			t.Errorf("no %s in:\n%s", want, text)
		}
	}
	runBench(t, 0, "check", "--home", dir, saved)
	runBench(t, 2, append(line, "--save", saved)...)

	text, _ = runBench(t, 0, append(line, "-o", "csv")...)
	if rows, err := csv.NewReader(strings.NewReader(text)).ReadAll(); err != nil || len(rows) != 3 || rows[2][4] != "tg8" {
		t.Errorf("%v in:\n%s", err, text)
	}

	text, _ = runBench(t, 0, append(line, "-o=json")...)
	var printed struct {
		Runs []struct {
			Levels []struct {
				Depth   *int
				Metrics map[string]struct{ Median float64 }
			}
		}
	}
	if err := json.Unmarshal([]byte(text), &printed); err != nil {
		t.Fatal(err)
	}
	if level := printed.Runs[0].Levels[0]; level.Depth == nil || level.Metrics["prefill_tok_s"].Median*level.Metrics["decode_tok_s"].Median == 0 {
		t.Errorf("the level is %+v", level)
	}
}

func TestBenchSaysWhatToDoInstead(t *testing.T) {
	dir := t.TempDir()
	model := filepath.Join(dir, "m.gguf")
	if err := os.WriteFile(model, []byte("GGUF"), 0o600); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]string{
		"bench":                             "no model is given",
		"bench MODEL --no-warmup":           "--no-warmup: Assay cannot honour",
		"bench MODEL -o sql":                "-o md, -o csv or -o json",
		"bench MODEL --command ./no-server": "no-server",
		"run MODEL":                         "assay bench " + model,
	} {
		args := append(strings.Fields(strings.Replace(line, "MODEL", model, 1)), "--home", dir)
		if _, said := runBench(t, 2, args...); !strings.Contains(said, want) || strings.Contains(said, "line ") {
			t.Errorf("%s: %s", line, said)
		}
	}
}
