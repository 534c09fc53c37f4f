package importer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/record"
)

const (
	vllmTool   = "vllm bench serve"
	vllmBanner = "= Serving Benchmark Result ="
)

// vllmFigures is in the order of showing; console is the label in the tool's printed summary.
var vllmFigures = []struct{ name, console, unit, definition string }{
	{"output_throughput", "output_token_throughput", unitRate, "All generated tokens over the whole benchmark's duration, waiting and prefill included."},
	{"total_token_throughput", "total_token_throughput", unitRate, "Prompt and generated tokens over the whole benchmark's duration."},
	{"request_throughput", "request_throughput", "req/s", "Completed requests over the whole benchmark's duration."},
	{"request_goodput", "request_goodput", "req/s", "Requests that met the latency targets, over the whole benchmark's duration."},
	{"max_output_tokens_per_s", "peak_output_token_throughput", unitRate, "The most stream events in any one second; with speculation one event holds several tokens."},
	{"max_concurrent_requests", "peak_concurrent_requests", "requests", "The most requests in flight during any one second, queued ones included."},
	{"total_input_tokens", "total_input_tokens", "tokens", "Prompt tokens of the completed requests."},
	{"total_output_tokens", "total_generated_tokens", "tokens", "Generated tokens of the completed requests."},
	{"duration", "benchmark_duration", "s", "From the first request's sending to the last one's end."},
	{"spec_decode_acceptance_rate", "acceptance_rate", "%", "Accepted over drafted tokens, from the server's counters."},
	{"spec_decode_acceptance_length", "acceptance_length", "tokens", "Tokens gained by one draft on average, the target's own included."},
	{"spec_decode_num_drafts", "drafts", "drafts", "Drafts made during the benchmark."},
	{"spec_decode_draft_tokens", "draft_tokens", "tokens", "Tokens drafted during the benchmark."},
	{"spec_decode_accepted_tokens", "accepted_tokens", "tokens", "Drafted tokens that were accepted."},
}

var (
	vllmLatency   = regexp.MustCompile(`^(mean|median|std|p[\d.]+)_(ttft|tpot|itl|e2el)_ms$`)
	vllmLatencies = []lo.Tuple2[string, string]{
		{A: "ttft", B: "the time from sending to the first chunk"},
		{A: "tpot", B: "each request's time after the first chunk, over its tokens less one"},
		{A: "itl", B: "the time between chunks, which may hold several tokens"},
		{A: "e2el", B: "the time from sending to the last chunk"},
	}
	vllmConsoleLine = regexp.MustCompile(`([A-Z][A-Za-z0-9. ]*?) ?(?:\(([^)]*)\))?: +(\S+) *$`)
)

func readVLLM(f *findings, line int, row fields) {
	r, err := vllmResult(row)
	if err == nil {
		if err := r.addVLLMRequests(row); err != nil {
			r.Requests = nil
			f.skipf(line, "the result's token times were left out: %v", err)
		}
	}
	f.add(line, r, err)
}

func vllmResult(row fields) (*result, error) {
	rate, _ := row.number("request_rate") // "inf" sends all at once
	limit := row.integer("max_concurrency")
	r := newResult(vllmTool, vllmTest(row.text("label"), rate, limit), record.OpenAI, row.text("model_id"))
	if limit != 1 {
		r.Workload.Lane, r.Workload.Concurrency = record.Concurrency, lo.Compact([]int{limit})
	}
	if rate != nil {
		r.Workload.ArrivalRates = []float64{*rate}
	}
	if cmp.Or(row.text("backend"), row.text("endpoint_type")) == "vllm" {
		r.Identity.Engine.Kind = record.VLLM
	}
	r.Started = parseTime(row.text("date"))
	if err := r.addVLLMFigures(row); err != nil {
		return nil, err
	}
	names := lo.Map(r.Imported.Figures, func(figure record.Figure, _ int) string { return figure.Name })
	r.Imported.Settings = row.settings(append(names, "date", "model_id", "completed", "failed", "rtfx")...)
	r.caveatf("The file names no hardware, dataset or requested lengths.")
	return r, r.countVLLMRequests(row)
}

func vllmTest(label string, rate *float64, limit int) string {
	parts := lo.Compact([]string{excerpt(label)})
	if rate != nil {
		parts = append(parts, fmt.Sprintf("%g req/s", *rate))
	}
	if limit > 0 {
		parts = append(parts, fmt.Sprintf("at most %d at once", limit))
	}
	return cmp.Or(strings.Join(parts, ", "), "all at once")
}

func (r *result) addVLLMFigures(row fields) error {
	var failure error
	add := func(name, unit, definition string) {
		value, err := row.number(name)
		failure = cmp.Or(failure, err)
		r.figure(record.Figure{Name: name, Unit: unit, Value: value, Definition: definition})
	}
	for i, figure := range vllmFigures {
		if add(figure.name, figure.unit, figure.definition); i == 0 && len(r.Imported.Figures) == 0 {
			return cmp.Or(failure, errors.New("the result has no output_throughput"))
		}
	}
	names := slices.Sorted(maps.Keys(row.plain))
	for _, latency := range vllmLatencies {
		for _, name := range names {
			if parts := vllmLatency.FindStringSubmatch(name); parts != nil && parts[2] == latency.A {
				add(name, unitMs, fmt.Sprintf("The %s of %s.", strings.Replace(parts[1], "std", "standard deviation", 1), latency.B))
			}
		}
	}
	for i, share := range row.samples("spec_decode_per_position_acceptance_rates") {
		r.figure(record.Figure{
			Name: fmt.Sprint("spec_decode_acceptance_at_position_", i), Unit: "%", Value: new(100 * min(max(share, 0), 1)),
			Definition: "Drafts whose token at this position was accepted.",
		})
	}
	duration, _ := row.number("duration")
	r.Elapsed = seconds(min(lo.FromPtr(duration), maxSeconds*100))
	return failure
}

