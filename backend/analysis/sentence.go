package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/internal/format"
)

// standsOut is how many times its scope's change a workload's must be to be named beside it.
const standsOut = 1.5

const unclear = "not shown to differ"

func (c contest) gain() float64 {
	return lo.FromPtrOr(c.headlineComparison().GainPct(), math.Inf(-1))
}

// sentence tells of the best candidate in full, and of many others by their number.
func sentence(contests []contest) string {
	contests = slices.Clone(contests)
	rank := func(c contest) int {
		place := 0
		if c.headlineComparison().Verdict != Better {
			place++
		}
		if c.candidate.faulty() {
			place += 2
		}
		return place
	}
	slices.SortStableFunc(contests, func(a, b contest) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.gain(), a.gain())) })
	if len(contests) <= 2 {
		return strings.Join(lo.Map(contests, func(c contest, _ int) string { return c.sentence() }), " ")
	}
	others := lo.GroupBy(contests[1:], func(c contest) string {
		if c.candidate.faulty() {
			return "failed"
		}
		return string(c.headlineComparison().Verdict)
	})
	var counts []string
	for _, kind := range []string{string(Better), string(Worse), string(Equivalent), string(Inconclusive), "failed"} {
		if group := others[kind]; len(group) > 0 {
			count := fmt.Sprintf("%d %s", len(group), kind)
			if worst := group[len(group)-1]; kind == string(Worse) {
				count += fmt.Sprintf(" (%s by %s)", worst.candidate.name, size(worst.headlineComparison()))
			}
			counts = append(counts, count)
		}
	}
	return fmt.Sprintf("%s Of the other %d arms: %s.", contests[0].sentence(), len(contests)-1, strings.Join(counts, ", "))
}

func (c contest) sentence() string {
	headline := c.headlineComparison()
	var text string
	switch {
	case c.control.stillborn() && c.candidate.stillborn():
		return fmt.Sprintf("%s and %s failed in every launch, so nothing was measured.", c.control.name, c.candidate.name)
	case headline.ChangePct == nil:
		text = fmt.Sprintf("%s and %s have no %s to compare", c.candidate.name, c.control.name, c.lane.Headline.Spec().Noun)
	case headline.CILowPct == nil:
		text = c.unreplicated()
	default:
		text = c.candidate.name + when(!c.plainSpeed(), "'s "+c.lane.Headline.Spec().Noun) + " is " + c.findings()
	}
	if major := lo.FilterMap(c.differences, func(d Difference, _ int) (string, bool) { return d.Field, d.Major }); len(major) > 0 {
		text = "With a different " + list(major) + ", " + text
	}
	return strings.Join(slices.Concat([]string{text}, c.loadClause(), c.otherLosses(), c.provisos()), "; ") + "."
}

// plainSpeed says that "faster" needs no noun: it is about the default lane's metric.
func (c contest) plainSpeed() bool { return c.lane.Headline == Lanes[0].Headline }

func (c contest) findings() string {
	clauses := slices.Concat(c.clauses(Development), c.clauses(HeldOut))
	if len(clauses) == 2 && strings.HasPrefix(clauses[0], unclear) && strings.HasPrefix(clauses[1], unclear) {
		return clauses[0] + ", nor on held-out work"
	}
	return series(clauses)
}

func (c contest) unreplicated() string {
	var changes []string
	for _, one := range c.comparisons {
		if one.Metric == c.lane.Headline && one.Workload == nil && one.ChangePct != nil {
			changes = append(changes, fmt.Sprintf("%s on %s work", format.Change(one.ChangePct), one.Scope))
		}
	}
	return fmt.Sprintf("%s's %s measured %s, but one launch gives no verdict", c.candidate.name, c.lane.Headline.Spec().Noun, list(changes))
}

