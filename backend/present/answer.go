package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/doc"
	"assay/internal/format"
)

// LimitsTitle heads a full list of limits.
const LimitsTitle = "What these numbers do not establish"

// Terminal lays results out: the answer, one table, and the special limits. Verbose adds the rest.
func Terminal(results analysis.Results, verbose bool) []doc.Block {
	if len(results.Runs) == 1 && (verbose || len(lo.FirstOrEmpty(results.Experiments).Arms) < 2) {
		return runAnswer(Calm(results.Runs...)[0], OutcomeSections(lo.FirstOrEmpty(results.Experiments), results.Runs), verbose)
	}
	var blocks []doc.Block
	own, foreign := lo.FilterReject(results.Runs, func(r run, _ int) bool { return r.Imported == nil })
	for _, o := range results.Experiments {
		runs, others := lo.FilterReject(own, func(r run, _ int) bool { return r.Experiment == o.ID })
		if len(runs) > 0 || !slices.ContainsFunc(foreign, func(r run) bool { return r.Experiment == o.ID }) {
			blocks, own = append(blocks, OutcomeAnswer(o, runs, verbose)...), others
		}
	}
	for _, runs := range lo.PartitionBy(Calm(own...), func(r run) string { return r.Experiment }) {
		blocks = append(blocks, doc.Heading{Text: runs[0].Name + "  " + runs[0].Experiment + ", chosen runs"}, setting(runs), launchTable(runs))
		blocks = slices.Concat(blocks, failures(runs), limitBlocks(limitsOf(runs), verbose))
	}
	if len(foreign) > 0 {
		blocks = append(append(blocks, ForeignSection(foreign).Table), limitBlocks(limitsOf(foreign), verbose)...)
	}
	return blocks
}

// OutcomeAnswer is Terminal for one experiment or comparison.
func OutcomeAnswer(o analysis.Outcome, runs []analysis.Summary, verbose bool) []doc.Block {
	o, runs = CalmOutcome(o, runs)
	title := strings.TrimSpace(o.Name + "  " + o.ID)
	if slices.ContainsFunc(o.Arms, func(arm analysis.ArmOutcome) bool { return arm.FailedLaunches > 0 }) {
		title += ": launches failed"
	}
	blocks := []doc.Block{doc.Heading{Text: title}}
	for _, callout := range callouts(newSource(o, o.Headline, nil).arms()) {
		blocks = append(blocks, paragraph(bad(true, callout)))
	}
	for _, text := range lo.Uniq([]string{o.Sentence, o.Withheld}) {
		blocks = append(blocks, paragraph(doc.Words(text)))
	}
	blocks = append(blocks, setting(runs), paragraph(muted(Doubts(runs))))
	switch {
	case !slices.ContainsFunc(runs, func(r run) bool { return r.Answered > 0 }) && len(runs) > 0:
	case len(o.Comparisons) == 0:
		blocks = append(blocks, armTable(o, nil))
	case verbose || len(o.Arms) == 2:
		for _, arm := range o.Arms[1:] {
			blocks = append(blocks, Candidate(o, arm, verbose)...)
		}
	}
	blocks = append(blocks, sectionBlocks(OutcomeSections(o, runs), verbose)...)
	if verbose {
		blocks = append(blocks, paragraph(doc.Words(lo.FromPtr(lo.FirstOrEmpty(o.Arms).Outputs).Text)))
		blocks = slices.Concat(blocks, sectionBlocks(LaunchSections(runs), true), sectionBlocks([]Section{{Title: "Launches", About: LaunchesAbout, Table: launchTable(runs)}}, true))
	}
	blocks = slices.Concat(blocks, failures(runs), limitBlocks(OutcomeLimits(o), verbose))
	return append(blocks, pointer(o.ID, verbose)...)
}

// LaunchesAbout explains our words where launches are listed.
const LaunchesAbout = "An arm is one configuration, and a wave one round in which each arm is launched. " +
	"A diagnostic launch missed a check, and must not be quoted."

