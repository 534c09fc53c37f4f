package present_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/analysis/series"
	"assay/backend/present"
	"assay/backend/record"
	"assay/internal/testkit/staged"
)

// nightly is four launches on a day, at a rate.
func nightly(day int, rate float64, change func(*record.Run)) []analysis.Summary {
	script := staged.Script{Name: "Nightly", Waves: 4, Noise: 0.002, Change: func(run *record.Run) {
		run.ID, run.Started = run.ID+string(rune('a'+day)), run.Started.Add(time.Duration(day)*24*time.Hour)
		run.Identity.Engine.Version, run.Identity.Host.Kernel = "b1", "6.1"
		change(run)
	}}
	script.Arms = []staged.Arm{{Name: "control", Rates: [3]float64{rate, rate, rate}}}
	return script.Stage().Results().Runs
}

func TestATrendMarksEachStepWithWhatChanged(t *testing.T) {
	same := func(*record.Run) {}
	newKernel := func(run *record.Run) { run.Identity.Host.Kernel = "6.2" }
	newBuild := func(run *record.Run) { newKernel(run); run.Identity.Engine.Version = "b2" }
	trends := series.Trends(slices.Concat(
		nightly(0, 50, func(run *record.Run) { run.Identity.Model.SHA256 = "another" }),
		nightly(1, 50, same), nightly(2, 50, same), nightly(3, 50, newKernel), nightly(4, 40, newBuild),
		nightly(5, 9, func(run *record.Run) { newBuild(run); run.Curation.Retracted = "busy" }),
		nightly(6, 9, func(run *record.Run) { newBuild(run); run.Origin = &record.Origin{Kind: "bundle"} }),
		nightly(7, 9, func(run *record.Run) { newBuild(run); run.State = record.Failed }),
	), func(string) bool { return false })
	if len(trends) != 2 || len(trends[0].Points) != 3 {
		t.Fatalf("want a trend of three points, and one for the other model: %+v", trends)
	}
	first, kernel, build := trends[0].Points[0], trends[0].Points[1].Step, trends[0].Points[2].Step
	if first.Launches != 8 || first.Step != nil || *first.CILow >= *first.Value || *first.CIHigh > 50.2 {
		t.Errorf("the first point: %+v", first)
	}
	if got := present.StepChanges(*kernel); kernel.NewBuild || kernel.Verdict != findings.Equivalent ||
		!slices.Equal(got, []string{"kernel: 6.1 → 6.2"}) {
		t.Errorf("the kernel's step: %v, %+v", got, kernel)
	}
	if !build.NewBuild || build.Verdict != findings.Worse || math.Abs(*build.ChangePct+20) > 0.1 || build.Confidence != 0.975 {
		t.Errorf("the build's step: %+v", build)
	}
	if sentence := trends[0].Sentence; !strings.Contains(sentence, "Drop build b2: it writes 20% slower") {
		t.Error(sentence)
	}
	if got := series.LeftOutText(trends[0].LeftOut); !strings.Contains(got, "4 runs that were retracted") {
		t.Error(got)
	}
	if svg := present.TrendSection(trends[0]).Figures[0].SVG(); !strings.Contains(svg, "not-interleaved") {
		t.Error("the chart does not say that its steps are unpaired")
	}
}
