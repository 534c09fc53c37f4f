package present

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/internal/doc"
	"assay/internal/format"
)

type comparison = analysis.Comparison

var verdictStyles = map[analysis.Verdict]doc.Style{analysis.Better: doc.Gain, analysis.Worse: doc.Loss}

func verdict(v analysis.Verdict) doc.Text {
	return doc.Text{{Text: string(v), Style: verdictStyles[v]}}
}

func changeOf(c comparison) doc.Text {
	return doc.Text{{Text: format.Change(c.ChangePct), Style: verdictStyles[c.Verdict]}}
}

func interval(c comparison) doc.Text {
	if c.CILowPct == nil || c.CIHighPct == nil {
		return muted("none")
	}
	return words("%s to %s", format.Change(c.CILowPct), format.Change(c.CIHighPct))
}

func work(c comparison) string {
	if c.Workload == nil && c.DecidedAt != nil {
		return string(c.Scope) + ", deciding depth"
	}
	if c.Workload == nil {
		return "all " + string(c.Scope)
	}
	return workloadName(*c.Workload, c.Scope == analysis.HeldOut)
}

// comparisonsOf lists a candidate's comparisons that have a value, metric by metric.
func comparisonsOf(o analysis.Outcome, candidate string) []comparison {
	own := lo.Filter(o.Comparisons, func(c comparison, _ int) bool {
		return c.Candidate == candidate && (c.ControlValue != nil || c.CandidateValue != nil)
	})
	return slices.Concat(lo.PartitionBy(own, func(c comparison) analysis.Metric { return c.Metric })...)
}

// fullRows is the lane's metric in full, the others by scope and level, and every loss wherever it is.
func fullRows(o analysis.Outcome, candidate string) []comparison {
	return lo.Filter(comparisonsOf(o, candidate), func(c comparison, _ int) bool {
		return c.Verdict == analysis.Worse || c.Metric == o.Headline || c.Workload == nil || c.Level != nil
	})
}

// keyRows leaves out of fullRows what another row already tells.
func keyRows(o analysis.Outcome, candidate string) []comparison {
	all := comparisonsOf(o, candidate)
	levelled := slices.ContainsFunc(all, func(c comparison) bool { return c.Level != nil })
	verdictOf := func(metric analysis.Metric, scope analysis.Scope) analysis.Verdict {
		return lo.FromPtr(o.Find(candidate, metric, scope)).Verdict
	}
	return lo.Filter(all, func(c comparison, _ int) bool {
		newLoss := c.Verdict == analysis.Worse && (c.Workload == nil || verdictOf(c.Metric, c.Scope) != analysis.Worse)
		switch twin := c.Metric.Spec().Twin; {
		case levelled && c.DecidedAt != nil && c.Scope == analysis.Development && (c.Metric == o.Headline || c.Metric == analysis.Decode):
			return false // it repeats that depth's row
		case c.Metric == o.Headline && c.Workload != nil && c.Level == nil:
			alone := lo.CountBy(all, func(other comparison) bool {
				return other.Metric == c.Metric && other.Scope == c.Scope && other.Workload != nil && other.Level == nil
			}) == 1
			return newLoss || !levelled && !alone
		case c.Metric == o.Headline, c.Metric == analysis.Decode && c.Level != nil:
			return true
		case twin != "" && (twin == o.Headline || !c.Metric.LowerIsBetter()):
			return false
		}
		return newLoss || c.Verdict == analysis.Better && c.Workload == nil && c.Scope == analysis.Development &&
			(!levelled || c.Metric != analysis.Decode)
	})
}

// comparisonTable sets a candidate beside the control, under these two titles.
func comparisonTable(rows []comparison, control, candidate string, more ...column[comparison]) doc.Table {
	columns := []column[comparison]{
		textColumn("Metric", func(c comparison) doc.Text { return doc.Words(c.Metric.Spec().Label) }),
		textColumn("Work", func(c comparison) doc.Text { return doc.Words(work(c)) }),
		numberColumn(control, "", func(c comparison) doc.Text { return doc.Words(withUnit(c.ControlValue, c.Metric.Spec().Unit)) }),
		numberColumn(candidate, "", func(c comparison) doc.Text { return doc.Words(withUnit(c.CandidateValue, c.Metric.Spec().Unit)) }),
		numberColumn("Change", "", func(c comparison) doc.Text { return doc.Words(format.Change(c.ChangePct)) }),
		numberColumn("Interval", "", interval),
		textColumn("Verdict", func(c comparison) doc.Text { return verdict(c.Verdict) }),
	}
	table := tabulate(rows, append(columns, more...)...)
	for i, c := range rows {
		table.Rows[i].Claim = fmt.Sprintf("%s, %s", c.Metric, work(c))
	}
	return table
}

var confidenceColumn = numberColumn("Confidence", "", func(c comparison) doc.Text {
	if c.CILowPct == nil {
		return nil
	}
	return words("%.4g%%", 100*c.Confidence)
})

// armTable gives the figures of arms that have no comparison.
func armTable(o analysis.Outcome, label func(analysis.ArmOutcome, doc.Table) doc.Table) doc.Table {
	var tables []doc.Table
	for _, arm := range o.Arms {
		table := workTable(arm, o.Lane, len(o.Arms) <= 2)
		if len(o.Arms) > 1 {
			table = beside(table, 0, "Arm", doc.Words(arm.Name))
		}
		if label != nil {
			table = label(arm, table)
		}
		tables = append(tables, table)
	}
	return stack(tables...)
}

