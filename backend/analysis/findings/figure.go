package findings

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/internal/phrase"
	"assay/backend/analysis/internal/stats"
	"assay/backend/record"
)

// Figure is one number of one arm. An outcome has one for each arm, scope, workload, level and metric,
// and every reader takes its numbers from these.
type Figure struct {
	Experiment string          `json:"experiment,omitempty"`
	Arm        string          `json:"arm"`
	Metric     analysis.Metric `json:"metric"`
	Scope      analysis.Scope  `json:"scope"`
	Workload   *string         `json:"workload"` // nil for the whole scope
	// Level is set for one of several depths or loads; Workload is then its label.
	Level *record.Level `json:"level,omitempty"`

	// Value is the geometric mean over launches, with its 95% interval. One launch has none.
	Value         *float64 `json:"value"`
	CILow         *float64 `json:"ci_low"`
	CIHigh        *float64 `json:"ci_high"`
	Launches      int      `json:"launches"`
	Unit          string   `json:"unit"`
	LowerIsBetter bool     `json:"lower_is_better"`

	Role Role `json:"role,omitempty"`
	// Headline marks the one figure that stands for its arm.
	Headline bool `json:"headline,omitempty"`
	// Facts names the work that it holds for: the suite, the token cap, the sampling and the load.
	Facts string `json:"facts"`
	// Quotable says that its launches came to their end, and failed no gate.
	Quotable bool `json:"quotable"`

	// At is the level of its requests, also where there is only one.
	At record.Level `json:"at,omitzero"`
}

// Where names the figure's level or workload, as words to follow its value. It is empty for plain development work.
func (f Figure) Where() string { return where(f.Metric, f.Scope, f.Workload, f.Level, f.At) }

// roleOf says what a metric does in one row.
func roleOf(l analysis.LaneSpec, metric analysis.Metric, r row) Role {
	switch {
	case r.mixed || !slices.Contains(l.Deciding(r.at), metric):
		return ""
	case r.scope == analysis.HeldOut:
		return Vetoes
	case r.isWorkload():
		return ""
	}
	return Decides
}

// launchLogsOf gives the logarithm of each launch's value in a row. Visits to one attached server are one launch.
func launchLogsOf(runs []analysis.Summary, r row, metric analysis.Metric) []float64 {
	return byProcess(runs, lo.Map(runs, func(run analysis.Summary, _ int) float64 {
		return math.Log(lo.FromPtr(r.metrics(run)[metric].Value))
	}))
}

// valueOf is the geometric mean of some launches' values in a row.
func valueOf(runs []analysis.Summary, r row, metric analysis.Metric) *float64 {
	return stats.Finite(math.Exp(stats.Mean(launchLogsOf(runs, r, metric))))
}

// figures lists what the side measured in some rows. It needs no requests, so history's summaries will do.
func (s side) figures(r rules, rows []row) []Figure {
	runs := s.shown()
	if len(runs) == 0 {
		return nil
	}
	blank := Figure{Experiment: r.experiment, Arm: s.name, Quotable: len(s.counted) > 0 && s.sound()}
	known := lo.FirstOr(s.identified(), runs[0])
	blank.Facts = fmt.Sprintf("suite %s, %s", phrase.Suite(known.Identity.Suite), phrase.Settings(known.Workload))
	quoted := r.lane.QuotedLevel(r.levels)

	var figures []Figure
	for _, part := range rows {
		if part.mixed {
			continue
		}
		for _, metric := range r.metricsIn(part) {
			f, spec := blank, metric.Spec()
			f.Metric, f.Unit, f.LowerIsBetter, f.Role = metric, spec.Unit, spec.LowerIsBetter, roleOf(r.lane, metric, part)
			f.Scope, f.Workload, f.Level, f.At = part.scope, part.workload, part.level, part.at
			f.Headline = f.Role == Decides && metric == r.lane.Headline && part.at == quoted
			f.estimate(launchLogsOf(runs, part, metric))
			if f.Value != nil || f.Role == Decides {
				figures = append(figures, f)
			}
		}
	}
	return figures
}

func (f *Figure) estimate(logs []float64) {
	f.Launches, f.Value = len(logs), stats.Finite(math.Exp(stats.Mean(logs)))
	f.Quotable = f.Quotable && f.Value != nil
	if n := float64(len(logs)); n > 1 {
		reach := stats.CriticalT(stats.Alpha, n-1) * math.Sqrt(stats.Variance(logs)/n)
		f.CILow, f.CIHigh = stats.Finite(math.Exp(stats.Mean(logs)-reach)), stats.Finite(math.Exp(stats.Mean(logs)+reach))
	}
}

// HeadlineFigure returns the figure that stands for an arm. It has no value if nothing was measured.
func (o Outcome) HeadlineFigure(arm string) Figure {
	blank := Figure{Arm: arm, Metric: o.Headline, Scope: analysis.Development, Unit: o.Headline.Spec().Unit}
	return lo.FindOrElse(o.Figures, blank, func(f Figure) bool { return f.Arm == arm && f.Headline })
}

// Compare orders two figures of one key, the better first. One without a value comes last.
func (f Figure) Compare(other Figure) int { return cmp.Compare(other.score(), f.score()) }

// score is the value, turned so that more is better.
func (f Figure) score() float64 {
	switch {
	case f.Value == nil:
		return math.Inf(-1)
	case f.LowerIsBetter:
		return -*f.Value
	}
	return *f.Value
}

// FiguresOf gives the figures of some runs of one arm, which need no requests.
func FiguresOf(runs ...analysis.Summary) []Figure {
	sides := []side{newSide(runs[0].Arm, runs)}
	return sides[0].figures(newRules(runs[0].Lane, sides), rowsOf(sides[0].shown()))
}
