package analysis

import (
	"slices"
	"testing"

	"assay/backend/record"
)

func TestTheBarFollowsTheReferencesOwnNoise(t *testing.T) {
	noise := func(margin float64) *record.Calibration {
		return &record.Calibration{Tokens: 200, Margins: []float64{0.01, margin}}
	}
	for _, c := range []struct {
		margins     []float64
		calibration *record.Calibration
		verdict     TextVerdict
		rule        string
	}{
		{[]float64{0.73, 0.9, 1}, nil, TextRounding, "floor"},
		{[]float64{2.4}, noise(0), TextRounding, "calibrated"},
		{[]float64{2.6}, noise(0), TextDifferent, "calibrated"},
		{[]float64{1.2, 1.3}, noise(0.3), TextDifferent, "calibrated"},
		{[]float64{1.2, 1.3, 2.6}, noise(0.9), TextRounding, "calibrated"},
		{slices.Repeat([]float64{0.3}, 10), nil, TextRounding, "floor"},
		{slices.Repeat([]float64{0.3}, 40), noise(0.2), TextDifferent, "mean"},
		{slices.Repeat([]float64{0.3}, 40), noise(1.5), TextRounding, "calibrated"},
		{[]float64{10, 10}, noise(3), TextUnchecked, ""},
		{[]float64{10, 10}, nil, TextUnchecked, ""},
	} {
		p := JudgeText("arm", record.TextCheck{Answers: 4, Followed: 4, Tokens: 500, Margins: c.margins, Calibration: c.calibration})
		if p.Verdict != c.verdict || p.Rule != c.rule {
			t.Errorf("%v is %s by %q, want %s by %q: %s", c.margins, p.Verdict, p.Rule, c.verdict, c.rule, p.Reason)
		}
	}
}
