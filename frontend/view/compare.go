package view

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"regexp"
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
	return c.address("/outputs", "scope", string(block.Scope), lo.Ternary(row.Level, "level", "workload"), row.Workload)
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
	each := func(pick func(analysis.Summary) string) string {
		return strings.Join(lo.Slice(lo.Compact(lo.Uniq(lo.Map(c.Runs, func(run analysis.Summary, _ int) string { return pick(run) }))), 0, 3), ", ")
	}
	parts := []string{
		string(c.Outcome.Lane),
		each(func(run analysis.Summary) string { return run.Identity.Model.Name }),
		each(func(run analysis.Summary) string { return string(run.Identity.Engine.Kind) }),
		each(func(run analysis.Summary) string { return lo.FirstOrEmpty(run.Identity.Devices).Name }),
	}
	if c.Experiment != nil && c.Experiment.Plan.Waves > 0 && len(c.imported()) == 0 {
		parts = append(parts, format.Count(c.Experiment.Plan.Waves, "wave"))
	}
	return strings.Join(lo.Compact(parts), " · ")
}

// sentence is the outcome in words, or why there is none yet.
func (c Comparison) sentence() string {
	return cmp.Or(c.Outcome.Sentence, c.Outcome.Withheld, "Nothing has been measured.")
}

var sentenceFinding = regexp.MustCompile(`[\d.]+% (faster|slower)`)

type sentencePiece struct{ text, tone string }

func sentencePieces(sentence string) []sentencePiece {
	var pieces []sentencePiece
	last := 0
	for _, at := range sentenceFinding.FindAllStringIndex(sentence, -1) {
		finding := sentence[at[0]:at[1]]
		pieces = append(pieces, sentencePiece{text: sentence[last:at[0]]}, sentencePiece{finding, lo.Ternary(strings.HasSuffix(finding, "faster"), "good", "bad")})
		last = at[1]
	}
	return append(pieces, sentencePiece{text: sentence[last:]})
}

// doubts says which of the runs may not be quoted.
func (c Comparison) doubts() string {
	counts := lo.CountValuesBy(c.Runs, func(run analysis.Summary) string {
		return lo.Ternary(run.Curation.Retracted != "", "retracted", string(run.Status))
	})
	var parts []string
	for _, kind := range []string{"retracted", string(analysis.Failed), string(analysis.Diagnostic)} {
		if counts[kind] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[kind], kind))
		}
	}
	if len(parts) == 0 || len(c.imported()) == len(c.Runs) {
		return ""
	}
	return fmt.Sprintf("Of %s, not all may be quoted: %s.", format.Count(len(c.Runs), "launch"), strings.Join(parts, ", "))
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
	return fmt.Sprint(1 + len(c.Board.Arms) + lo.Ternary(c.Board.Judged, 2, 0))
}

func comparisonSoak(soak *analysis.SoakSummary) string {
	if soak == nil {
		return format.Unknown
	}
	growth := format.Unknown
	if soak.MemoryGrowthBytes != nil {
		growth = format.Bytes(*soak.MemoryGrowthBytes)
	}
	return fmt.Sprintf("%s, drift %s, memory growth %s", format.Count(soak.Faults, "fault"), format.Change(soak.DriftPct), growth)
}

func metricLabel(metric analysis.Metric) string {
	label, _, _ := analysis.Explain(metric)
	return label
}

func comparisonConfidence(cell present.Cell) string {
	c := cell.Comparison
	return fmt.Sprintf("%.4g%% interval; %s", 100*c.Confidence, lo.Ternary(c.Paired, format.Count(c.Pairs, "paired wave"), "unpaired launches"))
}
