package present

import (
	"strings"
	"testing"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
)

func TestImportedResultsAreChartedAndNotJudged(t *testing.T) {
	experiment := record.Experiment{ID: "e-1", State: record.Finished}
	var runs []analysis.Summary
	for name, workload := range map[string]record.Workload{
		"tg256 (c10), prompt_size=4096": {Lane: record.Concurrency, Concurrency: []int{10}},
		"tg256 @ d4096":                 {Lane: record.LongContext, Concurrency: []int{1}, Depths: []int{4096}},
	} {
		figures := []record.Figure{{Name: "tg", Unit: "tok/s", Value: new(20.0)}}
		experiment.Plan.Arms = append(experiment.Plan.Arms, record.Arm{Name: name})
		runs = append(runs, analysis.Summarize(record.Run{
			ID: "r-" + string(workload.Lane), Experiment: "e-1", Arm: name, Wave: 1, State: record.Finished, Workload: workload,
			Imported: &record.Imported{Tool: "llama-benchy", Figures: figures},
		}))
	}
	result := NewResult(findings.Judge(experiment, runs), runs)
	result.Experiment = &experiment
	if result.answer() != nil {
		t.Error("the rows of a file are set against each other")
	}
	report := Report(findings.Set{}, findings.NewResults(runs)).HTML()
	for text, wanted := range map[string]bool{
		"As llama-benchy defines it.": true, "prompt_size=4096</text>": true, "no soak was run": true,
		"Several users at once": false, "no ladder of depths": false, "on top of a filled context": false,
	} {
		if strings.Contains(report, text) != wanted {
			t.Errorf("the report should have %q: %v", text, wanted)
		}
	}
}
