package importer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/record"
)

const benchyTool = "llama-benchy"

// benchyFigure is one of llama-benchy's numbers, under its name in each format.
// In the JSON name, %s stands for the phase: pp or tg.
type benchyFigure struct {
	json, csv  string
	markdown   []string
	unit       string
	phase      string // the only one that has it, if any
	definition string
}

var benchyFigures = []benchyFigure{
	{"%s_throughput", "t_s", []string{"t/s", "t/s_(total)"}, unitRate, "", "%s, all simultaneous requests together."},
	{"%s_req_throughput", "t_s_req", []string{"t/s_(req)"}, unitRate, "", "%s, for one request."},
	{"peak_throughput", "peak_ts", []string{"peak_t/s"}, unitRate, "tg", "The most tokens in any one second, all simultaneous requests together."},
	{"peak_req_throughput", "peak_ts_req", []string{"peak_t/s_(req)"}, unitRate, "tg", "The most tokens in any one second of one request."},
	{"ttfr", "ttfr", []string{"ttfr_(ms)"}, unitMs, "pp", "From sending to the first chunk of the response, even one without a token."},
	{"est_ppt", "est_ppt", []string{"est_ppt_(ms)"}, unitMs, "pp", "The time for the prompt, estimated by taking the measured latency off the wait."},
	{"e2e_ttft", "e2e_ttft", []string{"e2e_ttft_(ms)"}, unitMs, "pp", "From sending to the first generated token."},
}

var benchyRates = map[string]string{
	"pp": "Prompt tokens over the estimated time for the prompt",
	"tg": "Generated tokens over the time from the first to the last",
}

var benchySizes = map[string]string{"pp": "prompt_size", "tg": "response_size"}

func (b benchyFigure) of(phase string) record.Figure {
	return record.Figure{
		Name: strings.Replace(b.json, "%s", phase, 1), Unit: b.unit,
		Definition: strings.Replace(b.definition, "%s", benchyRates[phase], 1),
	}
}

func isBenchyMarkdown(header fields) bool {
	return header.has("test", "t/s_(total)") ||
		header.has("test", "t/s") && (header.has("ttfr_(ms)") || header.has("e2e_ttft_(ms)") || header.has("peak_t/s"))
}

func newBenchy(test, model string) *result {
	r := newResult(benchyTool, test, record.OpenAI, model)
	sizes := parseShape(test)
	r.place(sizes.depth, sizes.concurrency)
	r.Workload.MaxTokens, r.Identity.Suite.Synthetic = sizes.generated, true
	r.caveatf("The file does not name the engine or the hardware.")
	return r
}

func readBenchyRow(f *harvest, t *table, line int, row fields) {
	test := strings.Join(strings.Fields(strings.Trim(cmp.Or(row.text("test"), row.text("test_name")), "*`")), " ")
	// A generation row does not name its prompt's size: that is in the row above.
	t.promptTokens = cmp.Or(parseShape(test).prompt, t.promptTokens)
	r, err := benchyRow(test, row)
	if err != nil {
		f.add(line, nil, err)
		return
	}
	log := t.log()
	r.Imported.Version, r.Started = log.version, parseTime(log.date)
	r.Imported.Settings = lo.OmitByValues(map[string]string{"latency_mode": log.latencyMode, "tokenizer": log.tokenizer}, []string{""})
	if t.promptTokens > 0 && !strings.HasPrefix(test, "ctx_") {
		r.Imported.Settings["prompt_size"] = strconv.Itoa(t.promptTokens)
	}
	warn := func(text string, args ...any) {
		r.caveatf(text, args...)
		f.notef(text, args...)
	}
	if log.tokenizer != "" {
		warn("llama-benchy fell back to the %s tokenizer, so its token counts are approximate.", log.tokenizer)
	}
	if log.failures > 0 {
		warn("The log shows %d failed requests, which llama-benchy leaves out of its figures.", log.failures)
	}
	if log.incoherent {
		warn("The model failed llama-benchy's coherence test.")
	}
	f.add(line, r, nil)
}

