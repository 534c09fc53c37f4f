package importer

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/record"
)

const b70Tool = "b70-optimization-lab"

// b70Rates is in the order of showing. The first is the one that the lab's files have always had.
var b70Rates = []struct{ name, unit, definition string }{
	{"tok_s_1_100_after_ttft", unitRate, "100 tokens over the time from token 1 to token 100, which is 1% above Assay's decode rate"},
	{"tok_s_1_100_intervals_after_ttft", unitRate, "99 tokens over the time from token 1 to token 100"},
	{"class_balanced_tok_s_1_100_intervals_after_ttft", unitRate, "each prompt class's median rate from token 1 to token 100"},
	{"tok_s_after_ttft_full", unitRate, "all generated tokens over the time after the first"},
	{"tok_s_wall_full", unitRate, "all generated tokens over the whole request"},
	{"ttft_ms", unitMs, "the time from sending to the first token"},
}

// b70Classes gives the lab's class for each prompt of its suite, which its older rows do not carry.
var b70Classes = map[string]string{
	"architecture-tradeoff": "analysis", "benchmark-analysis": "analysis", "performance-hypotheses": "analysis",
	"bug-report-synthesis": "operations", "incident-retrospective": "operations", "release-plan": "operations",
	"code-review": "code", "sql-debugging": "code", "customer-email": "prose", "decision-memo": "prose",
	"technical-guide": "documentation", "risk-register": "structured-writing",
}

var (
	b70Stamp       = regexp.MustCompile(`\d{8}T\d{6}Z`)
	b70Speculation = regexp.MustCompile(`--spec-type[ =](\S+)`)
)

// readB70 serves both realistic-suite.json, which has the rows, and summary.json, which has the launch.
func readB70(f *harvest, line int, report fields) {
	rows, err := list(report, "rows", maxRows, jsonObject)
	if err != nil {
		f.add(line, nil, err)
		return
	}
	if report.has("rows") && len(rows) == 0 {
		f.noRows(line, b70Tool)
		return
	}
	r := describeB70(report)
	for i, row := range rows {
		if request, err := b70Request(r, row); err != nil {
			f.skipf(line, "row %d (%s) gives no metrics of Assay's: %v", i+1, excerpt(row.text("prompt_id")), err)
		} else {
			r.Requests, r.Elapsed = append(r.Requests, request), request.Ended
		}
	}
	if len(rows) > 0 {
		failed := lo.CountBy(r.Requests, func(request record.Request) bool { return request.Error != "" })
		r.Imported.Completed, r.Imported.Failed = new(len(rows)-failed), &failed
		r.mark = fmt.Sprint(r.Elapsed)
		r.Identity.Suite.SHA256 = hash(lo.Map(rows, func(row fields, _ int) string { return row.text("prompt_sha256") }))
	}
	err = r.addB70Figures(report.object("bench_summary", "summary"), rows)
	if err == nil && len(r.Imported.Figures) == 0 && len(r.Requests) == 0 {
		err = errors.New("the result has neither rates nor token times, as when the lab's run fails")
	}
	f.add(line, r, err)
}

func describeB70(report fields) *result {
	identity := report.object("bench_run_identity", "run_identity")
	suite, launcher := identity.object("suite"), report.object("launcher_identity")
	file := report.text("model_path")
	test := cmp.Or(excerpt(report.text("label")), excerpt(suite.text("suite_id")), "realistic suite")
	r := newResult(b70Tool, test, record.OpenAI, cmp.Or(baseName(file), identity.text("model")))
	r.Started = parseTime(cmp.Or(identity.text("created_at_utc"), b70Stamp.FindString(test)))
	r.Workload.MaxTokens = identity.integer("max_tokens")
	r.Identity.Suite = record.SuiteID{Name: cmp.Or(suite.text("suite_id"), b70Tool), Version: suite.text("version")}
	r.Identity.Model.Bytes = int64(report.integer("model_file_bytes"))
	if file != "" {
		r.Identity.Model.Files = []record.File{{Path: file}}
	}
	r.Imported.Settings = lo.Assign(identity.settings("created_at_utc", "model", "base_url", "suite_path"), launcher.settings("port"))
	settings, engine := r.Imported.Settings, &r.Identity.Engine
	if settings["llama_server"] != "" || settings["llama_cpp_commit"] != "" {
		engine.Kind, engine.Version = record.LlamaCpp, settings["llama_cpp_commit"]
	}
	if strings.HasPrefix(settings["llama_devices"], "SYCL") {
		engine.Backend = "sycl"
	}
	engine.Speculation = firstMatch(b70Speculation, settings["extra_llama_args"])
	for name, value := range settings {
		if strings.HasSuffix(name, "_profile") && value != "0" {
			engine.Profilers = append(engine.Profilers, strings.ToUpper(name))
		}
	}
	slices.Sort(engine.Profilers)
	r.judgeB70(report)
	return r
}

