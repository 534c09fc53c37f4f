package importer

import (
	"fmt"
	"strings"
	"testing"

	"assay/backend/record"
)

func arms(result Result) []string {
	var names []string
	for _, arm := range result.Experiments[0].Plan.Arms {
		names = append(names, arm.Name)
	}
	return names
}

func TestEachToolsFigures(t *testing.T) {
	const lemonade = "chat-short: mean_tps=50.5 min_tps=50 max_tps=51 mean_ttft_ms=120.5 min_ttft_ms=110 max_ttft_ms=131"
	const sglang = "all at once: output_throughput=200.5 total_output_tokens=400 total_output_tokens_retokenized=390 mean_e2e_latency_ms=1500.25"
	const guide = "concurrent, at most 4 at once: output_tokens_per_second=200.5 mean_time_to_first_token_ms=80.25 median_time_to_first_token_ms=75.5"
	const aiperf = ": output_token_throughput=1200.5 request_throughput=2.5 avg_time_to_first_token=80.25 p99_time_to_first_token=95.5"
	for file, want := range map[string]struct {
		tool, model string
		figures     []string
	}{
		"llama-sweep-bench.log": {sweepTool, "example-8B-IQ4_KS.gguf", []string{
			"pp512: speed_pp=1280", "tg128: speed_tg=50", "pp512 @ d512: speed_pp=1000", "tg128 @ d512: speed_tg=40",
		}},
		"llama-batched-bench.log": {batchedTool, "", []string{"pp32 (c2): speed_pp=640", "tg8 @ d32 (c2): speed_tg=40 speed=160"}},
		"llama-perplexity.log": {perplexityTool, "", []string{
			"perplexity: ppl=6.25±0.04125",
			"KL divergence: kld_mean=0.03125±0.00025 kld_median=0 kld_p99=0.25 kld_max=4.5 same_top_p=91.5±0.075 ppl=6.5±0.04 ppl_base=6.25±0.03",
		}},
		"compare-llama-bench.md": {llamaBenchTool, "llama 8B Q4_0", []string{"pp512 @ d4096: avg_ts=1000.5", "pp512 @ d4096: avg_ts=1100.55"}},
		"llama-bench.sql":        {llamaBenchTool, "m.gguf", []string{"tg128: avg_ts=50.125±0.25"}},
		"ollama.log": {ollamaTool, "example:8b", []string{"one answer: eval_rate=50 prompt_eval_rate=80 eval_count=3000 prompt_eval_count=16 " +
			"eval_duration=60000 prompt_eval_duration=200 load_duration=20.5 total_duration=62500"}},
		"lemonade.log":  {lemonadeTool, "Example-8B-GGUF", []string{lemonade}},
		"lemonade.json": {lemonadeTool, "Example-8B-GGUF", []string{lemonade}},
		"sglang.log":    {sglangTool, "", []string{sglang}},
		"sglang.jsonl":  {sglangTool, "example/model", []string{sglang}},
		"guidellm.json": {guideTool, "example/model", []string{guide}},
		"guidellm.csv":  {guideTool, "example/model", []string{guide}},
		"aiperf.json":   {aiperfTool, "example/model", []string{"at most 4 at once" + aiperf}},
		"aiperf.csv":    {aiperfTool, "", []string{"unknown load" + aiperf}},
		"aiperf.log":    {aiperfTool, "", []string{"unknown load" + aiperf}},
	} {
		result := mustRead(t, fixture(t, file))
		equal(t, file, numbers(result), want.figures)
		equal(t, file, []any{result.Runs[0].Imported.Tool, result.Runs[0].Identity.Model.Name, len(result.Skipped)}, []any{want.tool, want.model, 0})

		joined := mustRead(t, fixture(t, file)+fixture(t, "llama-bench.log"))
		equal(t, file+" and a table after it", len(joined.Runs), len(result.Runs)+4)
	}
}

func TestASweepsJSONLinesGiveWhatItsTableGives(t *testing.T) {
	got := mustRead(t, `{"n_ubatch": 512, "pp": 512, "tg": 128, "n_kv": 512, "t_pp": 0.512, "speed_pp": 1000.0, "t_tg": 3.2, "speed_tg": 40.0 }`)
	table := mustRead(t, fixture(t, "llama-sweep-bench.log"))
	equal(t, "figures", numbers(got), numbers(table)[2:])
	deep := table.Runs[3]
	equal(t, "facts", []any{deep.Workload.Depths, deep.Imported.Version, deep.Imported.Settings["flash_attn"]}, []any{[]int{512}, "1a2b3c4d (3700)", "1"})
}