// clauses gives a scope's verdict, the gain that stands out in it, and its losses.
func (c contest) clauses(scope Scope) []string {
	rows := lo.Filter(c.comparisons, func(one Comparison, _ int) bool {
		return one.Metric == c.lane.Headline && one.Scope == scope && one.ChangePct != nil
	})
	if len(rows) == 0 {
		return nil
	}
	whole, parts := rows[0], rows[1:]
	name := string(scope) + " work"
	if scope == Development && len(parts) == 1 && c.plainSpeed() {
		name = cmp.Or(*parts[0].Workload, name)
	}
	clauses := []string{c.finding(whole) + " on " + name}
	if at := whole.DecidedAt; at != nil {
		clauses[0] = c.finding(whole) + " at " + LevelLabel(*at) + when(scope == HeldOut, " on held-out work")
		parts = slices.DeleteFunc(parts, func(one Comparison) bool { return one.Level == nil || *one.Level == *at })
	}
	switch {
	case !whole.Headline || whole.Verdict != Inconclusive:
	case whole.Pairs == 2:
		clauses[0] += fmt.Sprintf(" (%s, but two launches are too few)", format.Change(whole.ChangePct))
	default:
		clauses[0] += fmt.Sprintf(" (%s to %s)", format.Change(whole.CILowPct), format.Change(whole.CIHighPct))
	}
	clauses[0] += when(whole.Headline && whole.DecidedAt != nil, ", which decides")
	notable := func(verdict Verdict) []Comparison {
		found := lo.Filter(parts, func(one Comparison, _ int) bool {
			return one.Verdict == verdict && (whole.Verdict != verdict || math.Abs(*one.ChangePct) >= standsOut*math.Abs(*whole.ChangePct))
		})
		slices.SortStableFunc(found, func(a, b Comparison) int { return cmp.Compare(math.Abs(*b.ChangePct), math.Abs(*a.ChangePct)) })
		return found
	}
	const namedLosses = 3
	losses := notable(Worse)
	for _, one := range slices.Concat(lo.Slice(notable(Better), 0, 1), lo.Slice(losses, 0, namedLosses)) {
		clauses = append(clauses, c.finding(one)+one.where())
	}
	if len(losses) > namedLosses {
		_, worse := c.ways()
		clauses = append(clauses, fmt.Sprintf("%s on %d more", worse, len(losses)-namedLosses))
	}
	return clauses
}

// where names the workload or the level of a row, after a finding.
func (c Comparison) where() string {
	if c.Level != nil {
		return " at " + *c.Workload
	}
	return " on " + when(c.Scope == HeldOut, "held-out ") + *c.Workload
}

// ways words a gain and a loss. A wait that is 69% shorter is three times as fast, not 69% faster.
func (c contest) ways() (better, worse string) {
	if c.lane.Headline.LowerIsBetter() {
		return "shorter", "longer"
	}
	return "faster", "slower"
}

func (c contest) finding(one Comparison) string {
	better, worse := c.ways()
	switch one.Verdict {
	case Better:
		return size(one) + " " + better
	case Worse:
		return size(one) + " " + worse
	case Equivalent:
		return fmt.Sprintf("within %g%% of %s", c.marginPct, c.control.name)
	default:
		return unclear
	}
}

// otherLosses names the metrics beside the lane's own that got worse.
func (c contest) otherLosses() []string {
	var losses []string
	told := map[Metric]bool{c.lane.Headline: true}
	for _, one := range c.comparisons {
		spec := one.Metric.Spec()
		if one.Verdict != Worse || one.Workload != nil || told[spec.Name] || told[spec.Twin] {
			continue
		}
		told[spec.Name] = true
		way := "lower"
		if spec.LowerIsBetter {
			way = "higher"
		}
		losses = append(losses, fmt.Sprintf("its %s is %s %s%s", spec.Noun, size(one), way, when(one.Scope == HeldOut, " on held-out work")))
	}
	return losses
}

func (c contest) provisos() []string {
	provisos := slices.Concat(c.candidate.leakClause(), c.control.leakClause(), c.candidate.faults(", so it cannot win"), c.control.faults(""))
	if c.attached() {
		provisos = append(provisos, "this holds for these two processes only")
	}
	return provisos
}

func (s side) faults(consequence string) []string {
	var faults []string
	if n := s.failures(); n > 0 {
		faults = append(faults, fmt.Sprintf("%s had failures in %d of %s%s", s.name, n, format.Count(len(s.runs), "launch"), consequence))
	}
	if gates := s.failedGates(); len(gates) > 0 {
		faults = append(faults, fmt.Sprintf("%s failed the %s %s", s.name, list(gates), "gate"+when(len(gates) > 1, "s")))
	}
	return faults
}

// size writes a change without its sign, and a large one without decimals.
func size(c Comparison) string {
	pct := math.Abs(lo.FromPtr(c.ChangePct))
	if pct < 9.95 {
		return fmt.Sprintf("%.1f%%", pct)
	}
	return fmt.Sprintf("%.0f%%", pct)
}

// series joins clauses with commas, and the last with "and".
func series(clauses []string) string {
	if last := len(clauses) - 1; last > 0 {
		clauses[last] = "and " + clauses[last]
	}
	return strings.Join(clauses, ", ")
}
