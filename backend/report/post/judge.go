package post

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"sort"
	"strings"

	"assay/backend/analysis"
	"assay/internal/format"
)

var (
	// confidenceLevel is the 95% of "95% interval": the method, not a measurement.
	confidenceLevel = regexp.MustCompile(`(?i)^\s*(?:confidence|intervals?\b|CIs?\b)`)
	heldOutWords    = regexp.MustCompile(`held.?out`)
	onHeldOut       = regexp.MustCompile(`(?i)^\s*(?:\w+\s+){0,2}(?:on|for|in)\s+(?:the\s+)?held.?out`)
	promptWords     = regexp.MustCompile(`prompt|\bpp|input|ingest`)
	metricWords     = map[analysis.Metric]*regexp.Regexp{
		analysis.TTFT:           regexp.MustCompile(`ttft|first.token|latency`),
		analysis.Decode:         regexp.MustCompile(`decod|per.user`),
		analysis.DecodeFull:     regexp.MustCompile(`full|last.token|whole`),
		analysis.Wall:           regexp.MustCompile(`wall|end.to.end`),
		analysis.Prefill:        regexp.MustCompile(`prefill|prompt.process`),
		analysis.Aggregate:      regexp.MustCompile(`aggregate|throughput`),
		analysis.JoulesPerToken: regexp.MustCompile(`energy|joule|j/tok`),
	}
	weaknesses = []struct {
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
		if !claim.admits(f) || !f.agreesInSign(claim) {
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

func (f *fact) agreesInSign(claim claim) bool {
	if f.quote != "" {
		return true
	}
	if !f.change {
		return claim.sign >= 0 && (f.unit != percent || claim.tendency == unsaid)
	}
	if claim.size == 0 || claim.sign != 0 {
		return claim.size == 0 || float64(claim.sign)*f.value >= 0
	}
	return claim.tendency.allows(f.value, f.metric.LowerIsBetter())
}

func (c *claim) says(words *regexp.Regexp) bool {
	answer, asked := c.answers[words]
	if !asked && words != nil {
		answer = words.MatchString(c.words)
		c.answers[words] = answer
	}
	return answer
}

func (c *claim) names(name string) bool {
	return name != "" && strings.Contains(c.words, strings.ToLower(name))
}

func (c *claim) admits(f *fact) bool {
	switch {
	case f.quote != "":
		return strings.Contains(c.passage[max(c.start-len(f.quote), 0):min(c.end+len(f.quote), len(c.passage))], f.quote)
	case f.scope == analysis.Development && onHeldOut.MatchString(c.passage[c.end:]):
		return false
	case f.metric == analysis.Prefill && c.says(metricWords[analysis.Decode]) && !c.says(metricWords[analysis.Prefill]) && !c.says(promptWords):
		return false
	case f.metric != "" && f.metric != f.headline && f.unit == percent && !c.says(metricWords[f.metric]):
		return false // a bare "5% faster" speaks of the lane's own metric
	case (f.metric == analysis.DecodeFull || f.metric == analysis.Wall) && !c.says(metricWords[f.metric]):
		return false
	}
	return f.needs == nil || c.says(f.needs) || f.needs == needsInterval && c.ranged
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
		{c.names(f.workload), 8},
		{c.says(metricWords[f.metric]) || f.metric == "", 4},
		{f.workload == "" && (f.scope == analysis.HeldOut) == c.says(heldOutWords), 4},
		{c.names(f.arm), 2},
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

// explainMiss names the nearest cited number, which is often the one that was meant.
func (c *cited) explainMiss(claim claim) string {
	if len(c.ids) == 0 {
		return "no source: the post cites no result"
	}
	const neighbourhood = 0.25
	var nearest *fact
	distance := func(f *fact) float64 { return math.Abs(math.Abs(f.value) - claim.size) }
	candidates := c.within(claim, max(claim.size*neighbourhood, claim.slack))
	for i := range candidates {
		if f := &candidates[i]; f.quote == "" && (nearest == nil || distance(f) < distance(nearest)) && claim.admits(f) {
			nearest = f
		}
	}
	if nearest == nil {
		return "no source: no cited result has such a number"
	}
	value := format.Number(new(nearest.value/claim.spelled.factor)) + " " + claim.spelled.text
	if nearest.change {
		value = format.Change(&nearest.value)
	}
	if distance(nearest) <= claim.slack {
		return fmt.Sprintf("no source: the direction differs from %s in %s, which is %s", nearest.what, nearest.id, value)
	}
	return fmt.Sprintf("no source: the nearest is %s, %s in %s", value, nearest.what, nearest.id)
}
