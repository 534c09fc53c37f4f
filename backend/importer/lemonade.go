package importer

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/record"
)

const lemonadeTool = "lemonade bench"

var (
	lemonadeMetrics = []struct{ name, unit, definition string }{
		{"tps", unitRate, "the engine's own decode rate, or else tokens over the whole request"},
		{"ttft_ms", unitMs, "the engine's own time for the prompt"},
		{"duration_ms", unitMs, "the whole request"},
	}
	lemonadeHeader  = regexp.MustCompile(`Scenario +TTFT +(min|p50) +(max|p95) +TPS `)
	lemonadeRow     = regexp.MustCompile(`^(\S.*?) *(?:\*(\d+)f +)?((?: +(?:[\d.]+|-)){7})\s*$`)
	lemonadeBackend = regexp.MustCompile(`^([^/]+)/(\S+)(?: \(ctx=(\d+)\))?(?: args=\[(.*)\])?`)
)

// readLemonadeJSON reads a whole report, or one model's part of it.
func readLemonadeJSON(f *harvest, line int, report fields) {
	models, err := list(report, "models", maxRows, jsonObject)
	if report.has("results") {
		models = []fields{report}
	}
	before := len(f.results) + len(f.skipped)
	for _, model := range models {
		backends, backendsErr := list(model, "results", maxRows, jsonObject)
		for _, backend := range backends {
			scenarios, scenariosErr := list(backend, "scenarios", maxRows, jsonObject)
			for _, scenario := range scenarios {
				r, err := lemonadeResult(model.text("model"), backend.settings(), scenario)
				if err == nil {
					r.describeLemonade(report.object("hardware"), model)
				}
				f.add(line, r, err)
			}
			err = cmp.Or(err, scenariosErr)
		}
		err = cmp.Or(err, backendsErr)
	}
	if err != nil {
		f.add(line, nil, err)
	} else if len(f.results)+len(f.skipped) == before {
		f.noRows(line, lemonadeTool)
	}
}

func (r *result) describeLemonade(hardware, model fields) {
	r.Started, r.Imported.Version = parseTime(model.text("timestamp")), hardware.text("lemonade_version")
	r.Identity.Host.CPU, r.Identity.Host.OS = hardware.text("cpu"), hardware.text("os")
	if runs, failed := model.object("config").integer("measurement_runs"), *r.Imported.Failed; runs >= failed && runs > 0 {
		r.Imported.Completed = new(runs - failed)
	}
}

func lemonadeResult(model string, settings map[string]string, scenario fields) (*result, error) {
	r := newResult(lemonadeTool, excerpt(scenario.text("name")), record.Lemonade, model)
	r.Imported.Settings, r.Imported.Failed = settings, new(scenario.integer("failed_runs"))
	r.Identity.Engine.Backend = strings.Replace(settings["backend"], "rocm", "hip", 1)
	for _, metric := range lemonadeMetrics {
		stats := scenario.object(metric.name)
		for _, statistic := range []string{"mean", "p50", "p95", "min", "max"} {
			value, err := stats.number(statistic)
			if err != nil {
				return nil, fmt.Errorf("%s, %s: %w", r.Imported.Test, metric.name, err)
			}
			if lo.FromPtr(value) > 0 { // the tool writes 0 for what the engine did not say
				r.figure(record.Figure{
					Name: statistic + "_" + metric.name, Unit: metric.unit, Value: value,
					Definition: fmt.Sprintf("The %s, over the scenario's runs, of %s.", statistic, metric.definition),
				})
			}
		}
	}
	if len(r.Imported.Figures) == 0 {
		return nil, errors.New("the scenario " + r.Imported.Test + " has no figure, as when all of its runs fail")
	}
	if *r.Imported.Failed > 0 {
		r.caveatf("The figures leave out %d runs that failed.", *r.Imported.Failed)
	}
	r.caveatf("The figures are the engine's own timings, not what a client saw.")
	return r, nil
}

// readLemonadeTable reads the printed table of one backend, whose columns only spaces part.
func readLemonadeTable(f *harvest, at place) int {
	const longest = 1000 // lines
	header := lemonadeHeader.FindStringSubmatch(at.text)
	backend := fields{plain: map[string]string{}}
	if parts := lemonadeBackend.FindStringSubmatch(f.launch.backend); parts != nil {
		backend.plain = map[string]string{"recipe": parts[1], "backend": parts[2], "ctx_size": parts[3], "backend_args": parts[4]}
	}
	length := 0
	for i, line := range at.lines(longest) {
		parts := lemonadeRow.FindStringSubmatch(line)
		if parts == nil && i > 0 && !strings.Contains(line, "-----") {
			break
		}
		if length += len(line) + 1; parts == nil {
			continue
		}
		stats := func(cells []string) string {
			return fmt.Sprintf(`{"mean": %q, %q: %q, %q: %q}`, cells[0], header[1], cells[1], header[2], cells[2])
		}
		cells := strings.Fields(parts[3])
		failed, _ := strconv.Atoi(parts[2])
		r, err := lemonadeResult(f.launch.model, backend.settings(), fields{
			plain:  map[string]string{"name": parts[1], "failed_runs": strconv.Itoa(failed)},
			nested: map[string]string{"ttft_ms": stats(cells[:3]), "tps": stats(cells[3:])},
		})
		f.add(at.line+i, r, err)
	}
	return length
}