// judgeB70 passes on the lab's own verdicts.
func (r *result) judgeB70(report fields) {
	gate := report.object("realistic_final_gate")
	switch cmp.Or(gate.text("passed"), report.text("realistic_final_gate")) {
	case "true":
		r.caveatf("It passed the lab's own gate.")
	case "false":
		r.caveatf("It FAILED the lab's own gate.")
	}
	if gate.text("cached_tokens_all_zero") == "false" {
		r.caveatf("The engine reused prompt tokens, or did not say.")
	}
	switch report.text("canary_pass_all") {
	case "true":
		r.caveatf("The lab's canaries passed.")
	case "false":
		r.caveatf("The lab's canaries FAILED.")
	}
}

// addB70Figures takes each statistic from the file's summary; without one, the rows' median.
func (r *result) addB70Figures(summary fields, rows []fields) error {
	for _, rate := range b70Rates {
		stats := summary.object(rate.name)
		samples := lo.FilterMap(rows, func(row fields, _ int) (float64, bool) {
			value, _ := row.number(rate.name)
			return lo.FromPtr(value), value != nil
		})
		for _, statistic := range []string{"median", "p10", "mean", "min", "max"} {
			figure := record.Figure{Name: statistic + "_" + rate.name, Unit: rate.unit, Definition: fmt.Sprintf("The suite's %s of: %s.", statistic, rate.definition)}
			var err error
			if figure.Value, err = stats.number(statistic); err != nil {
				return fmt.Errorf("%s: %w", rate.name, err)
			}
			switch statistic {
			case "median":
				figure.Value, figure.Samples = cmp.Or(figure.Value, median(samples)), samples
			case "mean":
				figure.StdDev, _ = stats.number("stdev")
			}
			r.figure(figure)
		}
	}
	if r.Imported.Completed == nil {
		if n := summary.object(b70Rates[0].name).integer("count"); n > 0 {
			r.Imported.Completed = &n
		}
	}
	return nil
}

func median(values []float64) *float64 {
	if len(values) == 0 {
		return nil
	}
	sorted := slices.Sorted(slices.Values(values))
	return new((sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2)
}

func b70Request(r *result, row fields) (record.Request, error) {
	id := cmp.Or(excerpt(row.text("prompt_id")), fmt.Sprint("request-", len(r.Requests)+1))
	request := record.Request{
		Seq: len(r.Requests), Sent: r.nextSent(), Error: lastLine(row.text("error")),
		Prompt:       record.Prompt{ID: id, Workload: cmp.Or(excerpt(row.text("prompt_class")), b70Classes[id], "unclassified")},
		PromptSHA256: row.text("prompt_sha256"), OutputSHA256: row.text("sha256"),
	}
	var promptErr, outputErr, cachedErr error
	request.PromptTokens, promptErr = row.tokens("prompt_tokens")
	request.OutputTokens, outputErr = row.tokens("completion_tokens")
	request.CachedTokens, cachedErr = row.tokens("cached_tokens")
	took, tookErr := row.number("elapsed_s")
	// A time for each token is exact; one for each chunk of text is not.
	offsets, offsetsErr := list(row, "token_id_offsets_s", maxChunks, jsonNumber)
	if len(offsets) > 0 {
		request.Counting = record.CountedPerChunk
	} else if offsetsErr == nil {
		offsets, offsetsErr = list(row, "chunk_offsets_s", maxChunks, jsonNumber)
	}
	err := cmp.Or(promptErr, outputErr, cachedErr, tookErr, offsetsErr)
	if err == nil {
		request.Chunks, err = chunksAt(request.Sent, offsets)
	}
	if err != nil {
		return request, err
	}
	if len(offsets) == 0 && request.Error == "" {
		if !row.has("chunk_offsets_s") {
			return request, errors.New("it has no token times")
		}
		request.Error = "no token arrived"
	}
	if reasons, _ := list(row, "finish_reasons", maxChunks, jsonText); len(reasons) > 0 {
		request.Finish = excerpt(reasons[len(reasons)-1])
	}
	return finish(request, lo.FromPtr(took)), nil
}