func rankingSection(o analysis.Outcome, _ []analysis.Summary) Section {
	if len(o.Arms) <= 2 || len(o.Comparisons) == 0 {
		return Section{}
	}
	return Section{Title: "Every arm", Table: rankingTable(o, rankedArms(o)),
		About: "Development work against " + o.Arms[0].Name + ", the best first. The best of many is partly lucky: confirm it on fresh launches."}
}

func rankedArms(o analysis.Outcome) []Arm {
	s := newSource(o, o.Headline, nil)
	return s.ranked(s.arms()[1:])
}

// rankingTable gives the control and each of the arms a row.
func rankingTable(o analysis.Outcome, arms []Arm) doc.Table {
	headline := func(cell func(comparison) doc.Text) func(Arm) doc.Text {
		return func(arm Arm) doc.Text {
			if c := o.Find(arm.Name, o.Headline, analysis.Development); c != nil {
				return cell(*c)
			}
			return nil
		}
	}
	spec := o.Headline.Spec()
	return tabulate(append([]Arm{{ArmOutcome: o.Arms[0]}}, arms...),
		textColumn("Arm", func(arm Arm) doc.Text { return doc.Words(arm.Name) }),
		numberColumn(spec.Label, spec.Unit, func(arm Arm) doc.Text {
			for _, c := range o.Comparisons {
				if c.Headline && c.Candidate == arm.Name {
					return number(c.CandidateValue)
				}
				if c.Headline && c.Control == arm.Name && c.ControlValue != nil {
					return number(c.ControlValue)
				}
			}
			return number(nil)
		}),
		numberColumn("Change", "", headline(func(c comparison) doc.Text { return doc.Words(format.Change(c.ChangePct)) })),
		numberColumn("Interval", "", headline(interval)),
		textColumn("Verdict", headline(func(c comparison) doc.Text { return verdict(c.Verdict) })),
		textColumn("Elsewhere", func(arm Arm) doc.Text { return elsewhere(o, arm.ArmOutcome) }))
}

// elsewhere names what an arm's headline leaves out: its failures, its other losses, and gains in other metrics.
func elsewhere(o analysis.Outcome, arm analysis.ArmOutcome) doc.Text {
	var news []doc.Text
	if arm.FailedLaunches > 0 {
		news = append(news, bad(true, "failures in "+format.Count(arm.FailedLaunches, "launch")))
	}
	whole := lo.FromPtr(o.Find(arm.Name, o.Headline, analysis.Development))
	rows := lo.Filter(keyRows(o, arm.Name), func(c comparison, _ int) bool {
		told := c.Metric == o.Headline && (c.Verdict != analysis.Worse || whole.Verdict == analysis.Worse)
		return !told && verdictStyles[c.Verdict] != doc.Plain
	})
	slices.SortStableFunc(rows, func(a, b comparison) int { return cmp.Compare(lo.FromPtr(a.GainPct()), lo.FromPtr(b.GainPct())) })
	const most = 2
	for _, c := range lo.Slice(rows, 0, most) {
		news = append(news, append(changeOf(c), words(" %s on %s", c.Metric.Spec().Noun, work(c))...))
	}
	if losses := lo.CountBy(lo.Drop(rows, most), func(c comparison) bool { return c.Verdict == analysis.Worse }); losses > 0 {
		news = append(news, bad(true, format.Count(losses, "more loss")))
	}
	return joined("; ", news...)
}

func cycleSection(o analysis.Outcome, _ []analysis.Summary) Section {
	var tables []doc.Table
	for _, arm := range o.Arms {
		if arm.Soak != nil {
			table := tabulate([]analysis.SoakSummary{*arm.Soak}, soakColumns...)
			table.Rows[0].Claim = arm.Name
			tables = append(tables, beside(beside(table, 0, "Loads", words("%d", len(arm.Runs))), 0, "Arm", doc.Words(arm.Name)))
		}
	}
	return Section{Title: "Load cycles", About: "Drift and growth set the last launches against the first.", Table: stack(tables...)}
}

// Finding is one figure of an outcome's answer. Its verdict decides its colour.
type Finding struct {
	Arm, Where, Change string
	Verdict            analysis.Verdict
}

// Findings gives the leading candidate's change in each scope, and that of the arm that lost most.
func Findings(o analysis.Outcome) []Finding {
	if len(o.Arms) < 2 || o.Withheld != "" {
		return nil
	}
	var findings []Finding
	add := func(arm string, scope analysis.Scope, only analysis.Verdict) {
		if c := o.Find(arm, o.Headline, scope); c != nil && c.ChangePct != nil && (only == "" || c.Verdict == only) {
			findings = append(findings, Finding{arm, string(scope), format.Change(c.ChangePct), c.Verdict})
		}
	}
	arms := rankedArms(o)
	best, found := lo.Find(arms, func(arm Arm) bool {
		return lo.FromPtr(o.Find(arm.Name, o.Headline, analysis.Development)).Verdict == analysis.Better
	})
	if !found {
		best = arms[0]
	}
	add(best.Name, analysis.Development, "")
	add(best.Name, analysis.HeldOut, "")
	if worst, lost := newSource(o, o.Headline, nil).worst(arms); lost && worst.Name != best.Name {
		add(worst.Name, analysis.Development, analysis.Worse)
	}
	return findings
}
