package post

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/internal/format"
)

// fact is one number of a cited result.
type fact struct {
	*origin
	unit  unit
	value float64
	what  string

	metric    analysis.Metric
	scope     analysis.Scope
	workload  string
	level     string // its depth or load, as analysis.LevelLabel has it
	decides   bool   // its depth stands for the whole scope
	request   string
	extreme   bool    // the request is its run's fastest or slowest
	change    bool    // its direction has a meaning
	changePct float64 // of a ratio
	// needs must occur near a figure for it to match. A result has so many minor
	// numbers that without this almost any figure would match one by chance.
	needs *regexp.Regexp
	// quote must occur in the passage: the figure and the words around it.
	quote string
}

// origin is the run, arm or comparison that facts come from.
type origin struct {
	id        string
	aliases   []string // other IDs that cite it
	arm       string
	control   string // what a change is against
	oneOfMany bool   // it is one of an arm's several launches, and the post cites them only together
	imported  bool
	headline  analysis.Metric
	limits    []analysis.Limit
	// weak holds the admissions that its figures need, and why the reason for each.
	weak marks
	why  map[marks]string
}

var (
	needsInterval = regexp.MustCompile(`interval|\bci\b|confiden|at least|at most|between|\blow\b|\bhigh\b|±`)
	needsExtreme  = regexp.MustCompile(`range|spread|\bmin|\bmax|best|worst|fastest|slowest|peak`)
	needsLaunch   = regexp.MustCompile(`\b(?:one|single|first|last|another|best|worst|fastest|slowest) (?:launch|run|wave)|\b(?:launch|run|wave) \d|rang(?:e|ed|ing)\b`)
	needsLoad     = regexp.MustCompile(`load|start`)
	needsFirst    = regexp.MustCompile(`first.request|cold|warm`)
	needsSpread   = regexp.MustCompile(`±|\+/-|deviation|error|spread`)
	needsP10      = regexp.MustCompile(`p10|percentile|tenth`)
	needsMean     = regexp.MustCompile(`mean|average|avg`)
	needsBalanced = regexp.MustCompile(`balanced|medians`)
	needsOverlap  = regexp.MustCompile(`overlap|repeat|shared`)
	needsAccepted = regexp.MustCompile(`accept|draft`)
	needsCeiling  = regexp.MustCompile(`ceiling|bandwidth`)
	needsGoodput  = regexp.MustCompile(`goodput|target|\bgood\b`)
	needsDrift    = regexp.MustCompile(`drift|soak|hour|start`)
	needsSettle   = regexp.MustCompile(`settle|waves`)
	needsLength   = regexp.MustCompile(`took|ran for|lasted|elapsed|length|duration|soak`)
	needsEngine   = regexp.MustCompile(`engine|server|\bown\b`)
)

// factSheet collects facts. Each method adds to a copy of the fact that it is given.
type factSheet struct{ facts []fact }

func (s *factSheet) add(base fact, u unit, what string, value *float64) {
	if value != nil && !math.IsNaN(*value) && !math.IsInf(*value, 0) {
		base.unit, base.value, base.what = u, *value, what
		s.facts = append(s.facts, base)
	}
}

func (f fact) needing(words *regexp.Regexp) fact {
	f.needs = words
	return f
}

func times(value *float64, factor float64) *float64 {
	if value == nil {
		return nil
	}
	return new(*value * factor)
}

func unitOf(metric analysis.Metric) unit {
	_, spelled, _ := analysis.Explain(metric)
	found, _ := findUnit(unitAfter, spelled)
	return found.unit
}

func (s *factSheet) addMetrics(base fact, metrics analysis.Metrics, where string) {
	for _, metric := range slices.Sorted(slices.Values(lo.Keys(metrics))) {
		stat, u := metrics[metric], unitOf(metric)
		base.metric = metric
		what := string(metric) + " on " + where
		s.add(base, u, "the median "+what, stat.Median)
		s.add(base.needing(needsP10), u, "the p10 of "+what, stat.P10)
		s.add(base.needing(needsMean), u, "the mean "+what, stat.Mean)
		s.add(base.needing(needsBalanced), u, "the balanced "+what, stat.Balanced)
	}
}

