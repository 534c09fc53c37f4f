package findings

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/internal/phrase"
	"assay/backend/record"
	"assay/internal/format"
)

// newReason words a reason from a clause, and a sentence of detail that the headline leaves out.
func newReason(code string, asks Action, clause, detail string) factor {
	text := clause
	if first, rest, _ := strings.Cut(clause, " "); slices.Contains(openers, first) {
		text = lo.Capitalize(first) + " " + rest
	}
	return factor{Reason: Reason{code, strings.TrimSpace(text + ". " + detail)}, asks: asks, clause: clause}
}

// openers are the words of ours that begin a clause. Any other is an arm's name, which keeps its case.
var openers = []string{"it", "its", "the", "a", "another", "both", "this"}

// failed words one of the side's failed gates.
func (s side) failed(g analysis.Gate) string {
	if n := s.failures(); g.Name == analysis.GateComplete && n > 0 {
		return fmt.Sprintf("had failures in %d of %s", n, format.Count(len(s.runs), "launch"))
	}
	if g.Name == analysis.ParityGate {
		return "wrote wrong text"
	}
	if g.Name == analysis.FidelityGate {
		return "strayed too far from the reference, and failed the fidelity gate"
	}
	return "failed the " + g.Name + " gate"
}

// reasonsFor words some comparisons. The headline names only the first of each metric.
func (c contest) reasonsFor(code string, asks Action, comparisons []Comparison) []factor {
	const most = 4
	named := map[analysis.Metric]bool{}
	var reasons []factor
	for i, one := range comparisons {
		if i >= most && named[one.Metric] {
			continue
		}
		reason := newReason(code, asks, one.Clause(), one.values())
		if named[one.Metric] {
			reason.clause = ""
		}
		reason.basis, named[one.Metric] = &one, true
		reasons = append(reasons, reason)
	}
	return reasons
}

func slowerRequestReason(half, whole Comparison) factor {
	clause := fmt.Sprintf("%s, which makes the whole request %s slower", half.Clause(), percent(*whole.ChangePct))
	reason := newReason(ReasonSlowerRequest, Drop, clause, half.values())
	reason.basis = &whole
	return reason
}

// notes are the reasons that block nothing. Another model is named here only beside a loss: else lossyReasons does.
func (c contest) notes(lost bool) []factor {
	notes := c.reasonsFor(ReasonOtherLoss, "", c.otherLosses())
	clauses := c.standOut()
	major := lo.Filter(c.differences, func(d Difference, _ int) bool {
		return d.Major && !d.WeighedBy(c.candidate.gates()) && (!d.ofModel() || lost)
	})
	if len(major) > 0 {
		fields := lo.Map(major, func(d Difference, _ int) string { return d.Field })
		clauses = append(clauses, "it has a different "+phrase.List(fields))
	}
	if before, after := c.control.goodput(), c.candidate.goodput(); before != nil && after != nil {
		clauses = append(clauses, fmt.Sprintf("its goodput, within the latency targets, is %s tok/s against %s",
			format.Number(after), format.Number(before)))
	}
	clauses = slices.Concat(clauses, c.candidate.leakClause(), c.control.leakClause())
	if c.attached() {
		clauses = append(clauses, "this holds for these two server processes only")
	}
	for _, clause := range clauses {
		notes = append(notes, newReason(ReasonNote, "", clause, ""))
	}
	for _, g := range c.candidate.gatesThat(analysis.GateUnchecked) {
		if g.Name != analysis.ParityGate && (g.Name != analysis.FidelityGate || len(c.lossyReasons()) == 0) {
			text := fmt.Sprintf("The %s gate is unchecked. %s", g.Name, g.Reason)
			notes = append(notes, factor{Reason: Reason{ReasonGateUnchecked, text}})
		}
	}
	return notes
}

// standOut names the workload that gains far more than the work as a whole, since the gain is then mostly its own.
func (c contest) standOut() []string {
	const times = 1.5
	whole := c.headlineComparison()
	best, found := lo.Find(c.where("", Better), func(one Comparison) bool {
		return one.Metric == whole.Metric && one.Scope == analysis.Development && isWorkload(one.Workload, one.Level)
	})
	if !found || whole.Verdict == Better && *best.GainPct() < times**whole.GainPct() {
		return nil
	}
	return []string{best.Clause()}
}

