package importer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"assay/backend/record"
)

const llamaBenchTool = "llama-bench"

var (
	// testParts reads "pp512", "tg 128", "pp512+tg128 @ d4096" and llama-benchy's "tg32 @ d4096 (c2)".
	// In ik_llama.cpp's "tg64@pp8192" the prompt is a depth: it is not timed.
	testParts     = regexp.MustCompile(`(?i)(pp|tg|@ ?d|@ ?pp|\(c) ?(\d{1,9})`)
	quantization  = regexp.MustCompile(`\b(?:[IT]?Q\d|B?F16|F32|[A-Z]{2}FP4)\w*(?: - \w+)?`)
	rateUnit      = regexp.MustCompile(`(?i)t/s`)
	derivedColumn = regexp.MustCompile(`speed.?up|ratio|diff|delta|change|gain|%`)

	// llamaBenchFacts are the columns that are no setting.
	llamaBenchFacts = []string{
		"build_commit", "build_number", "cpu_info", "gpu_info", "model_filename", "model_type", "model_size", "model_n_params",
		"n_prompt", "n_gen", "n_depth", "test_time", "avg_ns", "stddev_ns", "avg_ts", "stddev_ts",
		"model", "size", "params", "test", "t/s",
	}
	// oldBackends have a column each in files from 2024.
	oldBackends = []string{"cuda", "vulkan", "kompute", "metal", "sycl", "rpc", "opencl"}
)

// shape is the sizes of a test, in tokens.
type shape struct{ prompt, generated, depth, concurrency int }

func parseShape(test string) shape {
	var s shape
	for _, part := range testParts.FindAllStringSubmatch(test, 4) {
		size, _ := strconv.Atoi(part[2])
		switch strings.ToLower(part[1]) {
		case "pp":
			s.prompt = size
		case "tg":
			s.generated = size
		case "(c":
			s.concurrency = size
		default:
			s.depth = size
		}
	}
	return s
}

// String spells a test as llama-bench does today.
func (s shape) String() string {
	var parts []string
	if s.prompt > 0 {
		parts = append(parts, fmt.Sprint("pp", s.prompt))
	}
	if s.generated > 0 {
		parts = append(parts, fmt.Sprint("tg", s.generated))
	}
	name := strings.Join(parts, "+")
	if s.depth > 0 {
		name += fmt.Sprint(" @ d", s.depth)
	}
	return name
}

func newLlamaBench(test shape, model string, rate, deviation *float64, samples []float64) (*result, error) {
	if test.prompt == 0 && test.generated == 0 {
		return nil, errors.New("the row names no test of prompt processing or generation")
	}
	if lo.FromPtr(rate) == 0 {
		return nil, errors.New("the row has no rate")
	}
	r := newResult(llamaBenchTool, test.String(), record.LlamaCpp, model)
	r.place(test.depth, 1)
	r.Workload.MaxTokens, r.Identity.Suite.Synthetic = test.generated, true
	counted := "Prompt and generated"
	switch {
	case test.generated == 0:
		counted = "Prompt"
	case test.prompt == 0:
		counted = "Generated"
	}
	r.figure(record.Figure{
		Name: "avg_ts", Unit: unitRate, Value: rate, StdDev: deviation, Samples: samples,
		Definition: counted + " tokens over the time that the model took for them, as the mean of llama-bench's repetitions.",
	})
	r.caveatf("It times the model alone on random tokens, without tokenization, sampling or HTTP, so a server will be slower.")
	if deviation != nil && *deviation == 0 {
		r.caveatf("A deviation of 0 most likely means a single repetition.")
	}
	return r, nil
}

func readLlamaBenchMarkdown(f *harvest, t *table, line int, row fields) {
	r, err := llamaBenchCell(t, row, "t/s")
	f.add(line, r, err)
}

// llamaBenchCell is the result in one column of a Markdown row.
func llamaBenchCell(t *table, row fields, column string, noSettings ...string) (*result, error) {
	rate, deviation, err := row.measured(column)
	if err != nil {
		return nil, err
	}
	r, err := newLlamaBench(parseShape(row.text("test")), row.text("model"), rate, deviation, nil)
	if err != nil {
		return nil, err
	}
	model := &r.Identity.Model
	model.Quantization = quantization.FindString(model.Name)
	model.Bytes = row.scaled("size", map[string]float64{"gib": 1 << 30, "mib": 1 << 20})
	model.Parameters = row.scaled("params", map[string]float64{"b": 1e9, "m": 1e6})
	r.Imported.Settings = row.settings(slices.Concat(llamaBenchFacts, noSettings)...)
	r.mark = fmt.Sprint(r.Imported.Settings)
	r.describeBuild(t.log().build, row.text("backend"), row.text("ngl"), t.log().devices)
	return r, nil
}

// rateColumns are those of a before-and-after table, such as "t/s master" and "t/s (PR)".
func rateColumns(columns []string) []string {
	return slices.DeleteFunc(slices.Clone(columns), func(name string) bool {
		return !strings.HasPrefix(name, "t/s_") && !strings.HasPrefix(name, "t/s(") && !strings.HasSuffix(name, "_t/s")
	})
}

func isBeforeAndAfter(header fields) bool {
	return header.has("test") && !header.has("t/s") && len(rateColumns(slices.Collect(maps.Keys(header.plain)))) > 0
}