func (s *factSheet) addScopes(from *origin, development, heldOut analysis.Metrics, workloads []analysis.WorkloadSummary) {
	s.addMetrics(fact{origin: from, scope: analysis.Development}, development, "development work")
	s.addMetrics(fact{origin: from, scope: analysis.HeldOut}, heldOut, "held-out work")
	for _, w := range workloads {
		base := fact{origin: from, scope: analysis.Development, workload: w.Name}
		if w.HeldOut {
			base.scope = analysis.HeldOut
		}
		s.addMetrics(base, w.Metrics, w.Name)
		s.add(base.needing(needsOverlap), percent, "the overlap of "+w.Name, times(w.Overlap, 100))
		s.add(base.needing(needsAccepted), percent, "the draft acceptance of "+w.Name, times(w.Acceptance, 100))
	}
}

func (s *factSheet) addComparison(from *origin, c analysis.Comparison) {
	base := fact{origin: from, metric: c.Metric, scope: c.Scope, workload: lo.FromPtr(c.Workload)}
	what := string(c.Metric) + " on " + lo.FromPtrOr(c.Workload, string(c.Scope)+" work")
	if c.Level != nil {
		base.workload, base.level = "", base.workload
	}
	if c.DecidedAt != nil {
		base.level, base.decides = analysis.LevelLabel(*c.DecidedAt), true
	}
	control, ofControl := *from, base
	control.arm, ofControl.origin = c.Control, &control
	s.add(ofControl, unitOf(c.Metric), c.Control+"'s "+what, c.ControlValue)
	s.add(base, unitOf(c.Metric), c.Candidate+"'s "+what, c.CandidateValue)
	s.add(fact{origin: &origin{id: from.id}, needs: needsInterval}, percent, "the confidence level", new(100*c.Confidence))

	// Only the change is inconclusive; each arm's own value was still measured.
	if c.Verdict == analysis.Inconclusive {
		base.origin = from.weakened(markInconclusive, "the comparison is inconclusive")
	}
	base.change = true
	what = c.Candidate + "'s change in " + what
	s.add(base, percent, what, c.ChangePct)
	if c.ChangePct != nil {
		base.changePct = *c.ChangePct
		s.add(base, ratio, what, new(1+base.changePct/100))
		if base.changePct < 0 {
			s.add(base, ratio, what, new(1/(1+base.changePct/100)))
		}
	}
	s.add(base.needing(needsInterval), percent, "the low end of "+what, c.CILowPct)
	s.add(base.needing(needsInterval), percent, "the high end of "+what, c.CIHighPct)
	// A huge end is written as a bound, such as ">+1000%".
	if bound := format.Change(c.CIHighPct); strings.HasPrefix(bound, ">") {
		s.add(fact{origin: base.origin, quote: bound}, percent, "a bound on "+what, &scanNumbers(bound)[0].size)
	}
}

func (o *origin) weakened(mark marks, why string) *origin {
	if o.weak&mark != 0 {
		return o
	}
	weaker := *o
	weaker.weak |= mark
	weaker.why = lo.Assign(o.why, map[marks]string{mark: why})
	return &weaker
}

// addQuotes lets a post repeat, word for word, what a result says of itself.
func (s *factSheet) addQuotes(from *origin, texts ...string) {
	const context = 12
	for _, raw := range texts {
		var p passage
		p.add(raw, 0)
		text := p.text.String()
		for _, f := range scanFigures(text, spelledUnit{}) {
			quote := text[max(f.start-context, 0):min(f.end+context, len(text))]
			s.add(fact{origin: from, quote: quote}, f.spelled.unit, "its own words", &f.size)
		}
	}
}

func limitTexts(limits []analysis.Limit) []string {
	return lo.Map(limits, func(l analysis.Limit, _ int) string { return l.Text })
}
