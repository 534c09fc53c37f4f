package app

import (
	"bytes"
	"database/sql"
	"encoding/binary"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"assay/internal/testkit"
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
		"bench MODEL --delay 5":             "--delay: Assay cannot honour",
		"bench MODEL -o xml":                "md, json, csv, jsonl, sql",
		"bench MODEL --command ./no-server": "no-server",
		"run MODEL":                         "assay bench " + model,
	} {
		args := append(strings.Fields(strings.Replace(line, "MODEL", model, 1)), "--home", dir)
		if _, said := runBench(t, 2, args...); !strings.Contains(said, want) || strings.Contains(said, "line ") {
			t.Errorf("%s: %s", line, said)
		}
	}
}

func TestBenchSendsAKeyAndPrintsRecords(t *testing.T) {
	server := httptest.NewServer(scripted.New(scripted.Script{Interval: time.Millisecond, APIKey: "sesame"}))
	defer server.Close()
	t.Setenv("ASSAY_LOCK_DIR", t.TempDir())
	t.Setenv("BENCH_TEST_KEY", "sesame")
	line := []string{"--home", t.TempDir(), "bench", "--url", server.URL, "-n", "8"}
	out, said := runBench(t, 1, line...)
	if said += out; !strings.Contains(said, "--api-key-env") || strings.Contains(said, "api_key_env") {
		t.Errorf("without the key: %s", said)
	}
	line = append(line, "--api-key-env", "BENCH_TEST_KEY")
	if text, _ := runBench(t, 0, append(line, "--suite", "brief", "--json")...); !strings.Contains(text, `"short-decode"`) {
		t.Errorf("a suite gives:\n%s", text)
	}

	line = append(line, "-p", "64", "-r", "1")
	text, _ := runBench(t, 0, append(line, "-o", "jsonl")...)
	var last map[string]any
	lines := strings.Split(strings.TrimSpace(text), "\n")
	if err := json.Unmarshal([]byte(lines[len(lines)-1]), &last); err != nil || len(lines) != 2 || last["n_gen"] != 8.0 {
		t.Errorf("%v in:\n%s", err, text)
	}

	const name = "scripted'); DROP TABLE assay_bench; --"
	text, _ = runBench(t, 0, append(line, "-o", "sql", "-m", name)...)
	db := lo.Must(sql.Open("sqlite3", filepath.Join(t.TempDir(), "bench.db")))
	defer db.Close()
	lo.Must(db.Exec(text))
	var rows int
	const query = "SELECT count(*) FROM assay_bench WHERE arm = ? AND median_ts > 0 AND stddev_ts IS NULL"
	if err := db.QueryRow(query, name).Scan(&rows); err != nil || rows != 2 {
		t.Errorf("%d rows, %v from:\n%s", rows, err, text)
	}
}

func TestBenchPlansForTheModelsThatFilesAre(t *testing.T) {
	dir, tiny := t.TempDir(), lo.Must(os.ReadFile(testkit.TinyModel(t)))
	t.Chdir(dir)
	// A GGUF file of no tensors, whose two keys say that it is a projector.
	projector := binary.LittleEndian.AppendUint32([]byte("GGUF"), 3)
	for _, part := range []any{
		uint64(0), uint64(2),
		uint64(20), []byte("general.architecture"), uint32(8), uint64(4), []byte("clip"),
		uint64(19), []byte("clip.projector_type"), uint32(8), uint64(3), []byte("mlp"),
	} {
		projector = lo.Must(binary.Append(projector, binary.LittleEndian, part))
	}
	shards := []string{"big-00001-of-00002.gguf", "big-00002-of-00002.gguf"}
	for name, content := range map[string][]byte{"m.gguf": tiny, "vision.gguf": projector, shards[0]: tiny, shards[1]: projector} {
		lo.Must0(os.WriteFile(name, content, 0o600))
	}
	line := []string{"--home", dir, "bench", "--command", "true", "--dry-run", "--json"}
	planned := func(args ...string) (plan checkedPlan) {
		text, _ := runBench(t, 0, append(line, args...)...)
		lo.Must0(json.Unmarshal([]byte(text), &plan))
		return plan
	}
	if arms := planned("m.gguf", "vision.gguf", shards[0], shards[1]).Arms; len(arms) != 2 {
		t.Errorf("two models and a projector make the arms %+v", arms)
	}
	if out, said := runBench(t, 2, append(line, "vision.gguf")...); !strings.Contains(out+said, "is a projector") {
		t.Errorf("a projector alone: %s%s", out, said)
	}
	full := planned("m.gguf", "-d", "0,full").Workload.Depths[1]
	planned("m.gguf", "-d", fmt.Sprint(full))
	if out, said := runBench(t, 2, append(line, "m.gguf", "-d", fmt.Sprint(full+1))...); !strings.Contains(out+said, fmt.Sprint("at most ", full)) {
		t.Errorf("past the full depth of %d: %s%s", full, out, said)
	}
	if own := planned("m.gguf", "--suite", "ladder", "--", "-c", "4096").Workload.Depths; !slices.Equal(own, []int{512, 2048, 4032}) {
		t.Errorf("the ladder in a context of 4096 has the depths %v", own)
	}
	if listed, _ := runBench(t, 0, "--home", dir, "history", "--json"); strings.Contains(listed, "Bench") {
		t.Errorf("a dry run is in history: %s", listed)
	}
}
