package importer

import (
	"cmp"
	"fmt"
	"maps"

	"github.com/samber/lo"

	"assay/backend/record"
)

const (
	sweepTool   = "llama-sweep-bench"
	batchedTool = "llama-batched-bench"
)

// batchedNames gives the JSON Lines name of each column that has another in Markdown.
var batchedNames = map[string]string{
	"b": "pl", "t_pp_s": "t_pp", "s_pp_t/s": "speed_pp", "t_tg_s": "t_tg", "s_tg_t/s": "speed_tg",
	"t_s": "t", "s_t/s": "speed",
}

// batchedFacts are the names that are no setting.
var batchedFacts = []string{
	"pp", "tg", "pl", "n_kv", "t_pp", "speed_pp", "t_tg", "speed_tg", "t", "speed",
	"rss_hwm", "vram_delta", "rss_hwm_mib", "vram_delta_mib",
}

func isBatchedMarkdown(header fields) bool {
	return header.has("pp", "tg", "n_kv") && (header.has("s_pp_t/s") || header.has("s_tg_t/s"))
}

// readBatchedRow takes the settings from the line that both tools print above their table.
func readBatchedRow(f *harvest, t *table, line int, row fields) {
	named := fields{plain: map[string]string{}, decimal: row.decimal}
	maps.Copy(named.plain, t.launch.settings)
	for name, value := range row.plain {
		named.plain[cmp.Or(batchedNames[name], name)] = value
	}
	addBatched(f, line, named, t.launch)
}

func readBatchedJSON(f *harvest, line int, row fields) { addBatched(f, line, row, f.launch) }

// addBatched splits a row of llama-batched-bench, or of ik_llama.cpp's llama-sweep-bench, into its two tests.
// N_KV is the depth in a sweep; in a batch it is only the room that the row needs.
func addBatched(f *harvest, line int, row fields, from launch) {
	prompt, promptErr := row.tokens("pp")
	generated, generatedErr := row.tokens("tg")
	cached, cachedErr := row.tokens("n_kv")
	sequences, sequencesErr := row.tokens("pl")
	if err := cmp.Or(promptErr, generatedErr, cachedErr, sequencesErr); err != nil {
		f.add(line, nil, err)
		return
	}
	tool := sweepTool
	reading := shape{prompt: lo.FromPtr(prompt), depth: lo.FromPtr(cached)}
	writing := shape{generated: lo.FromPtr(generated), depth: reading.depth}
	if sequences != nil {
		tool, reading.depth, writing.depth = batchedTool, 0, reading.prompt
		reading.concurrency, writing.concurrency = *sequences, *sequences
	}
	if reading.prompt == 0 && writing.generated == 0 {
		f.skipf(line, "the row names no test of prompt processing or generation")
	}
	if reading.prompt > 0 && row.has("speed_pp") {
		r, err := batchedResult(tool, reading, row, "speed_pp", "Prompt", from)
		f.add(line, r, err)
	}
	if writing.generated > 0 && row.has("speed_tg") {
		r, err := batchedResult(tool, writing, row, "speed_tg", "Generated", from)
		if total, _ := row.number("speed"); err == nil {
			r.figure(record.Figure{Name: "speed", Unit: unitRate, Value: total, Definition: "Prompt and generated tokens over the time for both."})
		}
		f.add(line, r, err)
	}
}

func batchedResult(tool string, test shape, row fields, column, counted string, from launch) (*result, error) {
	rate, err := row.number(column)
	if lo.FromPtr(rate) == 0 {
		return nil, cmp.Or(err, fmt.Errorf("%s has no rate", test))
	}
	name := test.String()
	if test.concurrency > 0 {
		name += fmt.Sprintf(" (c%d)", test.concurrency)
		counted += " tokens of all sequences together,"
	} else {
		counted += " tokens"
	}
	r := newResult(tool, name, record.LlamaCpp, "")
	r.describeLaunch(from)
	r.place(test.depth, test.concurrency)
	r.Workload.MaxTokens, r.Identity.Suite.Synthetic = test.generated, true
	r.Imported.Settings = row.settings(batchedFacts...)
	r.figure(record.Figure{Name: column, Unit: unitRate, Value: rate, Definition: counted + " over the time that the model took for them."})
	r.caveatf("It times the model alone, without sampling or HTTP, so a server will be slower. It gives no spread.")
	return r, nil
}