// countVLLMRequests infers the failures for older files, which do not count them.
func (r *result) countVLLMRequests(row fields) error {
	completed, completedErr := row.count("completed")
	failed, failedErr := row.count("failed")
	if completed == nil || failedErr != nil {
		return cmp.Or(completedErr, failedErr)
	}
	r.Imported.Completed = completed
	r.Imported.Failed = cmp.Or(failed, new(max(row.integer("num_prompts")-*completed, 0)))
	if *completed == 0 {
		// The tool writes 0 for every figure then, and none was measured.
		r.State, r.Error = record.Failed, "every request failed"
		r.mark = r.Started.String()
		r.Imported.Figures = []record.Figure{r.Imported.Figures[0]}
		r.Imported.Figures[0].Value = nil
	}
	return nil
}

// addVLLMRequests reads the lists that --save-detailed adds.
func (r *result) addVLLMRequests(row fields) error {
	const most = 1 << 18
	waits, waitsErr := list[listed](row, "ttfts", most)
	gaps, gapsErr := list[[]listed](row, "itls", most)
	prompts, promptsErr := list[*listed](row, "input_lens", most)
	outputs, outputsErr := list[*listed](row, "output_lens", most)
	failures, failuresErr := list[string](row, "errors", most)
	starts, startsErr := list[listed](row, "start_times", most)
	if err := cmp.Or(waitsErr, gapsErr, promptsErr, outputsErr, failuresErr, startsErr); err != nil || len(waits) == 0 {
		return err
	}
	for _, n := range []int{len(prompts), len(outputs), len(failures), len(starts)} {
		if len(gaps) != len(waits) || n != 0 && n != len(waits) {
			return errors.New("ttfts, itls and the other lists differ in length")
		}
	}
	zero := lo.Min(lo.Compact(starts))
	for i, wait := range waits {
		request := record.Request{
			Seq: i, Prompt: record.Prompt{ID: fmt.Sprint("request-", i+1), Workload: "requests"}, Sent: r.nextSent(),
			PromptTokens: sane(lo.NthOrEmpty(prompts, i)), OutputTokens: sane(lo.NthOrEmpty(outputs, i)),
			Error: lastLine(lo.NthOrEmpty(failures, i)),
		}
		if len(starts) > 0 {
			request.Sent = seconds(min(max(float64(starts[i]-zero), 0), maxSeconds*100))
			request.Level = record.Level{Concurrency: lo.FirstOrEmpty(r.Workload.Concurrency), ArrivalRate: lo.FirstOrEmpty(r.Workload.ArrivalRates)}
		}
		var err error
		if wait <= 0 {
			request.Error = cmp.Or(request.Error, "no token arrived")
		} else if request.Chunks, err = chunksAt(request.Sent, runningSum(wait, gaps[i])); err != nil {
			return fmt.Errorf("request %d: %w", i+1, err)
		}
		r.Requests = append(r.Requests, finish(request, 0))
	}
	r.caveatf("Assay's own metrics rest on that tool's chunk times, which can count a chunk without a token.")
	if len(starts) == 0 && r.Workload.Lane == record.Concurrency {
		r.Workload.Lane = record.ShortDecode
		r.caveatf("The requests overlapped, but the file does not say when each was sent, so Assay derives no aggregate rate.")
	}
	return nil
}

func sane(count *listed) *int {
	if count == nil || *count < 0 || *count > 1<<30 {
		return nil
	}
	return new(int(*count))
}

// lastLine is the point of a Python traceback.
func lastLine(text string) string {
	text = trim(text)
	return excerpt(text[strings.LastIndexByte(text, '\n')+1:])
}

func runningSum(first listed, steps []listed) []listed {
	sums := append(make([]listed, 0, len(steps)+1), first)
	for i, step := range steps {
		sums = append(sums, sums[i]+step)
	}
	return sums
}

// readVLLMConsole reads the summary that the tool prints, from its banner to its closing rule.
func readVLLMConsole(text string) (*result, error) {
	names := map[string]string{
		"successful_requests": "completed", "failed_requests": "failed",
		"maximum_request_concurrency": "max_concurrency", "request_rate_configured": "request_rate",
	}
	for _, figure := range vllmFigures {
		names[figure.console] = figure.name
	}
	row := fields{plain: map[string]string{}, decimal: '.'}
	const longest = 16 << 10
	_, body, _ := strings.Cut(text[:min(len(text), longest)], "\n")
	body, _, _ = strings.Cut(body, "=====")
	for line := range strings.Lines(body) {
		if parts := vllmConsoleLine.FindStringSubmatch(trim(line)); parts != nil {
			if label := columnName(parts[1]); names[label] != "" {
				row.plain[names[label]] = parts[3]
			} else if parts[2] == unitMs {
				row.plain[label+"_ms"] = parts[3]
			}
		}
	}
	return vllmResult(row)
}
