package view

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/a-h/templ"
	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/present"
	"assay/backend/record"
	"assay/internal/chart"
	"assay/internal/format"
)

// Comparison is what the comparison page shows.
type Comparison struct {
	// Path and Query are the page's own address.
	Path  string
	Query url.Values
	// Experiment is nil for runs chosen from history; Whole says that all of it is shown.
	Experiment *record.Experiment
	Whole      bool

	Outcome     analysis.Outcome
	Runs        []analysis.Summary
	Board       present.Board
	Sweep, Lane []chart.Figure
	Offer       *SettleOffer
}

// address is the page's own, or that of a page below it, with some parameters set: name, value, name, value.
func (c Comparison) address(below string, pairs ...string) templ.SafeURL {
	query := maps.Clone(c.Query)
	for pair := range slices.Chunk(pairs, 2) {
		query.Set(pair[0], pair[1])
		if pair[1] == "" {
			query.Del(pair[0])
		}
	}
	return templ.SafeURL(strings.TrimSuffix(c.Path+below+"?"+query.Encode(), "?"))
}

func (c Comparison) rowAddress(block present.Block, row present.Row) templ.SafeURL {
	if row.Level {
		return c.address("/outputs", "scope", string(block.Scope), "level", row.Workload)
	}
	return c.address("/outputs", "scope", string(block.Scope), "workload", row.Workload)
}

// selection is the query that names all that is compared, for export and reports.
func (c Comparison) selection() string {
	if c.Whole {
		return url.Values{"id": {c.Experiment.ID}}.Encode()
	}
	return url.Values{"id": lo.Map(c.Runs, func(run analysis.Summary, _ int) string { return run.ID })}.Encode()
}

func (c Comparison) state() record.State {
	if c.Experiment == nil {
		return record.Finished
	}
	return c.Experiment.State
}

func (c Comparison) underWay() bool { return c.state() == record.Queued || c.state() == record.Running }

func (c Comparison) resumable() bool {
	return !c.underWay() && c.state() != record.Finished && c.Experiment.Origin == nil
}

func (c Comparison) about() string {
	switch {
	case c.Experiment == nil:
		return "Runs chosen from history."
	case !c.Whole:
		return "Two arms of one experiment, with their pairing kept."
	}
	return c.Experiment.Plan.Question
}

// setting says in a line what was measured, and on what.
func (c Comparison) setting() string {
	setting := dotted(analysis.LaneOf(c.Outcome.Lane).Label, present.Setup(c.Runs...))
	if len(c.Outcome.Arms) == 0 || len(c.imported()) > 0 {
		return setting
	}
	if launches := c.Outcome.Arms[0].Launches; len(c.Outcome.Arms) > 1 && c.Experiment != nil {
		return dotted(setting, format.Count(launches, "launch")+" of each arm")
	}
	return dotted(setting, format.Count(len(c.Runs), "launch"))
}

// post names the result for its short post.
func (c Comparison) post() url.Values {
	if c.Whole {
		return url.Values{"id": {c.Experiment.ID}}
	}
	return url.Values{"a": c.Query["a"], "b": c.Query["b"]}
}

// sentence is the outcome in words, or why there is none yet.
func (c Comparison) sentence() string {
	return cmp.Or(c.Outcome.Sentence, c.Outcome.Withheld, "Nothing has been measured.")
}

func (c Comparison) imported() []analysis.Summary {
	return lo.Filter(c.Runs, func(run analysis.Summary, _ int) bool { return run.Imported != nil })
}

func (c Comparison) hasRequests() bool {
	return slices.ContainsFunc(c.Runs, func(run analysis.Summary) bool { return len(run.Requests) > 0 })
}

// armOf names the arm that a run belongs to here, and gives its colour's index.
func (c Comparison) armOf(run analysis.Summary) (int, string) {
	has := func(arm analysis.ArmOutcome) bool { return slices.Contains(arm.Runs, run.ID) }
	if arm, shown := lo.Find(c.Board.Arms, func(arm present.Arm) bool { return has(arm.ArmOutcome) }); shown {
		return arm.Index, arm.Name
	}
	return slices.IndexFunc(c.Outcome.Arms, func(arm analysis.ArmOutcome) bool { return has(arm) || arm.Name == run.Arm }), run.Arm
}

func (c Comparison) limits() []analysis.Limit {
	return lo.Map(c.Board.Notes, func(note chart.Note, _ int) analysis.Limit { return analysis.Limit{Code: note.Code, Text: note.Text} })
}

func (c Comparison) columns() string {
	if c.Board.Judged {
		return fmt.Sprint(3 + len(c.Board.Arms))
	}
	return fmt.Sprint(1 + len(c.Board.Arms))
}

func metricLabel(metric analysis.Metric) string {
	label, _, _ := analysis.Explain(metric)
	return label
}

func comparisonConfidence(cell present.Cell) string {
	c := cell.Comparison
	if !c.Paired {
		return fmt.Sprintf("%.4g%% interval; unpaired launches", 100*c.Confidence)
	}
	return fmt.Sprintf("%.4g%% interval; %s", 100*c.Confidence, format.Count(c.Pairs, "paired wave"))
}
