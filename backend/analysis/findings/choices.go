package findings

import (
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
)

// Choice is an arm by all that one weighs in picking a quantization. A nil is unknown.
type Choice struct {
	Arm      string
	Speed    *float64          // the outcome's headline metric
	Fidelity analysis.Fidelity // over all development text
	// IsReference says that the others are scored against this arm.
	IsReference                bool
	FileBytes, PeakMemoryBytes *float64
	Canaries, Answers          Marks
	// Failed says that it failed a gate, so that it is no choice at all.
	Failed bool
	// Unbeaten says that it has a speed and a fidelity, and that no other arm is
	// as good in those, in file size and in memory, and better in one.
	Unbeaten bool
}

// Marks counts the requests that have a known answer.
type Marks struct{ Right, Asked int }

func (m *Marks) add(requests []analysis.RequestResult) {
	for _, request := range requests {
		if request.Correct == nil {
			continue
		}
		if m.Asked++; *request.Correct {
			m.Right++
		}
	}
}

// Choices weighs the arms of an outcome. There are none unless fidelity was asked for.
func Choices(o Outcome, runs []analysis.Summary) []Choice {
	if analysis.FidelityOf(runs) == nil {
		return nil
	}
	var choices []Choice
	for _, arm := range o.Arms {
		own := lo.Filter(runs, func(run analysis.Summary, _ int) bool { return slices.Contains(arm.Runs, run.ID) })
		choice := Choice{Arm: arm.Name, Speed: o.HeadlineFigure(arm.Name).Value, Failed: !o.HeadlineFigure(arm.Name).Quotable, Fidelity: lo.FirstOrEmpty(analysis.FidelityOf(own))}
		choice.IsReference = choice.Fidelity.Reference == arm.Name
		for _, run := range own {
			choice.Canaries.add(run.Canaries)
			choice.Answers.add(run.Requests)
			if bytes := run.Identity.Model.Bytes; bytes > 0 {
				choice.FileBytes = new(float64(bytes))
			}
			if peak := lo.FromPtr(run.Telemetry).PeakMemoryBytes; peak != nil {
				choice.PeakMemoryBytes = new(max(float64(*peak), lo.FromPtr(choice.PeakMemoryBytes)))
			}
		}
		choices = append(choices, choice)
	}
	for i, choice := range choices {
		beaten := slices.ContainsFunc(choices, func(other Choice) bool { return other.beats(choice, o.Headline) })
		choices[i].Unbeaten = choice.weighed() && !beaten
	}
	return choices
}

func (c Choice) weighed() bool { return !c.Failed && c.Speed != nil && c.Fidelity.KLDMean != nil }

// beats passes over a size that either lacks.
func (c Choice) beats(other Choice, speed analysis.Metric) bool {
	if !c.weighed() || !other.weighed() {
		return false
	}
	costs := [][2]*float64{
		{other.Speed, c.Speed}, {c.Fidelity.KLDMean, other.Fidelity.KLDMean},
		{c.FileBytes, other.FileBytes}, {c.PeakMemoryBytes, other.PeakMemoryBytes},
	}
	if speed.LowerIsBetter() {
		costs[0] = [2]*float64{c.Speed, other.Speed}
	}
	better := false
	for _, cost := range costs {
		if ours, theirs := cost[0], cost[1]; ours != nil && theirs != nil {
			if *ours > *theirs {
				return false
			}
			better = better || *ours < *theirs
		}
	}
	return better
}
