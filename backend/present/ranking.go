package present

import (
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/internal/chart"
	"assay/internal/doc"
)

// standingArm is an arm by the one figure that stands for it.
type standingArm struct {
	Arm
	figure findings.Figure
	// comparison is that figure's against the control; nil for the control, and without verdicts.
	comparison *comparison
	// launches holds the figure's value in each launch.
	launches []float64
}

// standings takes arms, the control first.
func (r Result) standings(arms []Arm) []standingArm {
	all := lo.Map(arms, func(arm Arm, _ int) standingArm {
		return standingArm{Arm: arm, figure: r.HeadlineFigure(arm.Name)}
	})
	places := map[string]int{}
	for i, arm := range arms {
		places[arm.Name] = i
	}
	for i, c := range r.Comparisons {
		place, listed := places[c.Candidate]
		f := all[place].figure
		if listed && c.Metric == f.Metric && c.Scope == f.Scope && lo.FromPtr(c.Workload) == lo.FromPtr(f.Workload) {
			all[place].comparison, all[place].launches = &r.Comparisons[i], c.CandidateLaunches
			all[0].launches = c.ControlLaunches
		}
	}
	return all
}

func (s standingArm) interval() chart.Interval { return intervalMark(lo.FromPtr(s.comparison), s.Arm) }

// figureTitle names a figure's metric, with its level where it has one.
func figureTitle(f findings.Figure) string { return f.Metric.Spec().Label + f.Where() }

// ranking lists the arms of a sweep, from the one most worth using to the least.
func (r Result) ranking() doc.Block {
	if len(r.Arms) <= 2 || len(r.Comparisons) == 0 {
		return nil
	}
	about := "Against " + r.Arms[0].Name + ", the best first. The best of many is partly lucky: confirm it on fresh launches."
	section := doc.Titled("Every arm", about, r.rankingTable(r.candidates()),
		r.pageOnly(folded("As a picture to save", r.rankingPicture())))
	if r.TestsShown && !lo.SomeBy(r.Decisions, func(d findings.Decision) bool { return d.Judged }) {
		return doc.Detail{section}
	}
	return section
}

func (r Result) rankingPicture() doc.Charts {
	arms := r.standings(slices.Concat(r.arms()[:1], r.candidates()))
	frame := chart.Frame{
		Name: "ranking", Title: figureTitle(arms[0].figure) + ": every arm against " + arms[0].Name,
		Subtitle: r.Sentence, Notes: armNotes(r.arms()),
	}
	return doc.Charts{chart.Forest(frame, lo.FilterMap(arms, func(arm standingArm, _ int) (chart.ForestRow, bool) {
		return r.forestRow(arm.Name, lo.FromPtr(arm.comparison), arm.Arm), arm.comparison != nil
	}))}
}

// rankingTable gives the control and each of the candidates a row.
func (r Result) rankingTable(candidates []Arm) doc.Table {
	rows := r.standings(slices.Concat(r.arms()[:1], candidates))
	control := rows[0].figure
	scale := chart.Filled(lo.FlatMap(rows, func(s standingArm, _ int) []float64 {
		return append(chart.Values(s.figure.Value), s.launches...)
	})...)
	compared := func(cell func(comparison) doc.Text) func(standingArm) doc.Text {
		return func(s standingArm) doc.Text {
			if s.comparison == nil {
				return nil
			}
			return cell(*s.comparison)
		}
	}
	value := numberColumn(figureTitle(control), control.Unit, func(s standingArm) doc.Text {
		bar := chart.Bar{Value: s.figure.Value, Dots: s.launches, Reference: control.Value, Color: s.color()}
		return append(number(s.figure.Value), graphic(chart.BarCell(scale, bar))...)
	})
	value.Plot = true
	name, elsewhere := standingArm.label, r.elsewhere
	if r.Page != nil { // beside its charts, a page has room for the reason only below the name
		name = func(s standingArm) doc.Text { return append(s.label(), aside(r.elsewhere(s).String())...) }
		elsewhere = func(standingArm) doc.Text { return nil }
	}
	return tabulate(rows,
		textColumn("Arm", name), value, forestColumn(rows, standingArm.interval),
		numberColumn("Change", "", compared(r.change)), numberColumn("Interval", "", compared(interval)),
		textColumn("Verdict", compared(r.verdict)),
		textColumn("Decision", func(s standingArm) doc.Text { return Badge(lo.FromPtr(r.Decision(s.Name)).Action) }),
		textColumn("Elsewhere", elsewhere))
}

