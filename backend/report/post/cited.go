package post

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/internal/fault"
)

// cited is every number of the results that a post cites.
type cited struct {
	factSheet
	ids        []string
	unresolved []Finding
	results    map[string]analysis.Results
	runs       map[string]analysis.Summary
	added      map[string]bool
	byUnit     map[unit][]fact // by size
	lexicon    lexicon
	direct     map[string]bool // the IDs that the post cites
}

var comparedSide = regexp.MustCompile(`[?&;]([ab])=([^&\s)]+)`)

func gather(citations []citation, resolve func(id string) (analysis.Results, error)) (*cited, error) {
	c := &cited{ids: []string{}, unresolved: []Finding{}, results: map[string]analysis.Results{}, runs: map[string]analysis.Summary{}, added: map[string]bool{}}
	c.direct = map[string]bool{}
	for _, citation := range citations {
		for _, id := range idPattern.FindAllString(citation.target, -1) {
			c.direct[id] = true
		}
	}
	for _, citation := range citations {
		for _, id := range idPattern.FindAllString(citation.target, -1) {
			if err := c.resolve(id, citation.line, resolve); err != nil {
				return nil, err
			}
		}
		c.addPair(citation.target)
	}
	c.lexicon = lexiconOf(c.facts)
	c.byUnit = lo.GroupBy(c.facts, func(f fact) unit { return f.unit })
	for _, facts := range c.byUnit {
		slices.SortStableFunc(facts, func(a, b fact) int { return cmp.Compare(math.Abs(a.value), math.Abs(b.value)) })
	}
	return c, nil
}

// first reports whether the key is new.
func (c *cited) first(key string) bool {
	seen := c.added[key]
	c.added[key] = true
	return !seen
}

func (c *cited) resolve(id string, line int, resolve func(id string) (analysis.Results, error)) error {
	if !c.first("cited " + id) {
		return nil
	}
	results, err := resolve(id)
	if err != nil && len(fault.Inputs(err)) == 0 {
		return fmt.Errorf("looking up %s: %w", id, err)
	}
	if err != nil || len(results.Runs) == 0 {
		c.unresolved = append(c.unresolved, Finding{Line: line, Text: id, Status: Unresolved,
			Detail: "nothing with this ID is in history, or in a bundle beside the post"})
		return nil
	}
	c.ids, c.results[id] = append(c.ids, id), results
	launches := lo.CountValuesBy(results.Runs, func(run analysis.Summary) string { return run.Arm })
	for _, run := range results.Runs {
		if c.first("run " + run.ID) {
			c.runs[run.ID] = run
			c.addRun(run, launches[run.Arm] > 1 && !c.direct[run.ID])
		}
	}
	for _, outcome := range results.Experiments {
		c.addOutcome(id, outcome)
	}
	c.addComparisons(id, results.Comparisons)
	return nil
}

// addPair compares the runs of a link that names two, or that has the a= and b= of a comparison's address.
func (c *cited) addPair(target string) {
	sides := map[string][]string{}
	for _, match := range comparedSide.FindAllStringSubmatch(target, -1) {
		sides[match[1]] = idPattern.FindAllString(strings.ReplaceAll(match[2], "%2C", ","), -1)
	}
	if ids := lo.Uniq(idPattern.FindAllString(target, -1)); len(sides) == 0 && len(ids) == 2 {
		sides["a"], sides["b"] = ids[:1], ids[1:]
	}
	runsOf := func(ids []string) []analysis.Summary {
		return lo.FlatMap(ids, func(id string, _ int) []analysis.Summary { return c.results[id].Runs })
	}
	a, b := runsOf(sides["a"]), runsOf(sides["b"])
	if len(a) > 0 && len(b) > 0 && !slices.Equal(sides["a"], sides["b"]) && c.first(fmt.Sprint(sides)) {
		outcome := analysis.CompareRuns(a, b)
		c.addOutcome(sides["b"][0], outcome)
		c.addComparisons(sides["b"][0], outcome.Comparisons)
	}
}

// over weakens an origin by the runs that its numbers come from. Those that did not finish give none.
func (c *cited) over(from *origin, runIDs []string) *origin {
	for _, id := range runIDs {
		if run, ok := c.runs[id]; ok && (run.Status == analysis.Valid || run.Status == analysis.Diagnostic) {
			from = from.restingOn(run)
		}
	}
	return from
}

func (c *cited) addOutcome(id string, outcome analysis.Outcome) {
	said := &origin{id: id}
	whole := said
	for _, arm := range outcome.Arms {
		from := &origin{id: id, arm: arm.Name, headline: outcome.Headline, limits: arm.Limits}
		c.addScopes(c.over(from, arm.Runs), arm.Metrics, arm.HeldOut, arm.Workloads)
		for _, level := range arm.Levels {
			c.addMetrics(fact{origin: c.over(from, arm.Runs), level: level.Name}, level.Metrics, level.Name)
		}
		c.addSoak(c.over(from, arm.Runs), arm.Soak)
		c.add(fact{origin: said, needs: needsSettle}, percent, "the change that a fresh experiment would settle", lo.EmptyableToPtr(arm.SettlePct))
		c.addQuotes(said, limitTexts(arm.Limits)...)
		for _, difference := range arm.Differences {
			c.addQuotes(said, difference.Control, difference.Candidate)
		}
		whole = c.over(whole, arm.Runs)
	}
	c.addQuotes(said, outcome.Withheld)
	c.addQuotes(whole, outcome.Sentence)
}

func (c *cited) addComparisons(id string, comparisons []analysis.Comparison) {
	for _, comparison := range comparisons {
		from := &origin{id: id, arm: comparison.Candidate, control: comparison.Control, limits: comparison.Limits}
		if len(comparison.Runs) > 0 {
			from.headline = c.runs[comparison.Runs[0]].Headline
		}
		c.addComparison(c.over(from, comparison.Runs), comparison)
		c.addQuotes(&origin{id: id}, limitTexts(comparison.Limits)...)
	}
}
