package importer

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/fault"
)

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-6, 0), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t *testing.T, what, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%s lacks %q: %s", what, part, got)
		}
	}
}

func fixture(t testing.TB, name string) string {
	raw, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(raw)
}

func mustRead(t *testing.T, text string) Result {
	t.Helper()
	result, err := Read("folder/file", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// numbers writes each run's figures on a line.
func numbers(result Result) []string {
	return lo.Map(result.Runs, func(run record.Run, _ int) string {
		line := run.Imported.Test + ":"
		for _, figure := range run.Imported.Figures {
			line += fmt.Sprintf(" %s=%v", figure.Name, lo.FromPtr(figure.Value))
			if figure.StdDev != nil {
				line += fmt.Sprint("±", *figure.StdDev)
			}
		}
		return line
	})
}

func runIDs(result Result) []string {
	return lo.Map(result.Runs, func(run record.Run, _ int) string { return run.ID })
}

func limitText(run record.Run) string {
	return fmt.Sprint(analysis.Summarize(run).Limits)
}

func TestLlamaBenchMarkdownInsideALog(t *testing.T) {
	result := mustRead(t, fixture(t, "llama-bench.log"))
	equal(t, "figures", numbers(result), []string{
		"pp512: avg_ts=1275.8±0.89", "pp512: avg_ts=1400.1±12.5", "tg32 @ d32768: avg_ts=41.25±0.1", "pp512+tg128: avg_ts=210±0",
	})
	equal(t, "skipped", result.Skipped, []Skip{})
	equal(t, "arms", lo.Map(result.Experiments[0].Plan.Arms, func(arm record.Arm, _ int) string { return arm.Name }),
		[]string{"pp512, fa=0", "pp512, fa=1", "tg32 @ d32768", "pp512+tg128"})
	deep := result.Runs[2]
	equal(t, "identity", deep.Identity, record.Identity{
		Engine:  record.Engine{Kind: record.LlamaCpp, Version: "1a2b3c4 (9000)", Backend: "vulkan"},
		Model:   record.Model{Name: "llama 8B Q4_K - Medium", Quantization: "Q4_K - Medium", Bytes: 9 << 29, Parameters: 8_030_000_000},
		Suite:   record.SuiteID{Name: "llama-bench", Synthetic: true},
		Devices: []record.Device{{ID: "gpu0", Kind: record.GPU, Name: "Example GPU (driver)"}},
	})
	equal(t, "lane", deep.Workload.Lane, record.LongContext)
	contains(t, "limits", limitText(deep), "imported", "without tokenization", "date shown is that of the import")
	if summary := analysis.Summarize(deep); summary.Status != analysis.Diagnostic || summary.Metrics[analysis.Decode].Median != nil {
		t.Errorf("another tool's rate passes for Assay's: %+v", summary)
	}
}

func TestEachFormatOfAToolGivesTheSameRuns(t *testing.T) {
	lines := strings.Split(strings.TrimSpace(fixture(t, "llama-bench.jsonl")), "\n")
	array, _ := json.MarshalIndent(lo.Map(lines, func(line string, _ int) json.RawMessage { return []byte(line) }), "", "  ")
	for _, test := range []struct{ texts, want []string }{
		{
			[]string{fixture(t, "llama-bench.csv"), fixture(t, "llama-bench.jsonl"), string(array), `{"results": ` + string(array) + `}`},
			[]string{"pp512: avg_ts=1280.00125±1.600125", "tg128 @ d4096: avg_ts=50.000125±0.078125"},
		},
		{
			[]string{fixture(t, "llama-benchy.md"), fixture(t, "llama-benchy.csv"), fixture(t, "llama-benchy.json")},
			[]string{
				"pp2048 @ d4096 (c2): pp_throughput=900.5±1.5 pp_req_throughput=450.25±2 ttfr=4600±9 est_ppt=4500±9 e2e_ttft=4610±9",
				"tg32 @ d4096 (c2): tg_throughput=60.5±0.25 tg_req_throughput=30.25±0.5 peak_throughput=64±0 peak_req_throughput=32±0",
			},
		},
	} {
		for _, text := range test.texts {
			result := mustRead(t, text)
			equal(t, "figures", numbers(result), test.want)
			equal(t, "ids", runIDs(result), runIDs(mustRead(t, test.texts[0])))
			equal(t, "skipped", result.Skipped, []Skip{})
		}
	}
}

func TestBenchysGenerationRowsAreToldApartByTheirPrompts(t *testing.T) {
	result := mustRead(t, "| model | test | t/s | peak t/s |\n| m | pp128 | 9 | |\n| m | tg32 | 5 | 6 |\n| m | pp256 | 8 | |\n| m | tg32 | 4 | 6 |")
	equal(t, "arms", lo.Map(result.Runs, func(run record.Run, _ int) string { return run.Arm }),
		[]string{"pp128", "tg32, prompt_size=128", "pp256", "tg32, prompt_size=256"})
}

func TestLlamaBenchOf2024(t *testing.T) {
	run := mustRead(t, "build_commit,cuda,vulkan,sycl,cpu_info,gpu_info,n_gpu_layers,n_prompt,n_gen,avg_ts,stddev_ts\nabc,0,0,0,Xeon,,99,0,128,9.5,0.1").Runs[0]
	equal(t, "where it ran", []any{run.Identity.Engine.Backend, run.Identity.Devices}, []any{"cpu", []record.Device{{ID: "cpu", Kind: record.CPU, Name: "Xeon"}}})
}

func TestVLLMsTokenTimesGiveAssaysMetrics(t *testing.T) {
	result := mustRead(t, fixture(t, "vllm.json"))
	want := []string{"at most 2 at once: output_throughput=4 total_output_tokens=8 duration=2 median_ttft_ms=750 p99.9_itl_ms=250"}
	equal(t, "figures", numbers(result), want)
	equal(t, "figures as printed", numbers(mustRead(t, fixture(t, "vllm.log"))), want)
	equal(t, "figures as Python wrote them", numbers(mustRead(t, strings.NewReplacer(`"inf"`, "Infinity", "null", "NaN").Replace(fixture(t, "vllm.json")))), want)

	respelled := strings.NewReplacer("[3, 5, 0]", `[3.0, "5", 0,]`, "[0.5,", `["0.5",`).Replace(fixture(t, "vllm.json"))
	equal(t, "requests after a converter", mustRead(t, respelled).Runs[0].Requests, result.Runs[0].Requests)

	run := result.Runs[0]
	summary := analysis.Summarize(run)
	equal(t, "decode", lo.Map(summary.Requests, func(r analysis.RequestResult, _ int) *float64 { return r.DecodeTokS }), []*float64{new(10.0), new(4.0), nil})
	equal(t, "aggregate", summary.Metrics[analysis.Aggregate].Median, new(4.0))
	equal(t, "failure", summary.Requests[2].Error, new("ServerDisconnectedError"))
	equal(t, "date", run.Started, time.Date(2026, 8, 16, 6, 38, 31, 0, time.UTC))
	contains(t, "notes", fmt.Sprint(result.Notes), "1 of 3 requests failed")
	if settings := run.Imported.Settings; settings["gpu"] != "Example GPU" || strings.Contains(settings["api_key"], "private") {
		t.Errorf("the settings are %v, want the metadata with its key masked", settings)
	}

	unordered := analysis.Summarize(mustRead(t, strings.Replace(fixture(t, "vllm.json"), "start_times", "other", 1)).Runs[0])
	equal(t, "aggregate without the times of sending", unordered.Metrics[analysis.Aggregate].Median, (*float64)(nil))
	equal(t, "TTFT without them", unordered.Metrics[analysis.TTFT].Median, new(750.0))
}

func TestVLLMsZerosAreNoMeasurementWhenEveryRequestFailed(t *testing.T) {
	run := mustRead(t, `{"num_prompts": 5, "completed": 0, "output_throughput": 0.0, "mean_ttft_ms": 0.0}`).Runs[0]
	if figures := run.Imported.Figures; len(figures) != 1 || figures[0].Value != nil || *run.Imported.Failed != 5 {
		t.Errorf("got %+v", run.Imported)
	}
}

// b70Row has its first and hundredth token at the given times, and 20 tokens more.
func b70Row(id, key string, first, hundredth float64) map[string]any {
	offsets := lo.Times(120, func(i int) float64 { return first + float64(i)*(hundredth-first)/99 })
	return map[string]any{
		"prompt_id": id, key: offsets, "prompt_tokens": 61, "completion_tokens": 120, "cached_tokens": 0,
		"elapsed_s": offsets[119], "tok_s_1_100_after_ttft": 100 / (hundredth - first),
	}
}

func TestB70RowsGiveTheLabsFigureAndAssays(t *testing.T) {
	exact := b70Row("own", "token_id_offsets_s", 0.2, 1.19)
	exact["chunk_offsets_s"], exact["prompt_class"] = []float64{0.2, 9}, "prose"
	text, _ := json.MarshalIndent(map[string]any{"realistic_final_gate": map[string]any{"passed": false}, "rows": []any{
		b70Row("code-review", "chunk_offsets_s", 0.279444672, 1.066842169), // the lab's record begins so
		b70Row("sql-debugging", "chunk_offsets_s", 0.2, 0.695),
		exact,
		map[string]any{"prompt_id": "backwards", "chunk_offsets_s": []float64{2, 1}},
	}}, "", " ")
	result := mustRead(t, string(text))
	run, summary := result.Runs[0], analysis.Summarize(result.Runs[0])
	equal(t, "the lab's median", run.Imported.Figures[0].Value, new(127.0007))
	equal(t, "Assay's median", summary.Metrics[analysis.Decode].Median, new(125.7307))
	equal(t, "Assay's balanced", summary.Metrics[analysis.Decode].Balanced, new(((125.7307+200)/2+100)/2))
	contains(t, "skipped", fmt.Sprint(result.Skipped), "row 4 (backwards)")
	contains(t, "limits", limitText(run), "FAILED the lab's own gate")
}

func TestB70SummaryGivesTheLaunch(t *testing.T) {
	run := mustRead(t, fixture(t, "b70-summary.json")).Runs[0]
	equal(t, "headline", []any{run.Imported.Figures[0].Name, *run.Imported.Figures[0].Value}, []any{"median_tok_s_1_100_after_ttft", 122.5})
	equal(t, "engine", run.Identity.Engine, record.Engine{
		Kind: record.LlamaCpp, Version: "1a2b3c4", Backend: "sycl", Speculation: "draft-mtp", Profilers: []string{"LLAMA_MTP_DRAFT_PROFILE"},
	})
	equal(t, "settings that were set", len(run.Imported.Settings), 4)
	equal(t, "date", run.Started, time.Date(2026, 7, 1, 8, 47, 28, 0, time.UTC))
	contains(t, "limits", limitText(run), "canaries FAILED", "profiler")
}

func TestEverySkippedRowIsReported(t *testing.T) {
	csv, jsonl, markdown := fixture(t, "llama-bench.csv"), fixture(t, "llama-bench.jsonl"), fixture(t, "llama-bench.log")
	first, _, _ := strings.Cut(jsonl, "\n")
	for _, test := range []struct {
		text   string
		runs   int
		line   int
		reason string
	}{
		{strings.Replace(csv, "1280.001250", "fast", 1), 1, 2, `avg_ts is "fast"`},
		{strings.Replace(csv, "1280.001250", "-5", 1), 1, 2, "no number"},
		{strings.Replace(csv, "1280.001250", "nan", 1), 1, 2, "no rate"},
		{strings.Replace(csv, `"CUDA",`, "", 1), 1, 2, "19 values where the header on line 1 has 20"},
		{csv + "Total,,,,,,,,,,,,512,128,4096,,9,9,1330.0,1.6", 2, 4, "names no model"},
		{csv[:len(csv)-16], 1, 3, "never closed"},
		{csv + `"1a2b3c4","9000"`, 2, 4, "2 values"},
		{first[:len(first)-40] + "\n" + jsonl, 2, 1, "cut short"},
		{strings.Split(first, `"n_gen"`)[0] + "\n" + jsonl, 2, 1, "cut short"},
		{jsonl + `{"hello": 1}`, 2, 3, "no result"},
		{strings.Replace(jsonl, "1280.00125", "1280,00125", 1), 1, 1, "damaged"},
		{strings.Replace(markdown, "41.25 ± 0.10 |", "41.2", 1), 3, 13, "cut short"},
		{strings.Replace(markdown, "41.25 ± 0.10", "inf ± -nan", 1), 3, 13, "no number"},
		{strings.Replace(markdown, "tg32 @ d32768", "other", 1), 3, 13, "names no test"},
		{strings.Replace(fixture(t, "llama-benchy.json"), `"tg_throughput": {`, `"tg_throughput": null, "x": {`, 1), 1, 1, "tg32 @ d4096 (c2) has no rate"},
		{"model;test;t/s\nm;pp512;1,932\nm;tg128;50", 1, 2, "whether its comma is decimal"},
	} {
		result := mustRead(t, test.text)
		if len(result.Runs) != test.runs || len(result.Skipped) != 1 || result.Skipped[0].Line != test.line || !strings.Contains(result.Skipped[0].Reason, test.reason) {
			t.Errorf("got %d runs and %+v, want %d and %q on line %d", len(result.Runs), result.Skipped, test.runs, test.reason, test.line)
		}
	}
}

func TestAFileWithoutResultsSaysWhy(t *testing.T) {
	header, _, _ := strings.Cut(fixture(t, "llama-bench.csv"), "\n")
	for _, test := range [][2]string{
		{"", "is empty"},
		{header, "file:1: llama-bench wrote a header and no rows"},
		{"| model | test | t/s |\n|--|--|--|\n", "header and no rows"},
		{`{"latency_mode": "api", "benchmarks": []}`, "header and no rows"},
		{`{"latency_mode": "api", "benchmarks": [{"prompt_size": 8, "pp_throughput": null}]}`, "pp8 has no rate"},
		{"main: error: failed to load model 'x.gguf'", "failed to load model"},
		{fixture(t, "llama-benchy.json")[:400], "cut short"},
		{`{"avg_ts": ` + strings.Repeat("[", maxValues), "keys and lists"},
		{"name,age\nA,3", "no results in a format"},
		{"PK\x03\x04\x14\x00", "a workbook as CSV"},
		{"| tg128 | 50.00 \xb1 0.10 |", "save it as UTF-8"},
		{"model,test,t/s\n" + strings.Repeat("m,pp1,1\n", maxRows+1), "over 50000 rows"},
		{strings.Repeat(`{ "avg_ts": `, 20_000), "too damaged"},
	} {
		_, err := Read("folder/file", []byte(test[0]))
		if problems := fault.Inputs(err); len(problems) == 0 || problems[0].File != "folder/file" || !strings.Contains(err.Error(), test[1]) {
			t.Errorf("%.60q: got %v, want bad input with %q", test[0], err, test[1])
		}
	}
}

func TestRowsKeepTheirIDsAsAFileGrows(t *testing.T) {
	short := "| model | test | t/s |\n| m | tg128 | 50.00 ± 0.00 |\n"
	before, after := runIDs(mustRead(t, short)), runIDs(mustRead(t, short+short+"| m | tg128 | 51.00 ± 0.00 |"))
	if !slices.Contains(after, before[0]) || len(lo.Uniq(after)) != 3 {
		t.Errorf("got %v and then %v", before, after)
	}
}

func FuzzRead(f *testing.F) {
	files, _ := os.ReadDir("testdata")
	for _, file := range files {
		f.Add([]byte(fixture(f, file.Name())))
	}
	f.Add([]byte(`{"rows": [{"chunk_offsets_s": [0.1, 0.2], "completion_tokens": 2, "elapsed_s": 1}]}`))
	f.Fuzz(func(t *testing.T, raw []byte) {
		result, err := Read("file", raw)
		if err != nil {
			if len(fault.Inputs(err)) == 0 {
				t.Errorf("%v is not reported as bad input", err)
			}
			return
		}
		for _, run := range result.Runs {
			if _, err := json.Marshal([]any{run, analysis.Summarize(run)}); err != nil {
				t.Errorf("the run cannot be stored: %v", err)
			}
		}
		equal(t, "ids", lo.Uniq(runIDs(result)), runIDs(result))
	})
}
