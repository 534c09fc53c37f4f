package post

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"sort"
	"strings"

	"assay/internal/format"
)

var (
	// confidenceLevel is the 95% of "95% interval": the method, not a measurement.
	confidenceLevel = regexp.MustCompile(`(?i)^\s*(?:confidence|intervals?\b|CIs?\b)`)
	weaknesses      = []struct {
		mark   marks
		status Status
	}{{markRetracted, Retracted}, {markDiagnostic, Diagnostic}, {markInconclusive, Inconclusive}}
)

func (c *cited) judge(claim claim) Finding {
	finding := Finding{Line: claim.line, Text: claim.String()}
	switch {
	case claim.marks&markExternal != 0:
		finding.Status = External
	case claim.marks&markSetting != 0, claim.digits == "95" && confidenceLevel.MatchString(claim.passage[claim.end:]):
		finding.Status = Setting
	default:
		claim.subject = c.lexicon.subjectOf(claim)
		if match := c.bestMatch(claim); match != nil {
			return match.explain(finding, claim.marks)
		}
		finding.Status, finding.Detail = NoSource, c.explainMiss(claim)
	}
	return finding
}

// within lists the facts that round to the claim's figure, whatever their sign.
func (c *cited) within(claim claim, slack float64) []fact {
	facts := c.byUnit[claim.spelled.unit]
	slack *= 1 + 1e-9 // a tie may be rounded either way
	from := sort.Search(len(facts), func(i int) bool { return math.Abs(facts[i].value) >= claim.size-slack })
	to := sort.Search(len(facts), func(i int) bool { return math.Abs(facts[i].value) > claim.size+slack })
	return facts[from:max(from, to)]
}

// bestMatch is the fact that the words around a figure point to. Only between
// equals does the sounder one win, so that a chance match cannot hide a weak result.
func (c *cited) bestMatch(claim claim) *fact {
	var best *fact
	bestScore := math.MinInt
	candidates := c.within(claim, claim.slack)
	for i := range candidates {
		f := &candidates[i]
		if claim.objection(f) != "" {
			continue
		}
		score := 2 * claim.relevance(f)
		if f.weak&^claim.marks == 0 {
			score++
		}
		if score > bestScore {
			best, bestScore = f, score
		}
	}
	return best
}

func (f *fact) agreesInSign(claim *claim) bool {
	switch {
	case !f.change:
		return claim.sign >= 0 && (f.unit != percent || claim.tendency == unsaid)
	case f.unit == ratio:
		// "2x slower" is the inverse of "0.5x the speed"; a bare "2x" is a gain or a rise.
		grew := (f.changePct >= 0) == (f.value >= 1)
		if claim.tendency == unsaid {
			return grew || f.value >= 1 && gain.allows(f.changePct, f.metric.LowerIsBetter())
		}
		return f.value >= 1 && claim.tendency.allows(f.changePct, f.metric.LowerIsBetter())
	}
	return claim.size == 0 || float64(claim.sign)*f.value >= 0 && claim.tendency.allows(f.value, f.metric.LowerIsBetter())
}

func (c *claim) says(words *regexp.Regexp) bool {
	answer, asked := c.answers[words]
	if !asked && words != nil {
		answer = words.MatchString(c.words)
		c.answers[words] = answer
	}
	return answer
}

func (c *claim) mentions(name string) bool {
	return name != "" && strings.Contains(c.words, strings.ToLower(name))
}

func (c *claim) relevance(f *fact) int {
	score := 0
	for _, clue := range []struct {
		holds  bool
		weight int
	}{
		{f.quote != "", 64},
		{f.id == c.nearest, 32},
		{slices.Contains(c.cited, f.id) || len(f.aliases) > 0 && slices.Contains(c.cited, f.aliases[0]), 16},
		{c.subject.metrics.allows(string(f.metric), f.leads()), 12},
		{c.mentions(f.workload), 8},
		{!f.oneOfMany && f.request == "", 4},
		{c.mentions(f.arm), 2},
		{f.needs == nil, 1},
	} {
		if clue.holds {
			score += clue.weight
		}
	}
	return score
}

func (f *fact) explain(finding Finding, admitted marks) Finding {
	finding.Status, finding.Source, finding.Detail, finding.Limits = Sourced, f.id, "it is "+f.what+" in "+f.id, f.limits
	var reasons, missing []string
	for _, weakness := range weaknesses {
		if f.weak&weakness.mark == 0 {
			continue
		}
		reasons = append(reasons, f.why[weakness.mark])
		if admitted&weakness.mark == 0 {
			missing = append(missing, string(weakness.status))
		}
	}
	if len(reasons) > 0 {
		finding.Status = Admitted
		finding.Detail += ", but " + strings.Join(reasons, " and ")
	}
	if len(missing) > 0 {
		finding.Status = Status(missing[0])
		finding.Detail += "; drop it, or write (" + strings.Join(missing, ", ") + ") after it"
	}
	return finding
}

// explainMiss says what the figure really is, if it is anything, and else names the nearest number that fits the words.
func (c *cited) explainMiss(claim claim) string {
	if len(c.ids) == 0 {
		return "no source: the post cites no result"
	}
	const neighbourhood = 0.5
	var nearest, equal *fact
	distance := func(f *fact) float64 { return math.Abs(math.Abs(f.value) - claim.size) }
	candidates := c.within(claim, max(claim.size*neighbourhood, claim.slack))
	for i := range candidates {
		switch f := &candidates[i]; {
		case f.quote != "":
		case claim.objection(f) == "":
			if nearest == nil || distance(f) < distance(nearest) {
				nearest = f
			}
		case distance(f) <= claim.slack && f.needs == nil && f.request == "":
			if equal == nil || claim.relevance(f) > claim.relevance(equal) {
				equal = f
			}
		}
	}
	var reasons []string
	if equal != nil {
		reasons = append(reasons, fmt.Sprintf("%s is %s in %s, but %s", equal.shown(claim), equal.what, equal.id, claim.objection(equal)))
	}
	if nearest != nil {
		reasons = append(reasons, fmt.Sprintf("the nearest that fits is %s, %s in %s", nearest.shown(claim), nearest.what, nearest.id))
	}
	return "no source: " + cmp.Or(strings.Join(reasons, "; "), "no cited result has such a number")
}

func (f *fact) shown(like claim) string {
	if f.change && f.unit == percent {
		return format.Change(&f.value)
	}
	return figure{digits: format.Number(new(f.value / like.spelled.factor)), spelled: like.spelled}.String()
}