// elsewhere gives the weightiest reason for an arm's decision that its row does not show.
func (r Result) elsewhere(s standingArm) doc.Text {
	minor := []string{findings.ReasonEquivalent, findings.ReasonInconclusive, findings.ReasonNote,
		findings.ReasonGateUnchecked}
	shown := ""
	if s.comparison != nil {
		shown = s.comparison.Clause()
	}
	for _, reason := range lo.FromPtr(r.Decision(s.Name)).Reasons {
		clause, _, _ := strings.Cut(reason.Text, ". ")
		if !strings.EqualFold(clause, shown) && !slices.Contains(minor, reason.Code) {
			return doc.Words(strings.TrimSuffix(clause, ".") + ".")
		}
	}
	return nil
}

// figures gives the arms' own numbers where nothing is compared.
func (r Result) figures() doc.Block {
	answered := lo.SomeBy(r.Runs, func(one run) bool { return one.Answered > 0 })
	if !answered || len(r.Comparisons) > 0 || len(r.trials()) > 0 {
		return nil
	}
	return doc.Titled("Results", figuresAbout, r.figureTable())
}

const figuresAbout = "Geometric means. Overlap is the share of the output that repeats the input. " +
	"Held-out work never picks a winner; it only checks one."

// armFigures is one arm's figures for one part of the work.
type armFigures struct {
	arm      Arm
	first    findings.Figure
	byMetric map[analysis.Metric]*float64
	workload analysis.WorkloadSummary
}

// figureRows leaves out a scope's row where its one workload says the same, and the workloads of many arms.
func (r Result) figureRows() []armFigures {
	var rows []armFigures
	byArm := lo.GroupBy(r.Figures, func(f findings.Figure) string { return f.Arm })
	for _, arm := range r.arms() {
		parts := lo.PartitionBy(byArm[arm.Name], func(f findings.Figure) string {
			return workLabel(f.Scope, f.Workload, f.At)
		})
		workloads := lo.CountValuesBy(arm.Workloads, func(w analysis.WorkloadSummary) bool { return w.HeldOut })
		for _, figures := range parts {
			f := figures[0]
			row := armFigures{arm: arm, first: f}
			row.byMetric = lo.SliceToMap(figures, func(f findings.Figure) (analysis.Metric, *float64) {
				return f.Metric, f.Value
			})
			alone := workloads[f.Scope == analysis.HeldOut] == 1
			switch {
			case f.Workload != nil && f.Level == nil && (len(r.Arms) > 2 || alone):
				continue
			case f.Workload != nil && f.Level == nil:
				row.workload = workloadOf(arm.ArmOutcome, f.Scope, *f.Workload)
			case f.Workload == nil && alone:
				row.workload, _ = lo.Find(arm.Workloads, func(w analysis.WorkloadSummary) bool {
					return w.HeldOut == (f.Scope == analysis.HeldOut)
				})
			}
			rows = append(rows, row)
		}
	}
	return rows
}

func (r Result) figureTable() doc.Table {
	rows := r.figureRows()
	columns := []column[armFigures]{textColumn("Work", func(row armFigures) doc.Text {
		return doc.Words(workLabel(row.first.Scope, row.first.Workload, row.first.At))
	})}
	metrics := lo.Uniq(lo.Map(r.Figures, func(f findings.Figure, _ int) analysis.Metric { return f.Metric }))
	for _, metric := range lo.Without(metrics, analysis.Wall) { // it follows from the others
		spec := metric.Spec()
		columns = append(columns, numberColumn(spec.Label, spec.Unit, func(row armFigures) doc.Text {
			return number(row.byMetric[metric])
		}))
	}
	table := tabulate(rows, append(columns,
		numberColumn("Overlap", "", func(row armFigures) doc.Text { return share(row.workload.Overlap) }),
		numberColumn("Drafts accepted", "", func(row armFigures) doc.Text { return share(row.workload.Acceptance) }),
		textColumn(ownLimitsTitle, limitsApart(lo.Filter(rows, func(row armFigures, _ int) bool {
			return row.workload.Metrics != nil
		}),
			func(row armFigures) []analysis.Limit { return row.workload.Limits })))...)
	for i, row := range rows {
		table.Rows[i].Strong = row.first.Workload == nil
		if len(r.Arms) > 1 {
			table.Groups, table.Rows[i].Group = "Arm", row.arm.label()
			table.Rows[i].Name = row.arm.Name + ", " + table.Rows[i].Name
		}
	}
	return table
}
