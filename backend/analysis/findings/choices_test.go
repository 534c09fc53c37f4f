package findings

import (
	"slices"
	"testing"

	"assay/backend/analysis"
	"assay/backend/record"
)

func TestALossWithoutAFigureIsALimit(t *testing.T) {
	experiment := record.Experiment{ID: "e", State: record.Finished, Plan: record.Plan{Waves: 1, Arms: []record.Arm{{Name: "a"}, {Name: "b"}}}}
	for name, test := range map[string]struct {
		change func(*analysis.Summary)
		want   bool
	}{
		"another flag":   {func(s *analysis.Summary) { s.Identity.Engine.Args = []string{"-ub", "64"} }, false},
		"a 16-bit cache": {func(s *analysis.Summary) { s.Identity.Engine.Args = []string{"-ctk", "bf16"} }, false},
		"a 4-bit cache":  {func(s *analysis.Summary) { s.Identity.Engine.Args = []string{"-ctv", "q4_0"} }, true},
		"that by env":    {func(s *analysis.Summary) { s.Identity.Engine.Env = map[string]string{"LLAMA_ARG_CACHE_TYPE_K": "q8_0"} }, true},
		"another file":   {func(s *analysis.Summary) { s.Identity.Model.Name = "q4" }, true},
		"that, scored": {func(s *analysis.Summary) {
			s.Identity.Model.Name, s.Fidelity = "q4", []analysis.Fidelity{{Reference: "a", KLDMean: new(0.1)}}
		}, false},
		"that, no figure": {func(s *analysis.Summary) {
			s.Identity.Model.Name, s.Fidelity = "q4", []analysis.Fidelity{{Reference: "a"}}
		}, true},
	} {
		a := analysis.Summary{ID: "a", Experiment: "e", Arm: "a", Wave: 1, Status: analysis.Valid, Answered: 1}
		a.Identity.Engine.Kind = record.LlamaCpp
		b := a
		b.ID, b.Arm = "b", "b"
		if test.change(&b); SpeedAlone(Judge(experiment, []analysis.Summary{a, b}).Comparisons) != test.want {
			t.Errorf("%s: the limit should be there: %t", name, test.want)
		}
	}
}

func TestOnlyChoicesThatNothingBeatsAreMarked(t *testing.T) {
	o := Outcome{Headline: analysis.Decode}
	var runs []analysis.Summary
	add := func(name string, speed float64, kld *float64, bytes int64) {
		o.Arms = append(o.Arms, ArmOutcome{Name: name, Runs: []string{name}})
		o.Figures = append(o.Figures, Figure{Arm: name, Value: &speed, Headline: true, Quotable: name != "broken"})
		runs = append(runs, analysis.Summary{
			ID: name, Fidelity: []analysis.Fidelity{{KLDMean: kld}}, Identity: record.Identity{Model: record.Model{Bytes: bytes}},
			Requests: []analysis.RequestResult{{Correct: new(true)}, {Correct: new(false)}, {}},
		})
	}
	add("faithful", 10, new(0.0), 800)
	add("fast", 20, new(0.1), 500)
	add("beaten", 19, new(0.2), 500)
	add("small", 5, new(0.9), 100)
	add("unscored", 99, nil, 1)
	add("broken", 99, new(0.0), 1)
	var marked []string
	for _, choice := range Choices(o, runs) {
		if choice.Unbeaten {
			marked = append(marked, choice.Arm)
		}
		if choice.Answers != (Marks{Right: 1, Asked: 2}) {
			t.Errorf("%s has %v right answers", choice.Arm, choice.Answers)
		}
	}
	if !slices.Equal(marked, []string{"faithful", "fast", "small"}) {
		t.Errorf("marked: %v", marked)
	}
}
