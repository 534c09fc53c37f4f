package present

import (
	"cmp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/internal/doc"
)

// LimitsTitle heads a full list of limits.
const LimitsTitle = "What these numbers do not establish"

// RoutineLimits are those that nearly every number has. Where people read, Facts stands for them.
var RoutineLimits = []string{"workload", "decode-only", "prefill-approximate", "single-launch", "unmeasured",
	"deciding-depth"}

// LimitLabels words the codes that do not read well as they are.
var LimitLabels = map[string]string{
	"stated":           "recipe's own limit",
	"single-launch":    "one launch",
	"cached":           "prompt cached",
	"warmed":           "prompt seen before",
	"unmeasured":       "partly unmeasured",
	"overlap":          "repeats its input",
	"unchecked-output": "known answers unchecked",
	"own-answers":      "model's own answers",
	"tool-calls":       "tool calls missed",
	"profiler":         "profiler on",
	"cpu-fallback":     "fell back to CPU",
	"imported":         "another tool's figure",
}

// LimitLabel names a limit in a few words.
func LimitLabel(code string) string {
	return cmp.Or(LimitLabels[code], strings.ReplaceAll(code, "-", " "))
}

// Routine reports whether Facts stands for the limit.
func Routine(code string) bool { return slices.Contains(RoutineLimits, code) }

// Special keeps the limits that set a result apart from others.
func Special(limits []analysis.Limit) []analysis.Limit {
	return lo.Reject(limits, func(limit analysis.Limit, _ int) bool { return Routine(limit.Code) })
}

func codesOf(limits []analysis.Limit) []string {
	return lo.Uniq(lo.Map(limits, func(limit analysis.Limit, _ int) string { return limit.Code }))
}

const uncheckedOutput = "unchecked-output"

func canariesPassed(r run) bool {
	return slices.ContainsFunc(r.Gates, func(g analysis.Gate) bool {
		return g.Name == "canaries" && g.Result == analysis.GatePassed
	})
}

// falseAlarm reports whether a run is called unchecked although its waived canaries ran and passed.
func falseAlarm(r run) bool {
	excused := slices.ContainsFunc(r.Gates, func(g analysis.Gate) bool { return g.Result == analysis.GateWaived })
	return canariesPassed(r) && !excused && analysis.HasLimit(r.Limits, uncheckedOutput)
}

func checked(limits []analysis.Limit) []analysis.Limit {
	return lo.Reject(limits, func(limit analysis.Limit, _ int) bool { return limit.Code == uncheckedOutput })
}

// WithoutFalseAlarms returns runs as people should read them, without false alarms. JSON and bundles keep every limit.
func WithoutFalseAlarms(runs ...analysis.Summary) []analysis.Summary {
	arm := func(r run) [2]string { return [2]string{r.Experiment, r.Arm} }
	answered := lo.KeyBy(lo.Filter(runs, func(r run, _ int) bool { return canariesPassed(r) }), arm)
	runs = slices.Clone(runs)
	for i, r := range runs {
		if falseAlarm(r) || r.AskedEarlier() && lo.HasKey(answered, arm(r)) {
			runs[i].Limits = checked(r.Limits)
		}
	}
	return runs
}

// outcomeWithoutFalseAlarms is WithoutFalseAlarms for an outcome and its runs.
func outcomeWithoutFalseAlarms(o findings.Outcome, runs []analysis.Summary) (findings.Outcome, []analysis.Summary) {
	runs = WithoutFalseAlarms(runs...)
	known := lo.KeyBy(runs, func(r run) string { return r.ID })
	vouched := func(ids []string) bool {
		return lo.EveryBy(ids, func(id string) bool {
			return known[id].ID != "" && !analysis.HasLimit(known[id].Limits, uncheckedOutput)
		})
	}
	o.Arms, o.Comparisons = slices.Clone(o.Arms), slices.Clone(o.Comparisons)
	for i, arm := range o.Arms {
		if vouched(arm.Runs) {
			o.Arms[i].Limits = checked(arm.Limits)
		}
	}
	for i, c := range o.Comparisons {
		if vouched(c.Runs) {
			o.Comparisons[i].Limits = checked(c.Limits)
		}
	}
	return o, runs
}