// readBeforeAndAfter reads compare-llama-bench.py's table, and those that people lay out like it: a run a cell.
func readBeforeAndAfter(f *harvest, t *table, line int, row fields) {
	rates := rateColumns(t.columns)
	var derived []string
	for _, name := range t.columns {
		if derivedColumn.MatchString(name) {
			derived = append(derived, name)
		}
	}
	for _, column := range rates {
		label := excerpt(strings.Trim(rateUnit.ReplaceAllString(t.headings[slices.Index(t.columns, column)], ""), " ()*`"))
		r, err := llamaBenchCell(t, row, column, slices.Concat(rates, derived)...)
		if err != nil {
			f.skipf(line, "%s: %v", label, err)
			continue
		}
		// One footer cannot be the build of both columns.
		r.Imported.Version, r.Identity.Engine.Version = "", ""
		r.Imported.Settings["label"], r.mark = label, r.mark+label
		f.add(line, r, nil)
	}
}

// readLlamaBenchSQL reads one INSERT of `-o sql`, which quotes every value and escapes nothing.
func readLlamaBenchSQL(f *harvest, at place) int {
	_, statement, _ := strings.Cut(at.text, "(")
	columns, statement, _ := strings.Cut(statement, ") VALUES ('")
	statement, closed := strings.CutSuffix(strings.TrimRight(statement, "; \t"), "')")
	names, values := strings.Split(columns, ","), strings.Split(statement, "', '")
	if !closed || len(names) != len(values) {
		f.skipf(at.line, "the INSERT is cut short, or has not one value for each of its %d columns", len(names))
		return 0
	}
	row := fields{plain: map[string]string{}, decimal: '.'}
	for i, name := range names {
		row.plain[columnName(name)] = values[i]
	}
	readLlamaBenchRecord(f, at.line, row)
	return 0
}

// readLlamaBenchRecord serves JSON, JSON Lines and CSV, which share their names.
func readLlamaBenchRecord(f *harvest, line int, row fields) {
	r, err := llamaBenchRecord(f, row)
	f.add(line, r, err)
}

func llamaBenchRecord(f *harvest, row fields) (*result, error) {
	prompt, promptErr := row.count("n_prompt")
	generated, generatedErr := row.count("n_gen")
	depth, depthErr := row.count("n_depth")
	rate, rateErr := row.number("avg_ts")
	deviation, deviationErr := row.number("stddev_ts")
	if err := cmp.Or(promptErr, generatedErr, depthErr, rateErr, deviationErr); err != nil {
		return nil, err
	}
	test := shape{prompt: lo.FromPtr(prompt), generated: lo.FromPtr(generated), depth: lo.FromPtr(depth)}
	if strings.Contains(row.text("test"), "@pp") {
		test.prompt, test.depth = 0, test.prompt
	}
	took := time.Duration(row.integer("avg_ns"))
	if restorePoint(rate, deviation, float64(test.prompt+test.generated)/took.Seconds()) {
		f.notef("A spreadsheet dropped the decimal point of avg_ts. It was restored, and checked against avg_ns.")
	}
	file := row.text("model_filename")
	r, err := newLlamaBench(test, cmp.Or(baseName(file), row.text("model_type")), rate, deviation, row.samples("samples_ts"))
	if err != nil {
		return nil, err
	}
	r.Started = parseTime(row.text("test_time"))
	r.Elapsed = min(took*time.Duration(min(max(len(row.samples("samples_ns")), 1), 1000)), elapsed(maxValue))
	model := &r.Identity.Model
	model.Bytes, model.Parameters = int64(row.integer("model_size")), int64(row.integer("model_n_params"))
	model.Quantization = quantization.FindString(row.text("model_type"))
	model.Architecture, _, _ = strings.Cut(row.text("model_type"), " ")
	if file != "" {
		model.Files = []record.File{{Path: file}}
	}
	r.Identity.Host.CPU = row.text("cpu_info")
	r.Imported.Settings = row.settings(llamaBenchFacts...)
	build := row.text("build_commit")
	if number := row.integer("build_number"); number > 0 {
		build += fmt.Sprintf(" (%d)", number)
	}
	backends := cmp.Or(row.text("backends"), oldBackend(row))
	r.describeBuild(trim(build), backends, row.text("n_gpu_layers"), lo.Compact(strings.Split(row.text("gpu_info"), ", ")))
	return r, nil
}

// restorePoint mends the six decimals that a spreadsheet in a locale with a
// decimal comma reads as a whole number. The test's own duration proves it.
func restorePoint(rate, deviation *float64, expected float64) bool {
	const sixDecimals = 1e6
	if ratio := lo.FromPtr(rate) / sixDecimals / expected; !(ratio > 0.5 && ratio < 2) {
		return false
	}
	*rate /= sixDecimals
	if deviation != nil && *deviation >= sixDecimals { // one below 1 is left as text
		*deviation /= sixDecimals
	}
	return true
}

func oldBackend(row fields) string {
	if !row.has("cuda") {
		return ""
	}
	backend, _ := lo.Find(oldBackends, func(name string) bool { return slices.Contains([]string{"1", "true"}, strings.ToLower(row.text(name))) })
	return cmp.Or(backend, "cpu")
}

// describeBuild credits the GPUs only where layers were put on them.
func (r *result) describeBuild(build, backends, gpuLayers string, gpus []string) {
	backend, _, _ := strings.Cut(strings.ToLower(backends), ",")
	backend = strings.Replace(backend, "rocm", "hip", 1)
	r.Imported.Version, r.Identity.Engine.Version, r.Identity.Engine.Backend = build, build, backend
	if backend == "cpu" || backend == "blas" || gpuLayers == "0" {
		if cpu := r.Identity.Host.CPU; cpu != "" {
			r.Identity.Devices = []record.Device{{ID: record.HostDevice, Kind: record.CPU, Name: cpu}}
		}
		return
	}
	for i, name := range gpus {
		r.Identity.Devices = append(r.Identity.Devices, record.Device{ID: fmt.Sprint("gpu", i), Kind: record.GPU, Name: name})
	}
	if len(gpus) > 1 {
		r.caveatf("The devices are all that the backend found; the settings say which of them it used.")
	}
}
