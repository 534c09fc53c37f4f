package importer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/record"
)

const (
	vllmTool   = "vllm bench serve"
	sglangTool = "sglang bench_serving"
	vllmBanner = "= Serving Benchmark Result ="
)

// servingFigure is one number of a result; console is its label in the printed summary.
type servingFigure struct{ name, console, unit, definition string }

// vllmFigures is in the order of showing.
var vllmFigures = []servingFigure{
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

// sglangFigures are what SGLang's descendant of vLLM's script adds.
var sglangFigures = []servingFigure{
	{"total_throughput", "", unitRate, "Prompt and generated tokens over the whole benchmark's duration."},
	{"input_throughput", "input_token_throughput", unitRate, "Prompt tokens over the whole benchmark's duration."},
	{"total_output_tokens_retokenized", "total_generated_tokens_retokenized", "tokens", "Generated tokens, counted again from the text."},
	{"concurrency", "concurrency", "requests", "Requests in flight, on average."},
	{"accept_length", "accept_length", "tokens", "Tokens gained by one speculative step, on average."},
}

var (
	vllmLatency   = regexp.MustCompile(`^(mean|median|std|p[\d.]+)_(ttft|tpot|itl|e2el|e2e_latency)_ms$`)
	vllmLatencies = []struct{ name, definition string }{
		{"ttft", "the time from sending to the first chunk"},
		{"tpot", "each request's time after the first chunk, over its tokens less one"},
		{"itl", "the time between chunks, which may hold several tokens"},
		{"e2el", "the time from sending to the last chunk"},
		{"e2e_latency", "the time from sending to the last chunk"},
	}
	vllmConsoleLine = regexp.MustCompile(`([A-Z][A-Za-z0-9. ]*?) ?(?:\(([^)]*)\))?: +(\S+) *$`)
)

func readVLLM(f *harvest, line int, row fields) {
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
	tool, figures := vllmTool, vllmFigures
	if row.has("total_output_tokens_retokenized") || row.has("mean_e2e_latency_ms") {
		tool, figures = sglangTool, slices.Concat(vllmFigures, sglangFigures)
	}
	sent := load{limit: row.integer("max_concurrency"), unlimited: strings.HasPrefix(strings.ToLower(row.text("request_rate")), "inf")}
	sent.rate, _ = row.number("request_rate")
	server := row.object("server_info")
	r := newServing(tool, cmp.Or(row.text("label"), row.text("tag")), cmp.Or(row.text("model_id"), server.text("model_path")), sent)
	r.Identity.Engine.Version = server.text("version")
	if cmp.Or(row.text("backend"), row.text("endpoint_type")) == "vllm" {
		r.Identity.Engine.Kind = record.VLLM
	}
	r.Started = parseTime(row.text("date"))
	if err := r.addVLLMFigures(row, figures); err != nil {
		return nil, err
	}
	names := lo.Map(r.Imported.Figures, func(figure record.Figure, _ int) string { return figure.Name })
	r.Imported.Settings = row.settings(append(names, "date", "model_id", "completed", "failed", "rtfx")...)
	if tool == sglangTool {
		r.caveatf("The file names no hardware.")
	} else {
		r.caveatf("The file names no hardware, dataset or requested lengths.")
	}
	return r, r.countVLLMRequests(row)
}

func (r *result) addVLLMFigures(row fields, figures []servingFigure) error {
	var failure error
	add := func(name, unit, definition string) {
		value, err := row.number(name)
		failure = cmp.Or(failure, err)
		r.figure(record.Figure{Name: name, Unit: unit, Value: value, Definition: definition})
	}
	for i, figure := range figures {
		if add(figure.name, figure.unit, figure.definition); i == 0 && len(r.Imported.Figures) == 0 {
			return cmp.Or(failure, errors.New("the result has no output_throughput"))
		}
	}
	names := slices.Sorted(maps.Keys(row.plain))
	for _, latency := range vllmLatencies {
		for _, name := range names {
			if parts := vllmLatency.FindStringSubmatch(name); parts != nil && parts[2] == latency.name {
				add(name, unitMs, fmt.Sprintf("The %s of %s.", strings.Replace(parts[1], "std", "standard deviation", 1), latency.definition))
			}
		}
	}
	for i, share := range row.samples("spec_decode_per_position_acceptance_rates") {
		r.figure(record.Figure{
			Name: fmt.Sprint("spec_decode_acceptance_at_position_", i), Unit: "%", Value: new(100 * min(max(share, 0), 1)),
			Definition: "Drafts whose token at this position was accepted.",
		})
	}
	r.Elapsed = elapsed(row.seconds("duration"))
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
	waits, waitsErr := list(row, "ttfts", most, jsonNumber)
	gaps, gapsErr := list(row, "itls", most, jsonSource)
	prompts, promptsErr := list(row, "input_lens", most, jsonCount)
	outputs, outputsErr := list(row, "output_lens", most, jsonCount)
	failures, failuresErr := list(row, "errors", most, jsonText)
	starts, startsErr := list(row, "start_times", most, jsonNumber)
	if err := cmp.Or(waitsErr, gapsErr, promptsErr, outputsErr, failuresErr, startsErr); err != nil || len(waits) == 0 {
		return err
	}
	for _, n := range []int{len(prompts), len(outputs), len(failures), len(starts)} {
		if len(gaps) != len(waits) || n != 0 && n != len(waits) {
			return errors.New("ttfts, itls and the other lists differ in length")
		}
	}
	zero := math.Inf(1)
	for _, start := range starts {
		if start != 0 { // of a request that was never sent
			zero = min(zero, start)
		}
	}
	level := record.Level{Concurrency: lo.FirstOrEmpty(r.Workload.Concurrency)}
	level.ArrivalRate = lo.FirstOrEmpty(r.Workload.ArrivalRates)
	r.Requests = make([]record.Request, 0, len(waits))
	var offsets []float64
	for i, wait := range waits {
		request := record.Request{
			Seq: i, Prompt: record.Prompt{ID: fmt.Sprint("request-", i+1), Workload: "requests"}, Sent: r.nextSent(),
			PromptTokens: lo.NthOrEmpty(prompts, i), OutputTokens: lo.NthOrEmpty(outputs, i),
			Error: lastLine(lo.NthOrEmpty(failures, i)),
		}
		if len(starts) > 0 {
			request.Sent, request.Level = elapsed(max(starts[i]-zero, 0)), level
		}
		var err error
		if wait <= 0 {
			request.Error = cmp.Or(request.Error, "no token arrived")
		} else if offsets, err = appendItems(append(offsets[:0], wait), gaps[i], "itls", maxChunks, jsonNumber); err == nil {
			for i := 1; i < len(offsets); i++ {
				offsets[i] += offsets[i-1]
			}
			request.Chunks, err = chunksAt(request.Sent, offsets)
		}
		if err != nil {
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

// lastLine is the point of a Python traceback.
func lastLine(text string) string {
	text = trim(text)
	return excerpt(text[strings.LastIndexByte(text, '\n')+1:])
}

// readVLLMConsole reads the summary that the tool prints, from its banner to its closing rule.
func readVLLMConsole(f *harvest, at place) int {
	names := map[string]string{
		"successful_requests": "completed", "failed_requests": "failed", "backend": "backend",
		"maximum_request_concurrency": "max_concurrency", "max_request_concurrency": "max_concurrency",
		"request_rate_configured": "request_rate", "traffic_request_rate": "request_rate",
	}
	for _, figure := range slices.Concat(vllmFigures, sglangFigures) {
		names[figure.console] = figure.name
	}
	// vLLM prints the rate before it starts, and in the summary only sometimes.
	row := fields{plain: map[string]string{"request_rate": f.launch.take().settings["request_rate"]}, decimal: '.'}
	const longest = 200 // lines
	length := len(at.text) + 1
	for _, line := range at.lines(longest)[1:] {
		if strings.Contains(line, "=====") || strings.Contains(line, "|") {
			break
		}
		parts := vllmConsoleLine.FindStringSubmatch(strings.Replace(trim(line), " (retokenized)", " retokenized", 1))
		if parts == nil {
			continue
		}
		if label := columnName(parts[1]); names[label] != "" {
			row.plain[names[label]] = parts[3]
			if label == "traffic_request_rate" {
				length = max(length, strings.Index(at.rest, line)+len(line)+1) // it is not the next benchmark's
			}
		} else if parts[2] == unitMs {
			row.plain[label+"_ms"] = parts[3]
		}
	}
	r, err := vllmResult(row)
	f.add(at.line, r, err)
	return length
}
