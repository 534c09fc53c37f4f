package importer

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"assay/backend/record"
)

const (
	unitRate = "tok/s"
	unitMs   = "ms"
)

// result is one measurement, before it has a place in an experiment.
type result struct {
	record.Run
	// mark tells it from another with the same model, test and figures.
	mark string
	// caption is the heading above its table.
	caption string
}

func newResult(tool, test string, kind record.EngineKind, model string) *result {
	return &result{Run: record.Run{
		State:    record.Finished,
		Workload: record.Workload{Lane: record.ShortDecode, Concurrency: []int{1}},
		Identity: record.Identity{Engine: record.Engine{Kind: kind}, Model: record.Model{Name: model}, Suite: record.SuiteID{Name: tool}},
		Imported: &record.Imported{Tool: tool, Test: test},
	}}
}

// figure adds a number, unless it is unknown.
func (r *result) figure(figure record.Figure) {
	if figure.Value != nil {
		r.Imported.Figures = append(r.Imported.Figures, figure)
	}
}

func (r *result) caveatf(text string, args ...any) {
	r.Imported.Caveats = append(r.Imported.Caveats, fmt.Sprintf(text, args...))
}

// place picks the lane that a test is closest to.
func (r *result) place(depth, concurrency int) {
	if depth > 0 {
		r.Workload.Lane, r.Workload.Depths = record.LongContext, []int{depth}
	}
	if concurrency > 1 {
		r.Workload.Lane, r.Workload.Concurrency = record.Concurrency, []int{concurrency}
	}
}

func hash(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", lo.Map(parts, func(part any, _ int) string { return fmt.Sprint(part) })))
	return hex.EncodeToString(sum[:])
}

// fingerprint leaves out what a log or a spreadsheet may add, drop or respell.
func (r *result) fingerprint() string {
	parts := []any{r.Imported.Tool, r.Imported.Test, r.Identity.Model.Name, r.mark, len(r.Requests)}
	for _, figure := range r.Imported.Figures {
		parts = append(parts, figure.Name, fmt.Sprintf("%.9g %.9g", lo.FromPtr(figure.Value), lo.FromPtr(figure.StdDev)))
	}
	return hash(parts...)
}

// assemble makes one experiment of a file's results.
func assemble(name string, raw []byte, results []*result) (record.Experiment, []record.Run) {
	const idDigits = 12
	origin := record.Origin{Kind: results[0].Imported.Tool, File: baseName(name), SHA256: fmt.Sprintf("%x", sha256.Sum256(raw))}
	experiment := record.Experiment{
		State: record.Finished, Origin: &origin,
		Plan: record.Plan{Name: origin.Kind + ": " + origin.File, Workload: results[0].Workload, Suite: record.Suite{SuiteID: results[0].Identity.Suite}},
	}
	runs := make([]record.Run, len(results))
	repeats, waves := map[string]int{}, map[string]int{}
	for i, arm := range armNames(results) {
		r := results[i]
		fingerprint := r.fingerprint()
		repeats[fingerprint]++
		r.ID = "r-" + hash(fingerprint, repeats[fingerprint])[:idDigits]
		if waves[arm]++; waves[arm] == 1 {
			spec := record.EngineSpec{Kind: r.Identity.Engine.Kind, Model: r.Identity.Model.Name}
			experiment.Plan.Arms = append(experiment.Plan.Arms, record.Arm{Name: arm, Engine: spec})
		}
		r.Name, r.Arm, r.Wave, r.Planned = experiment.Plan.Name, arm, waves[arm], len(r.Requests)
		r.Origin = &record.Origin{Kind: r.Imported.Tool, File: origin.File, SHA256: origin.SHA256}
		if r.Started.IsZero() {
			r.Started = time.Now().UTC().Truncate(24 * time.Hour)
			r.caveatf("The file gives no date that can be read, so the date shown is that of the import.")
		}
		experiment.Plan.Waves = max(experiment.Plan.Waves, r.Wave)
		runs[i] = r.Run
	}
	experiment.ID = "e-" + hash(slices.Sorted(slices.Values(lo.Map(runs, func(run record.Run, _ int) string { return run.ID }))))[:idDigits]
	experiment.Created = lo.MinBy(runs, func(a, b record.Run) bool { return a.Started.Before(b.Started) }).Started
	for i := range runs {
		runs[i].Experiment = experiment.ID
	}
	return experiment, runs
}
