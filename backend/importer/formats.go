package importer

import (
	"slices"
	"strings"
)

// A tool's output is a table, a JSON object or a printed summary. Each shape has a list here, in the order of trying.

const formatsFix = "give the output of llama-bench, llama-batched-bench, llama-sweep-bench, llama-perplexity, llama-benchy, " +
	"vllm bench serve, SGLang's bench_serving, guidellm, aiperf, lemonade bench, ollama run --verbose or the B70 lab"

// layout is one tool's table.
type layout struct {
	tool    string
	matches func(header fields) bool
	readRow func(f *harvest, t *table, line int, row fields)
}

// layouts has llama-benchy first, since its columns include llama-bench's.
var layouts = []layout{
	{benchyTool, having("test_name", "t_s_mean"), readBenchyRow},
	{benchyTool, isBenchyMarkdown, readBenchyRow},
	{llamaBenchTool, having("test", "t/s"), readLlamaBenchMarkdown},
	{llamaBenchTool, isBeforeAndAfter, readBeforeAndAfter},
	{llamaBenchTool, having("avg_ts"), asRow(readLlamaBenchRecord)},
	{batchedTool, func(h fields) bool { return isBatchedMarkdown(h) && h.has("b") }, readBatchedRow},
	{sweepTool, isBatchedMarkdown, readBatchedRow},
	{vllmTool, having("output_throughput"), asRow(readVLLM)},
}

// headerHints spare most lines the work of being split.
var headerHints = []string{"t/s", "avg_ts", "avg ts", "t_s_mean", "t s mean", "output_throughput", "output throughput"}

type objectReader func(f *harvest, line int, object fields)

// objects have a mark each: a key that shows a result to be inside an object that is damaged or is not one itself.
var objects = []struct {
	mark    string
	matches func(fields) bool
	read    objectReader
}{
	{`"avg_ts"`, having("avg_ts"), readLlamaBenchRecord},
	{`"avg_ts"`, having("build_commit", "n_prompt"), readLlamaBenchRecord},
	{`"speed_tg"`, having("n_kv", "speed_tg"), readBatchedJSON},
	{`"output_tokens_per_second"`, holding("benchmarks", `"output_tokens_per_second"`, `"successful"`), readGuideJSON},
	{`"latency_mode"`, having("benchmarks", "latency_mode"), readBenchyJSON},
	{`"latency_mode"`, having("benchmarks", "max_concurrency"), readBenchyJSON},
	{`"output_token_throughput"`, holding("request_throughput", `"avg"`, `"unit"`), readAIPerfJSON},
	{`"output_throughput"`, having("output_throughput"), readVLLM},
	{`"output_throughput"`, having("num_prompts", "completed"), readVLLM},
	{`"failed_runs"`, holding("models", `"scenarios"`, `"failed_runs"`), readLemonadeJSON},
	{`"failed_runs"`, holding("results", `"scenarios"`, `"failed_runs"`), readLemonadeJSON},
	{`"bench_summary"`, having("bench_summary"), readB70},
	{`"realistic_final_gate"`, having("realistic_final_gate"), readB70},
	{`"chunk_offsets_s"`, holding("rows", `_offsets_s"`), readB70},
}

// place is where a printed summary begins.
type place struct {
	line int
	text string // of that line
	rest string // of the file, from that line
}

// lines gives the first lines of the rest.
func (p place) lines(most int) []string {
	var lines []string
	for line := range strings.Lines(p.rest) {
		if len(lines) == most || len(lines) > 0 && len(line) > 8*maxRowBytes {
			break
		}
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	return lines
}

// summaries each return how many bytes they read, if that is more than their first line.
var summaries = []struct {
	opens func(line string) bool
	read  func(*harvest, place) int
}{
	{saying(vllmBanner), readVLLMConsole},
	{saying("INSERT INTO ", "avg_ts"), readLlamaBenchSQL},
	{saying("Final estimate: PPL"), readPerplexity},
	{saying("== Perplexity statistics"), readDivergence},
	{saying("== KL divergence statistics"), readDivergence},
	{opensOllama, readOllama},
	{opensGuideCSV, readGuideCSV},
	{func(line string) bool { return strings.Contains(line, "TPS") && lemonadeHeader.MatchString(line) }, readLemonadeTable},
	{func(line string) bool {
		return (strings.Contains(line, "etric") || strings.Contains(line, "ETRIC")) && aiperfHeader.MatchString(line)
	}, readAIPerfTable},
}

func having(names ...string) func(fields) bool {
	return func(f fields) bool { return f.has(names...) }
}

// holding matches an object that has a part with all of these texts in it.
func holding(part string, texts ...string) func(fields) bool {
	holds := saying(texts...)
	return func(f fields) bool { return holds(f.nested[part]) }
}

func saying(texts ...string) func(string) bool {
	return func(line string) bool {
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(line, text) })
	}
}

func asRow(read objectReader) func(*harvest, *table, int, fields) {
	return func(f *harvest, _ *table, line int, row fields) { read(f, line, row) }
}

func readerOf(object fields) objectReader {
	for _, known := range objects {
		if known.matches(object) {
			return known.read
		}
	}
	return nil
}

func mentionsResult(source string) bool {
	for _, known := range objects {
		if strings.Contains(source, known.mark) {
			return true
		}
	}
	return false
}

func summaryReader(line string) func(*harvest, place) int {
	for _, known := range summaries {
		if len(line) <= maxRowBytes && known.opens(line) {
			return known.read
		}
	}
	return nil
}
