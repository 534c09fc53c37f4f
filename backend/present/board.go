// Package present lays results out as typed tables, charts and sentences,
// built once for every medium. It decides no verdict of its own.
package present

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/chart"
)

// MaxArms is how many arms stand side by side. Of more, a board shows the
// control, those that lead and the one that lost most.
const MaxArms = 4

// View chooses what a board shows. Its zero value shows the lane's own metric.
type View struct {
	Metric analysis.Metric
	// Arms names the candidates to show beside the control.
	Arms []string
	// Runs supplies the launches' dots where no comparison holds them.
	Runs []analysis.Summary
	// Planned keeps each arm its colour where the outcome has only some of an experiment's arms.
	Planned []record.Arm
}

// Board is one metric of an outcome, by workload and arm.
type Board struct {
	Name     string
	Sentence string
	Withheld string
	// Callouts are the differences that must be read before the number.
	Callouts []string

	Metric               analysis.Metric
	Label, Unit, Meaning string
	// Metrics lists those that have a value, the lane's own first.
	Metrics []analysis.Metric

	Arms    []Arm // the control first
	Omitted int   // arms left out for want of room
	Blocks  []Block
	// Rates is the scale of all bars, Changes that of the forest plot.
	Rates, Changes chart.Scale
	// Judged says that some row has a change to show.
	Judged bool
	Notes  []chart.Note
}

// Arm is one column.
type Arm struct {
	analysis.ArmOutcome
	Index int // in the experiment, which decides its colour
}

// Color is the arm's colour everywhere.
func (a Arm) Color() string { return chart.ArmColor(a.Index) }

// Block is the development workloads, the held-out ones, or a lane's levels.
type Block struct {
	Scope   analysis.Scope
	Title   string
	Purpose string
	Rows    []Row // of workloads, the whole scope first
}

// BuildView lays out the metric and the arms that the view asks for.
func BuildView(outcome analysis.Outcome, view View) Board {
	b := Board{Name: outcome.Name, Sentence: outcome.Sentence, Withheld: outcome.Withheld, Metrics: metricsOf(outcome)}
	b.Metric = cmp.Or(outcome.Headline, analysis.Decode)
	if slices.Contains(b.Metrics, view.Metric) {
		b.Metric = view.Metric
	}
	b.Label, b.Unit, b.Meaning = analysis.Explain(b.Metric)
	source := newSource(outcome, b.Metric, view.Runs)
	b.Arms = source.columns(view.Arms)
	for i, arm := range b.Arms {
		if planned := slices.IndexFunc(view.Planned, func(p record.Arm) bool { return p.Name == arm.Name }); planned >= 0 {
			b.Arms[i].Index = planned
		}
	}
	b.Omitted = len(outcome.Arms) - len(b.Arms)
	b.Callouts = callouts(b.Arms)

	b.Blocks = slices.DeleteFunc([]Block{
		{analysis.Development, "Development", "the work that a winner is picked on", source.rows(b.Arms, analysis.Development)},
		{analysis.Development, levelsTitle(outcome.Lane), "development work at each level", source.levelRows(b.Arms)},
		{analysis.HeldOut, "Held out", "never used to pick a winner, only to check one", source.rows(b.Arms, analysis.HeldOut)},
	}, func(block Block) bool { return len(block.Rows) == 0 })
	b.fitScales()
	b.Notes = boardNotes(b)
	return b
}

func levelsTitle(lane record.Lane) string {
	if byDepth(lane, record.Level{}) {
		return "By depth"
	}
	return "By load"
}

func (b *Board) fitScales() {
	var rates []float64
	var intervals []chart.Interval
	for _, block := range b.Blocks {
		for _, row := range block.Rows {
			for _, cell := range row.Cells {
				rates = append(append(rates, cell.Launches...), chart.Values(cell.Value)...)
				if cell.Comparison != nil {
					intervals = append(intervals, cell.Interval())
				}
			}
		}
	}
	b.Judged = len(intervals) > 0
	b.Rates, b.Changes = chart.Filled(rates...), chart.ChangeScale(intervals)
}

func metricsOf(outcome analysis.Outcome) []analysis.Metric {
	var metrics []analysis.Metric
	for _, metric := range append([]analysis.Metric{outcome.Headline}, laneMetrics(outcome.Lane)...) {
		measured := slices.ContainsFunc(outcome.Arms, func(arm analysis.ArmOutcome) bool {
			return arm.Metrics[metric].Median != nil || arm.HeldOut[metric].Median != nil
		}) || slices.ContainsFunc(outcome.Comparisons, func(c analysis.Comparison) bool {
			return c.Metric == metric && c.ChangePct != nil
		})
		if measured && !slices.Contains(metrics, metric) {
			metrics = append(metrics, metric)
		}
	}
	return metrics
}

func callouts(arms []Arm) []string {
	var lines []string
	for _, arm := range arms {
		for _, d := range arm.Differences {
			if d.Major {
				lines = append(lines, "Not the same "+d.Field+": "+arm.Name+" has "+cmp.Or(d.Candidate, "none")+
					", "+arms[0].Name+" has "+cmp.Or(d.Control, "none")+".")
			}
		}
	}
	return lo.Uniq(lines)
}
