package bundle

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"assay/backend/analysis/findings"
	"assay/backend/importer"
	"assay/backend/internal/redact"
	"assay/backend/record"
	"assay/internal/fault"
)

func importedSet(t *testing.T, text string) findings.Set {
	t.Helper()
	result, err := importer.Read("results.txt", []byte(text))
	if err != nil {
		t.Fatalf("%v in %.200s", err, text)
	}
	return findings.Set{Experiments: result.Experiments, Runs: result.Runs, Whole: map[string]bool{result.Experiments[0].ID: true}}
}

func TestAnImportOfManyTestsIsReadAgain(t *testing.T) {
	var table strings.Builder
	table.WriteString("| model | test | t/s |\n")
	for i := range 4100 {
		fmt.Fprintf(&table, "| m | pp%d | 5.5 |\n", i+1)
	}
	set := importedSet(t, table.String())
	set.Runs, set.Whole = set.Runs[:20], map[string]bool{} // the plan still has every arm
	if v := verified(t, written(t, set, redact.LeaveOut{})); !v.OK {
		t.Errorf("%+v", v)
	}
}

// TestWhateverIsWrittenIsRead draws imports with ordinary and absurd values, and sometimes spoils a record.
func TestWhateverIsWrittenIsRead(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	sizes := []string{"1", "7", "4097", "10000001", "999999999", "1000000000000000"}
	names := []string{"m", "<b>&amp;", "=cmd|x", "日本語", `a\"b`, "/home/someone/m.gguf", "1e5", "NaN"}
	templates := []string{
		`{"model_filename": "NAME", "n_prompt": SIZE, "n_depth": SIZE, "avg_ns": SIZE, "avg_ts": SIZE.0e-3, "samples_ns": [1, 2], "note": "NAME"}`,
		`{"model_id": "NAME", "output_throughput": SIZE, "duration": SIZE, "max_concurrency": SIZE, "completed": 2, "ttfts": [0.5, 1],` +
			` "itls": [[0.1], [0.2]], "input_lens": [SIZE, 1], "output_lens": [2, SIZE], "start_times": [1, SIZE]}`,
		`{"realistic_final_gate": {}, "rows": [{"prompt_id": "NAME", "chunk_offsets_s": [0.1, 0.2], "prompt_tokens": SIZE, "elapsed_s": SIZE},` +
			` {"chunk_offsets_s": [1]}]}`,
	}
	for range 60 {
		var text string
		for range 1 + random.IntN(3) {
			text += templates[random.IntN(len(templates))] + "\n"
		}
		for strings.Contains(text, "SIZE") || strings.Contains(text, "NAME") {
			text = strings.Replace(text, "SIZE", sizes[random.IntN(len(sizes))], 1)
			text = strings.Replace(text, "NAME", names[random.IntN(len(names))], 1)
		}
		set, spoiled := importedSet(t, text), random.IntN(4) == 0
		if spoiled {
			[]func(*record.Run){
				func(run *record.Run) { run.Wave = maxWaves + 1 },
				func(run *record.Run) { run.Elapsed = -1 },
				func(run *record.Run) { run.Requests = []record.Request{{Seq: 1}, {Seq: 1}} },
			}[random.IntN(3)](&set.Runs[0])
		}
		var packed bytes.Buffer
		_, err := Write(&packed, redact.New(redact.Private{}).Set(set, redact.LeaveOut{}), redact.LeaveOut{})
		if spoiled && len(fault.Inputs(err)) > 0 {
			continue
		}
		if err != nil {
			t.Fatalf("%v\n%s", err, text)
		}
		if v := verified(t, packed.Bytes()); !v.OK {
			t.Fatalf("%v\n%s", v.Mismatches, text)
		}
	}
}