// otherLosses are those that veto nothing: of one development workload, or of a metric that does not decide.
func (c contest) otherLosses() []Comparison {
	told := map[analysis.Metric]bool{analysis.Wall: true}
	for _, one := range slices.Concat(c.where(Decides, Worse), c.where(Vetoes, Worse)) {
		told[one.Metric], told[one.Metric.Spec().Twin] = true, true
	}
	losses := c.where("", Worse)
	return lo.Filter(losses, func(one Comparison, _ int) bool {
		_, vetoes := c.slowsRequest(one, losses)
		decides := slices.Contains(c.lane.Deciding(one.At), one.Metric)
		twinTells := !decides && slices.Contains(c.lane.Undecided(), one.Metric.Spec().Twin)
		return !told[one.Metric] && !vetoes && !twinTells && (decides || !isWorkload(one.Workload, one.Level))
	})
}

// Where names the comparison's level or workload, as words to follow its change.
func (c Comparison) Where() string {
	return where(c.Metric, c.Scope, c.Workload, cmp.Or(c.Level, c.DecidedAt), c.At)
}

// Clause says what a comparison found, as "it writes 12% faster at depth 4096".
func (c Comparison) Clause() string {
	spec := c.Metric.Spec()
	subject := "its " + spec.Noun + " is"
	if spec.Verb != "" {
		subject = "it " + spec.Verb
	}
	place := c.Where()
	switch {
	case c.ChangePct == nil:
		return "it has no " + spec.Noun + " to compare" + place
	case c.Verdict != Inconclusive || c.CILowPct == nil:
		return subject + " " + changeWords(spec, *c.ChangePct) + place
	}
	return fmt.Sprintf("%s between %s and %s%s", subject, changeWords(spec, *c.CILowPct), changeWords(spec, *c.CIHighPct), place)
}

// changeWords gives a change by its size and its way. A wait that is 69% shorter is three times as fast, not 69% faster.
func changeWords(m analysis.MetricSpec, pct float64) string {
	up, down := "higher", "lower"
	switch {
	case m.Verb != "":
		up, down = "faster", "slower"
	case m.TimeOnly:
		up, down = "longer", "shorter"
	}
	return percent(pct) + " " + lo.Ternary(pct < 0, down, up)
}

// values gives the figures behind a clause.
func (c Comparison) values() string {
	text := fmt.Sprintf("That is %s %s against %s", format.Number(c.CandidateValue), c.Metric.Spec().Unit,
		format.Number(c.ControlValue))
	if c.CILowPct == nil {
		return text + ", in too few launches for a verdict."
	}
	return fmt.Sprintf("%s: %s (%s to %s).", text,
		format.Change(c.ChangePct), format.Change(c.CILowPct), format.Change(c.CIHighPct))
}

// where names a row's level and workload, as words to follow a value.
func where(metric analysis.Metric, scope analysis.Scope, workload *string, level *record.Level, at record.Level) string {
	var place string
	switch {
	case at.Sized():
		sizes := at
		sizes.Depth = 0
		test := analysis.TestOf(sizes, metric)
		place = phrase.When(at.Depth > 0, fmt.Sprintf(" at depth %d", at.Depth)) + phrase.When(test != "", " ("+test+")")
	case at.Depth > 0 || at.ArrivalRate > 0:
		place = " at " + analysis.LevelLabel(at)
	case at.Concurrency > 1:
		place = fmt.Sprintf(" with %d chats at once", at.Concurrency)
	case level != nil:
		place = " with one chat at a time"
	}
	switch {
	case isWorkload(workload, level):
		return place + " on " + phrase.When(scope == analysis.HeldOut, "held-out ") + *workload
	case scope == analysis.HeldOut:
		return place + " on held-out work"
	}
	return place
}

// percent writes a change without its sign, and a large one without decimals.
func percent(pct float64) string {
	if pct = math.Abs(pct); pct < 9.95 {
		return fmt.Sprintf("%.1f%%", pct)
	}
	return fmt.Sprintf("%.0f%%", pct)
}