func TestGenerationAfterAPromptIsADepth(t *testing.T) {
	for _, text := range []string{
		"| model | test | t/s |\n| m | tg64@pp8192 | 20.5 |",
		`{"model_type": "m", "n_prompt": 8192, "n_gen": 64, "avg_ts": 20.5, "test": "tg64@pp8192"}`,
	} {
		run := mustRead(t, text).Runs[0]
		equal(t, text, []any{run.Imported.Test, run.Workload.Lane}, []any{"tg64 @ d8192", record.LongContext})
		contains(t, text, run.Imported.Figures[0].Definition, "Generated tokens over")
	}
}

func TestWhatTellsResultsApartNamesTheirArms(t *testing.T) {
	table := func(rate int) string {
		return fmt.Sprintf("| model | test | t/s |\n|--|--|--|\n| m | tg128 | %d.5 |\n\n", rate)
	}
	for text, want := range map[string][]string{
		fixture(t, "compare-llama-bench.md"):                                    {"pp512 @ d4096, label=master", "pp512 @ d4096, label=Fused-RMS"},
		table(1) + "build: 1a2b3c4 (90)\n" + table(2) + "build: b91-rocm (0)\n": {"tg128, build 1a2b3c4 (90)", "tg128, build b91-rocm (0)"},
		"## Vulkan\n" + table(1) + "ROCm 7:\n" + table(2):                       {"tg128, Vulkan", "tg128, ROCm 7"},
		table(1) + "| model | fa | test | t/s |\n| m | 1 | tg128 | 2.5 |":       {"tg128, fa=unset", "tg128, fa=1"},
		"build_commit,n_gen,avg_ts\naaa,128,1.5\nbbb,128,2.5":                   {"tg128, build aaa", "tg128, build bbb"},
		"a,b,c,d,e,n_gen,avg_ts\n0,0,0,0,0,8,1\n0,0,0,0,1,8,2\n1,1,1,1,1,8,3": {
			"tg8, a=0, b=0, c=0, d=0, e=0", "tg8, a=0, b=0, c=0, d=0, e=1", "tg8, a=1, b=1, c=1, d=1",
		},
		table(1) + table(2): {"tg128"},
	} {
		equal(t, text, arms(mustRead(t, text)), want)
	}
}

func TestNoTableIsDroppedWithoutAWord(t *testing.T) {
	const known = "| model | test | t/s |\n|--|--|--|\n| m | tg128 | 50.5 |\n\n"
	for text, line := range map[string]int{
		known + "| model | test | watts |\n|--|--|--|\n| m | tg128 | 90.5 |\n":     5,
		"| quant | pp512 | tg128 |\n|--|--|--|\n| Q4 | 900.5 | 50.5 |\n\n" + known: 1,
		"| m | pp512 | 900.5 |\n| m | tg32 | 60.5 |\n\n" + known:                   1,
	} {
		result := mustRead(t, text)
		equal(t, text, numbers(result), []string{"tg128: avg_ts=50.5"})
		if len(result.Skipped) != 1 || result.Skipped[0].Line != line || !strings.Contains(result.Skipped[0].Reason, "left out") {
			t.Errorf("%s: skipped %+v, want line %d", text, result.Skipped, line)
		}
	}
}

func TestQuotedCells(t *testing.T) {
	for _, text := range []string{
		"\"model_type\"\t\"note\"\t\"n_gen\"\t\"avg_ts\"\n\"m\"\t\"\"\t\"128\"\t\"50.5\"\n",
		"\"model_type\tnote\tx\tn_gen\tavg_ts\"\n\"m\t\t\t128\t50.5\"\n",
		"model_type,note,n_gen,avg_ts\nm,\"first line\nsecond, with a comma\",128,50.5\n",
		"model_type,\"my\nnote\",n_gen,avg_ts\nm,,128,50.5\n",
	} {
		result := mustRead(t, text)
		equal(t, text, []any{numbers(result), len(result.Skipped)}, []any{[]string{"tg128: avg_ts=50.5"}, 0})
	}
}

func TestAnUnknownRequestRateIsNotAllAtOnce(t *testing.T) {
	printed := strings.Replace(fixture(t, "vllm.log"), "Maximum request concurrency", "Other", 1)
	for text, want := range map[string]string{
		printed:                                    "unknown load",
		"Traffic request rate: inf\n" + printed:    "all at once",
		"Traffic request rate: 2.0\n" + printed:    "2 req/s",
		`{"output_throughput": 5, "completed": 1}`: "unknown load",
	} {
		equal(t, text, mustRead(t, text).Runs[0].Imported.Test, want)
	}
}
