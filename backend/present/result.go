// Package present lays each result out once, as a document that any renderer of package doc can draw.
// It picks no metric and judges nothing: numbers come from the findings, and colours from the decisions.
package present

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/internal/chart"
	"assay/internal/doc"
)

// resultParts lays out an experiment or a comparison, in this order, for the terminal, its page, a report
// and a bundle's page. A new kind of finding adds its part here. A part with nothing to show returns nil.
var resultParts = []func(Result) doc.Block{
	Result.answer,
	Result.quality,
	Result.parity,
	Result.tests,
	Result.ranking,
	Result.sweepCharts,
	Result.comparisons,
	Result.figures,
	Result.settle,
	Result.cycles,
	Result.waiting,
	Result.conversations,
	Result.levelCharts,
	Result.whatDiffers,
}

// SettleSlot is where a result's page offers a fresh experiment.
const SettleSlot doc.Slot = "settle"

// Result is an experiment, or a comparison of chosen runs.
type Result struct {
	findings.Outcome
	Runs []analysis.Summary
	// Experiment is known to pages and reports, unless the runs were chosen from several.
	Experiment *record.Experiment
	// Page is its address in the app. It is nil where the document goes elsewhere.
	Page *url.URL
	// TestsShown says that the table of tests was printed as it was measured.
	TestsShown bool
}

// NewResult takes an outcome with its runs.
func NewResult(outcome findings.Outcome, runs []analysis.Summary) Result {
	outcome, runs = outcomeWithoutFalseAlarms(outcome, runs)
	return Result{Outcome: outcome, Runs: runs}
}

// Document lays out what was found, and then the launches behind it.
func (r Result) Document() doc.Document {
	blocks := slices.Concat([]doc.Block{r.origin()}, failures(r.Runs), r.findings(), []doc.Block{
		foreignSection(r.Runs), r.limits(), r.launches(),
	})
	question := lo.FromPtr(r.Experiment).Plan.Question
	return doc.Document{Title: cmp.Or(r.Name, "Comparison"), ID: r.ID, About: question, Blocks: blocks}
}

func (r Result) findings() []doc.Block {
	if len(r.Runs) > 0 && lo.EveryBy(r.Runs, func(one run) bool { return one.Imported != nil }) {
		return []doc.Block{r.answer()} // another tool's results have a section of their own
	}
	return lo.Map(resultParts, func(part func(Result) doc.Block, _ int) doc.Block { return part(r) })
}

func (r Result) limits() doc.Block {
	limits := OutcomeLimits(r.Outcome)
	if !r.TestsShown {
		return LimitSection(limits)
	}
	// The lines below a table of tests say as much.
	told, rest := lo.FilterReject(limits, func(limit analysis.Limit, _ int) bool {
		asked := limit.Code == "short-output" && lo.FirstOrEmpty(r.Runs).Workload.MaxTokens < decodeWindow
		return limit.Code == "fixed-lengths" || limit.Code == uncheckedOutput || asked
	})
	return doc.Group{LimitSection(rest), doc.Detail{LimitList(told)}}
}

// pageOnly keeps blocks that need the app, or that would clutter a report.
func (r Result) pageOnly(blocks ...doc.Block) doc.Block {
	if r.Page == nil {
		return nil
	}
	return doc.Group(blocks)
}

// OutputsPage is the address of the result's requests and outputs. It takes parameters and their values in turn.
func (r Result) OutputsPage(pairs ...string) string {
	if r.Page == nil {
		return ""
	}
	page := r.Page.JoinPath("outputs")
	query := page.Query()
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			query.Set(pair[0], pair[1])
		}
	}
	page.RawQuery = query.Encode()
	return page.String()
}

