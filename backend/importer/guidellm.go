package importer

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"assay/internal/userfile"
)

const guideTool = "guidellm"

var (
	guideSpread  = []string{"mean", "median", "p99"}
	guideMetrics = []distribution{
		{"output_tokens_per_second", unitRate, "Generated tokens a second of the successful requests together. The tool's printed summary counts unfinished ones too.", guideSpread[:1]},
		{"tokens_per_second", unitRate, "Prompt and generated tokens a second of the successful requests together.", guideSpread[:1]},
		{"requests_per_second", "req/s", "Successful requests a second.", guideSpread[:1]},
		{"request_concurrency", "requests", "Successful requests in flight, on average.", guideSpread[:1]},
		{"time_to_first_token_ms", unitMs, "the time from sending to the first token", guideSpread},
		{"inter_token_latency_ms", unitMs, "each request's time after the first token, over its tokens less one", guideSpread},
		{"time_per_output_token_ms", unitMs, "each request's time to the last token, over its tokens", guideSpread},
		{"request_latency", "s", "the whole request", guideSpread},
		{"prompt_token_count", "tokens", "Prompt tokens of a request, on average.", guideSpread[:1]},
		{"output_token_count", "tokens", "Generated tokens of a request, on average.", guideSpread[:1]},
	}
	// guideColumns gives each metric's first two headings in the CSV.
	guideColumns = map[string]string{
		"output_tokens_per_second": "Token Throughput|Successful Output Tokens/Sec",
		"tokens_per_second":        "Token Throughput|Successful Total Tokens/Sec",
		"requests_per_second":      "Server Throughput|Successful Requests/Sec",
		"request_concurrency":      "Server Throughput|Successful Concurrency",
		"time_to_first_token_ms":   "Time to First Token|Successful ms",
		"inter_token_latency_ms":   "Inter Token Latency|Successful ms",
		"time_per_output_token_ms": "Time per Output Token|Successful ms",
		"request_latency":          "Request Latency|Successful Sec",
		"prompt_token_count":       "Token Metrics|Successful Input Tokens",
		"output_token_count":       "Token Metrics|Successful Output Tokens",
	}
	guideStrategy = regexp.MustCompile(`^(\w+)(?:@([\d.]+))?`)
)

// newGuide takes the strategy's type, and its streams or its rate.
func newGuide(model, strategy string, amount *float64, totals fields) *result {
	var sent load
	switch strategy {
	case "synchronous":
		sent.limit = 1
	case "concurrent":
		sent.limit = int(lo.FromPtr(amount))
	case "constant", "poisson":
		sent.rate = amount
	}
	r := newServing(guideTool, strategy, model, sent)
	r.Imported.Completed, _ = totals.count("successful")
	r.Imported.Failed, _ = totals.count("errored")
	if unfinished := totals.integer("incomplete"); unfinished > 0 {
		r.caveatf("The figures leave out %d requests that were unfinished when the benchmark ended.", unfinished)
	}
	r.caveatf("The file does not name the engine or its hardware.")
	return r
}

// readGuideJSON also knows where the versions before 0.4 keep the strategy, the model and the counts.
func readGuideJSON(f *harvest, line int, report fields) {
	benchmarks, err := list(report, "benchmarks", maxRows, jsonObject)
	if err != nil {
		f.add(line, nil, err)
	}
	for i, benchmark := range benchmarks {
		config, metrics := benchmark.object("config", "args", "scheduler"), benchmark.object("metrics")
		strategy := config.object("strategy")
		streams, _ := strategy.number("streams")
		rate, _ := strategy.number("rate")
		model := cmp.Or(config.object("backend").text("model"), benchmark.object("worker").text("backend_model"))
		totals := benchmark.object("request_totals")
		if metrics.has("request_totals") {
			totals = metrics.object("request_totals")
		}
		r := newGuide(model, strategy.text("type_"), cmp.Or(streams, rate), totals)
		r.Imported.Version = report.object("metadata").text("guidellm_version")
		if start := benchmark.seconds("start_time"); start > 0 {
			r.Started = parseTime(time.Unix(int64(start), 0).UTC().Format(time.RFC3339))
		}
		r.Elapsed = elapsed(benchmark.seconds("duration"))
		err := r.addDistributions(guideMetrics, func(metric string) fields {
			stats := metrics.object(metric).object("successful")
			maps.Copy(stats.plain, stats.object("percentiles").plain)
			return stats
		})
		if err != nil {
			err = fmt.Errorf("benchmark %d: %w", i+1, err)
		}
		f.add(line, r, err)
	}
}

func (f fields) seconds(name string) float64 {
	value, _ := f.number(name)
	return lo.FromPtr(value)
}

func opensGuideCSV(line string) bool {
	return strings.Contains(line, "Run Info") && strings.Contains(line, "Token Throughput")
}

func isNarrow(line string) bool {
	const fewestColumns = 8
	return trim(line) != "" && strings.Count(line, ",")+strings.Count(line, ";")+strings.Count(line, "\t") < fewestColumns
}

// readGuideCSV reads a sheet whose columns have three headings each.
func readGuideCSV(f *harvest, at place) int {
	const headings, longest = 3, 10_000
	// The sheet ends before the first line that is not as wide as a row.
	lines := at.lines(longest)
	if end := slices.IndexFunc(lines, isNarrow); end > 0 {
		lines = lines[:end]
	}
	text := strings.Join(lines, "\n")
	rows, err := userfile.Rows(text, widestSeparator(at.text))
	if err != nil || len(rows) <= headings {
		f.skipf(at.line, "guidellm's sheet is cut short, or has no benchmark")
		return len(text)
	}
	for _, row := range rows[headings:] {
		cells, decimal := map[string]fields{}, byte(0)
		for i, cell := range row.Cells {
			if plainNumber.MatchString(strings.Replace(cell, ",", ".", 1)) {
				decimal = cmp.Or(decimal, decimalMark(cell))
			}
			group := lo.NthOrEmpty(rows[0].Cells, i) + "|" + lo.NthOrEmpty(rows[1].Cells, i)
			if cells[group].plain == nil {
				cells[group] = fields{plain: map[string]string{}}
			}
			cells[group].plain[columnName(lo.NthOrEmpty(rows[2].Cells, i))] = trim(cell)
		}
		strategy := guideStrategy.FindStringSubmatch(cells["Benchmark|Strategy"].text(""))
		if strategy == nil {
			f.skipf(at.line+row.Line-1, "the row names no strategy")
			continue
		}
		amount, _ := fields{plain: map[string]string{"": strategy[2]}}.number("")
		backend, _ := jsonObject(cells["Run Info|Backend"].plain[""])
		totals := fields{plain: map[string]string{}}
		for _, status := range []string{"Successful", "Incomplete", "Errored"} {
			totals.plain[columnName(status)] = cells["Request Counts|"+status].text("")
		}
		r := newGuide(backend.text("model"), strategy[1], amount, totals)
		r.Started = parseTime(cells["Timings|Start Time"].text(""))
		f.add(at.line+row.Line-1, r, r.addDistributions(guideMetrics, func(metric string) fields {
			return fields{plain: cells[guideColumns[metric]].plain, decimal: decimal}
		}))
	}
	return len(text)
}
