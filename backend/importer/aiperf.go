package importer

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/internal/userfile"
)

const aiperfTool = "aiperf"

var (
	aiperfSpread  = []string{"avg", "p50", "p90", "p99"}
	aiperfMetrics = []distribution{
		{"output_token_throughput", unitRate, "All generated tokens over the whole benchmark's duration.", aiperfSpread[:1]},
		{"request_throughput", "req/s", "Completed requests over the whole benchmark's duration.", aiperfSpread[:1]},
		{"output_token_throughput_per_user", unitRate, "each request's tokens less one, over its time after the first", aiperfSpread},
		{"time_to_first_token", unitMs, "the time from sending to the first chunk", aiperfSpread},
		{"inter_token_latency", unitMs, "each request's time after the first chunk, over its tokens less one", aiperfSpread},
		{"request_latency", unitMs, "the time from sending to the last chunk", aiperfSpread},
		{"input_sequence_length", "tokens", "Prompt tokens of a request, on average.", aiperfSpread[:1]},
		{"output_sequence_length", "tokens", "Generated tokens of a request, on average.", aiperfSpread[:1]},
	}
	aiperfHeader = regexp.MustCompile(`(?i)Metric"?\s*[,;\t|┃│]\s*"?avg"?\s*[,;\t|┃│]\s*"?min`)
	boxBars      = strings.NewReplacer("┃", "|", "│", "|")
)

func newAIPerf(tool, model string, sent load, statsOf func(metric string) fields) (*result, error) {
	r := newServing(tool, "", model, sent)
	r.Imported.Completed, _ = statsOf("request_count").count("avg")
	r.Imported.Failed, _ = statsOf("error_request_count").count("avg")
	r.caveatf("The file does not name the engine. Tokens are counted by the tool's own tokenizer unless it was told otherwise.")
	return r, r.addDistributions(aiperfMetrics, statsOf)
}

// readAIPerfJSON also serves GenAI-Perf, whose export AIPerf's follows.
func readAIPerfJSON(f *harvest, line int, report fields) {
	tool, config := aiperfTool, report.object("input_config")
	if config.has("perf_analyzer") {
		tool = "genai-perf"
	}
	phase := config.object("loadgen")
	phases, _ := list(config, "phases", maxRows, jsonObject)
	phases = slices.DeleteFunc(phases, func(p fields) bool { return p.text("exclude_from_results") == "true" || p.text("name") == "warmup" })
	if len(phases) == 1 {
		phase = phases[0]
	}
	rate, _ := phase.number("rate")
	olderRate, _ := phase.number("request_rate")
	names, _ := list(config.object("endpoint"), "model_names", maxRows, jsonText)
	model := cmp.Or(config.object("models").first("items").text("name"), excerpt(lo.FirstOrEmpty(names)))
	sent := load{rate: cmp.Or(rate, olderRate), limit: phase.integer("concurrency")}
	r, err := newAIPerf(tool, model, sent, func(metric string) fields { return report.object(metric) })
	r.Imported.Version, r.Started = report.text("aiperf_version"), parseTime(report.text("start_time"))
	r.Elapsed = elapsed(report.object("benchmark_duration").seconds("avg"))
	if report.text("was_cancelled") == "true" || report.text("is_complete") == "false" {
		r.caveatf("The benchmark was cancelled or is incomplete.")
	}
	f.add(line, r, err)
}

// readAIPerfTable reads the CSV and the printed table: a row a metric, with neither the model nor the load.
func readAIPerfTable(f *harvest, at place) int {
	const longest = 400 // lines
	delimiter := widestSeparator(boxBars.Replace(at.text))
	var columns, names []string
	var rows []fields
	length, decimal := 0, byte(0)
	for i, line := range at.lines(longest) {
		cells := userfile.Cells(strings.Trim(boxBars.Replace(trim(line)), "|"), delimiter)
		ours := len(cells) == 0 || strings.ContainsAny(line, "━─") || len(cells) > 1 && !strings.Contains(line, "{") && parseHeader(line) == nil
		if i > 0 && (!ours || aiperfHeader.MatchString(line)) {
			break
		}
		if length += len(line) + 1; strings.ContainsAny(line, "└╰") {
			break
		}
		switch {
		case len(cells) < 2:
		case strings.HasSuffix(columnName(cells[0]), "metric"):
			columns = lo.Map(cells, func(cell string, _ int) string { return strings.Replace(columnName(cell), "value", "avg", 1) })
		case trim(strings.Join(cells[1:], "")) == "" && len(names) > 0:
			names[len(names)-1] += " " + cells[0] // a narrow terminal wraps a name
		default:
			row := fields{plain: map[string]string{}}
			for i, cell := range cells[:min(len(cells), len(columns))] {
				row.plain[columns[i]] = trim(cell)
			}
			decimal = cmp.Or(decimal, decimalMark(row.plain["avg"]))
			names, rows = append(names, cells[0]), append(rows, row)
		}
	}
	byMetric := map[string]fields{}
	for i, name := range names {
		name, _, _ = strings.Cut(name, "(")
		byMetric[columnName(name)] = fields{plain: rows[i].plain, decimal: decimal}
	}
	if byMetric["output_token_throughput"].plain == nil {
		f.notef("The table on line %d was left out: of aiperf's tables, the one with Output Token Throughput is read.", at.line)
		return length
	}
	r, err := newAIPerf(aiperfTool, "", load{}, func(metric string) fields { return byMetric[metric] })
	r.caveatf("The table names neither the model nor the load; profile_export_aiperf.json does.")
	f.add(at.line, r, err)
	return length
}