// Results lays out whatever a command was asked for: one run, experiments, or runs chosen from them.
func Results(results findings.Results, verbose bool) []doc.Block {
	first := lo.FirstOrEmpty(results.Experiments)
	if len(results.Runs) == 1 && (verbose || len(first.Arms) < 2) {
		whole := NewResult(first, results.Runs)
		return Printed(Run{Summary: whole.Runs[0]}.Document(whole.quality()), verbose)
	}
	var blocks []doc.Block
	own, foreign := lo.FilterReject(results.Runs, func(r run, _ int) bool { return r.Imported == nil })
	for _, o := range results.Experiments {
		runs, others := lo.FilterReject(own, func(r run, _ int) bool { return r.Experiment == o.ID })
		if len(runs) > 0 || !slices.ContainsFunc(foreign, func(r run) bool { return r.Experiment == o.ID }) {
			blocks, own = append(blocks, Printed(NewResult(o, runs).Document(), verbose)...), others
		}
	}
	for _, runs := range lo.PartitionBy(WithoutFalseAlarms(own...), func(r run) string { return r.Experiment }) {
		blocks = append(blocks, doc.Titled(runs[0].Name+"  "+runs[0].Experiment+", chosen runs", "",
			paragraph(muted(dotted(Setup(runs...), Facts(runs...)))), launchTable(runs, nil),
			doc.Group(failures(runs)), LimitSection(limitsOf(runs))))
	}
	return append(blocks, foreignSection(foreign), LimitSection(limitsOf(foreign)))
}

// Printed is a document under its title, and says how to see what a terminal leaves out.
func Printed(d doc.Document, verbose bool) []doc.Block {
	blocks := []doc.Block{doc.Titled(strings.TrimSpace(d.Title+"  "+d.ID), d.About, d.Blocks...)}
	if verbose || d.ID == "" {
		return blocks
	}
	more := fmt.Sprintf("More: assay show %s --verbose    To post: assay report %[1]s --short", d.ID)
	return append(blocks, paragraph(muted(more)))
}

func (r Result) origin() doc.Block {
	e := lo.FromPtr(r.Experiment)
	switch {
	case e.Origin != nil:
		return notice(doc.Info, words("Imported from %s (%s); it was not measured here.", e.Origin.File, e.Origin.Kind))
	case e.Plan.Tuning != nil:
		return notice(doc.Info, words("This is one %s stage of a tuning. ", e.Plan.Tuning.Stage),
			linked("See what the tuning confirmed.", "/tune/"+url.PathEscape(e.Plan.Tuning.ID)))
	}
	return nil
}

// Arm is an arm with its place in the experiment, which decides its colour.
type Arm struct {
	findings.ArmOutcome
	Index int
}

func (a Arm) color() string { return chart.ArmColor(a.Index) }

func (a Arm) label() doc.Text { return armLabel(a.Index, a.Name) }

// arms lists the control, then the candidates as they were planned.
func (r Result) arms() []Arm {
	planned := map[string]int{}
	for i, arm := range lo.FromPtr(r.Experiment).Plan.Arms {
		planned[arm.Name] = i
	}
	return lo.Map(r.Arms, func(arm findings.ArmOutcome, i int) Arm { return Arm{arm, lo.ValueOr(planned, arm.Name, i)} })
}

// candidates lists the other arms, from the one most worth using to the least.
func (r Result) candidates() []Arm {
	byName := lo.KeyBy(r.arms(), func(arm Arm) string { return arm.Name })
	return lo.Map(r.Ranked(), func(d findings.Decision, _ int) Arm { return byName[d.Candidate] })
}

// mostArms is how many arms one chart or table sets side by side.
const mostArms = 4

// Leading is the control, then the candidates that are named. Without any, it has those that lead and the last.
func (r Result) Leading(named ...string) []Arm {
	all := r.candidates()
	chosen := lo.Filter(all, func(arm Arm, _ int) bool { return slices.Contains(named, arm.Name) })
	if len(chosen) == 0 {
		chosen = all
	}
	if len(chosen) >= mostArms {
		chosen = append(chosen[:mostArms-2:mostArms-2], chosen[len(chosen)-1])
	}
	return slices.Concat(lo.Slice(r.arms(), 0, 1), chosen)
}

func (r Result) runsOf(arm Arm) []run {
	return lo.Filter(r.Runs, func(one run, _ int) bool { return slices.Contains(arm.Runs, one.ID) })
}