// OutcomeLimits gives each limit of an outcome once, and names the arms on those that not all of them have.
func OutcomeLimits(o findings.Outcome) []analysis.Limit {
	var all []analysis.Limit
	holders := map[string][]string{}
	for _, arm := range o.Arms {
		all = append(all, arm.Limits...)
		for _, code := range codesOf(arm.Limits) {
			holders[code] = append(holders[code], arm.Name)
		}
	}
	for _, c := range o.Comparisons {
		if c.Headline {
			all = append(all, c.Limits...)
		}
	}
	var limits []analysis.Limit
	for _, alike := range lo.PartitionBy(all, func(limit analysis.Limit) string { return limit.Code }) {
		limit, names := alike[0], holders[alike[0].Code]
		switch {
		case len(names) == 0:
		case len(lo.Uniq(alike[:min(len(names), len(alike))])) > 1:
			limit.Text = names[0] + ": " + limit.Text + " It also applies to " + few(names[1:]) + "."
		case len(names) < len(o.Arms):
			limit.Text = few(names) + ": " + limit.Text
		}
		limits = append(limits, limit)
	}
	return limits
}

// few lists the first names, and counts the rest.
func few(names []string) string {
	const most = 3
	if len(names) > most {
		return strings.Join(names[:most], "; ") + words(" and %d more", len(names)-most).String()
	}
	return strings.Join(names, "; ")
}

// LimitList sets each limit's sentence beside its code.
func LimitList(limits []analysis.Limit) doc.Facts {
	return lo.Map(lo.Uniq(limits), func(limit analysis.Limit, _ int) doc.Fact {
		return doc.Fact{Label: doc.Text{chip(limit.Code)}, Text: doc.Words(limit.Text)}
	})
}

// LimitLine is the facts, which stand for the limits that always apply, and a chip for each of the others.
func LimitLine(facts string, limits []analysis.Limit) doc.Limits {
	return doc.Limits{Facts: facts, Chips: chips(limits), List: LimitList(limits)}
}

// spelledLimitLine is LimitLine in a document that also has a LimitSection.
func spelledLimitLine(facts string, limits []analysis.Limit) doc.Limits {
	line := LimitLine(facts, limits)
	line.Spelled = true
	return line
}

// LimitSection spells out the limits that set a result apart, and folds the usual ones away.
func LimitSection(limits []analysis.Limit) doc.Block {
	usual, special := lo.FilterReject(limits, func(limit analysis.Limit, _ int) bool { return Routine(limit.Code) })
	if len(special) == 0 {
		return folded(LimitsTitle, LimitList(usual))
	}
	return doc.Titled(LimitsTitle, "", LimitList(special), folded("The usual limits", LimitList(usual)))
}

func chip(code string) doc.Span {
	span := doc.Span{Text: code, Label: LimitLabel(code), Style: doc.Chip}
	if !Routine(code) && code != "imported" {
		span.Tone = doc.Warn
	}
	return span
}

// chips names the special limits, each linked to its sentence. It is nil without any.
func chips(limits []analysis.Limit) doc.Text {
	var texts []doc.Text
	for _, limit := range lo.UniqBy(Special(limits), func(limit analysis.Limit) string { return limit.Code }) {
		span := chip(limit.Code)
		span.Link, span.Hint = limitAnchor(limit.Code), limit.Text
		texts = append(texts, doc.Text{span})
	}
	return doc.Join(" ", texts...)
}

// limitsOf gives each kind of limit in the words of the first run that has it.
func limitsOf(runs []run) []analysis.Limit {
	all := lo.FlatMap(runs, func(r run, _ int) []analysis.Limit { return r.Limits })
	return lo.UniqBy(all, func(limit analysis.Limit) string { return limit.Code })
}

const ownLimitsTitle = "Limits of its own"

// limitsApart gives a row the chips that not all the rows have: a limit of the whole stands once, elsewhere.
func limitsApart[T any](rows []T, limits func(T) []analysis.Limit) func(T) doc.Text {
	holders := lo.CountValues(lo.FlatMap(rows, func(row T, _ int) []string { return codesOf(limits(row)) }))
	return func(row T) doc.Text {
		return chips(lo.Reject(limits(row), func(limit analysis.Limit, _ int) bool {
			return holders[limit.Code] == len(rows)
		}))
	}
}

func runLimits(r run) []analysis.Limit { return r.Limits }