func benchyRow(test string, row fields) (*result, error) {
	name := testName.FindString(test)
	if name == "" {
		return nil, fmt.Errorf("%q is no test of prompt processing or generation", excerpt(test))
	}
	phase := "tg"
	if strings.Contains(strings.ToLower(name), "pp") {
		phase = "pp"
	}
	r := newBenchy(test, row.text("model"))
	for _, kind := range benchyFigures {
		figure := kind.of(phase)
		var valueErr, deviationErr error
		if column, inMarkdown := lo.Find(kind.markdown, func(name string) bool { return row.has(name) }); inMarkdown {
			figure.Value, figure.StdDev, valueErr = row.measured(column)
		} else {
			figure.Value, valueErr = row.number(kind.csv + "_mean")
			figure.StdDev, deviationErr = row.number(kind.csv + "_std")
		}
		if err := cmp.Or(valueErr, deviationErr); err != nil {
			return nil, err
		}
		r.figure(figure)
	}
	return r, r.requireRate()
}

func (r *result) requireRate() error {
	if figures := r.Imported.Figures; len(figures) == 0 || !slices.Contains([]string{"pp_throughput", "tg_throughput"}, figures[0].Name) {
		return errors.New("the row has no rate")
	}
	return nil
}

// readBenchyJSON splits each benchmark into the two rows that the tool's own table shows.
func readBenchyJSON(f *harvest, line int, report fields) {
	benchmarks, err := list(report, "benchmarks", maxRows, jsonObject)
	if err != nil {
		f.add(line, nil, err)
		return
	}
	if len(benchmarks) == 0 {
		f.noRows(line, benchyTool)
	}
	for i, benchmark := range benchmarks {
		for _, phase := range []string{"pp", "tg"} {
			r, err := benchyPhase(report, benchmark, phase)
			if err != nil {
				err = fmt.Errorf("benchmark %d, %s: %w", i+1, phase, err)
			}
			f.add(line, r, err)
		}
	}
}

func benchyPhase(report, benchmark fields, phase string) (*result, error) {
	test := fmt.Sprint(phase, benchmark.integer(benchySizes[phase]))
	if benchmark.text("is_context_prefill_phase") == "true" {
		test = "ctx_" + phase
	}
	if depth := benchmark.integer("context_size"); depth > 0 {
		test += fmt.Sprint(" @ d", depth)
	}
	if concurrency := benchmark.integer("concurrency"); max(concurrency, report.integer("max_concurrency")) > 1 {
		test += fmt.Sprintf(" (c%d)", concurrency)
	}
	r := newBenchy(test, report.text("model"))
	r.Imported.Version, r.Started = report.text("version"), parseTime(report.text("timestamp"))
	r.Imported.Settings = lo.Assign(
		lo.PickByKeys(report.plain, []string{"latency_mode", "latency_ms", "prefix_caching_enabled"}),
		lo.PickByKeys(benchmark.plain, []string{"prompt_size", "response_size", "prompt_id"}),
	)
	r.Imported.Settings = fields{plain: r.Imported.Settings}.settings()
	for _, kind := range benchyFigures {
		if kind.phase != "" && kind.phase != phase {
			continue
		}
		figure := kind.of(phase)
		metric := benchmark.object(figure.Name)
		var valueErr, deviationErr error
		figure.Value, valueErr = metric.number("mean")
		figure.StdDev, deviationErr = metric.number("std")
		if err := cmp.Or(valueErr, deviationErr); err != nil {
			return nil, fmt.Errorf("%s: %w", figure.Name, err)
		}
		figure.Samples = metric.samples("values")
		r.figure(figure)
	}
	if r.requireRate() != nil {
		return nil, fmt.Errorf("%s has no rate, as when all of its requests fail", test)
	}
	return r, nil
}