// Candidate sets one arm beside the control.
func Candidate(o analysis.Outcome, arm analysis.ArmOutcome, verbose bool) []doc.Block {
	const widest = 24
	control, candidate := lo.Ellipsis(o.Arms[0].Name, widest), lo.Ellipsis(arm.Name, widest)
	if control == candidate {
		control, candidate = "Before", "After"
	}
	var blocks []doc.Block
	if verbose {
		var differences doc.Facts
		for _, d := range arm.Differences {
			differences = append(differences, doc.Fact{Label: bad(d.Major, d.Field), Text: doc.Words(changed(d))})
		}
		blocks = append(blocks, doc.Heading{Text: arm.Name + " against " + o.Arms[0].Name}, differences,
			comparisonTable(fullRows(o, arm.Name), control, candidate, confidenceColumn))
	} else {
		blocks = append(blocks, comparisonTable(keyRows(o, arm.Name), control, candidate))
	}
	if outputs := lo.FromPtr(arm.Outputs); verbose || outputs.Identical < outputs.Compared {
		blocks = append(blocks, paragraph(doc.Words(outputs.Text)))
	}
	if arm.WavesToSettle > 0 {
		blocks = append(blocks, paragraph(words("A fresh experiment of %d waves would settle a difference of %.2g%%. A wave launches each arm once.",
			arm.WavesToSettle, arm.SettlePct)))
	}
	return blocks
}

func changed(d analysis.Difference) string {
	return cmp.Or(d.Control, "(none)") + " → " + cmp.Or(d.Candidate, "(none)")
}

func setting(runs []run) doc.Paragraph {
	return paragraph(muted(dotted(Setup(runs...), Facts(runs...))))
}

// Doubts says how many of the runs may not be quoted, and why. It is empty if all may.
func Doubts(runs []analysis.Summary) string {
	meanings := map[string]string{"retracted": "retracted", string(analysis.Failed): "failed", string(analysis.Diagnostic): "diagnostic (a check was missed)"}
	doubted := lo.Filter(runs, func(r run, _ int) bool { return r.Imported == nil && meanings[standing(r)] != "" })
	if len(doubted) == 0 {
		return ""
	}
	return fmt.Sprintf("Of %s, not all may be quoted: %s.", format.Count(len(runs), "launch"), tally(doubted, func(r run) string { return meanings[standing(r)] }))
}

func sectionBlocks(sections []Section, verbose bool) []doc.Block {
	var blocks []doc.Block
	for _, section := range sections {
		if len(section.Table.Rows) > 0 && verbose {
			blocks = append(blocks, doc.Heading{Text: section.Title}, section.Table, paragraph(muted(section.About)))
		} else {
			blocks = append(blocks, section.Table)
		}
	}
	return blocks
}

// limitsOf gives each kind of limit in the words of the first run that has it.
func limitsOf(runs []run) []analysis.Limit {
	all := lo.FlatMap(runs, func(r run, _ int) []analysis.Limit { return r.Limits })
	return lo.UniqBy(all, func(limit analysis.Limit) string { return limit.Code })
}

func limitBlocks(limits []analysis.Limit, verbose bool) []doc.Block {
	if !verbose {
		limits = Special(limits)
	}
	if len(limits) == 0 {
		return nil
	}
	return []doc.Block{doc.Heading{Text: LimitsTitle}, LimitList(limits)}
}

func pointer(id string, verbose bool) []doc.Block {
	if verbose || id == "" {
		return nil
	}
	return []doc.Block{paragraph(muted(fmt.Sprintf("More: assay show %s --verbose    To post: assay report %[1]s --short", id)))}
}

func runAnswer(r run, more []Section, verbose bool) []doc.Block {
	blocks := []doc.Block{doc.Heading{Text: fmt.Sprintf("%s  %s: %s", r.Name, r.ID, Standing(r))}}
	if r.Imported == nil {
		blocks = append(blocks, paragraph(doc.Words(sentenceOf(r))))
	}
	blocks = append(blocks, setting([]run{r}), remarks(r))
	sections := RunSections(r)
	switch {
	case r.Imported != nil:
		blocks = append(blocks, FigureTable(r.Imported.Figures))
	case r.Answered > 0 && len(sections) == 0 && !verbose:
		blocks = append(blocks, workTable(asArm(&r), r.Lane, true))
	}
	blocks = append(blocks, sectionBlocks(append(sections, more...), verbose)...)
	if verbose {
		blocks = append(blocks, runDetails(r)...)
	}
	limits := limitBlocks(r.Limits, verbose || r.Value() == nil && r.Answered > 0 && r.Imported == nil) // they say why it is unknown
	return slices.Concat(blocks, failures([]run{r}), limits, pointer(r.ID, verbose))
}

// alone is a launch as an experiment of its own.
func alone(r run) analysis.Outcome {
	return analysis.Judge(record.Experiment{ID: r.Experiment, Plan: record.Plan{Name: r.Name, Workload: r.Workload}}, []run{r})
}

func sentenceOf(r run) string { return alone(r).Sentence }

// Standing is a run's status, with what the user has said of it since.
func Standing(r analysis.Summary) string {
	switch {
	case r.Curation.Retracted != "":
		return string(r.Status) + ", retracted"
	case r.Curation.Negative != "":
		return string(r.Status) + ", negative"
	}
	return string(r.Status)
}
