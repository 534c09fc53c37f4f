package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/internal/doc"
	"assay/internal/format"
)

// answer is the decision in words, what it rests on, and what it holds for.
func (r Result) answer() doc.Block {
	if lo.FirstOrEmpty(r.Runs).Imported != nil && r.Experiment != nil {
		return nil // the rows of another tool's file are its tests, not arms to decide between
	}
	sentence := headline(cmp.Or(r.Sentence, r.Withheld, "Nothing has been measured."))
	blocks := []doc.Block{r.majorDifferences(), sentence}
	leader := lo.FirstOrEmpty(r.Ranked())
	untold := lo.Reject(leader.Reasons, func(reason findings.Reason, _ int) bool {
		ofText := slices.ContainsFunc(r.Parity(), func(p analysis.Parity) bool { return strings.Contains(reason.Text, p.Reason) })
		return ofText || slices.Contains(toldElsewhere, reason.Code)
	})
	blocks = append(blocks, r.pageOnly(r.changes(leader)), reasonList(untold))
	setting := Setup(r.Runs...)
	if r.Page != nil {
		setting = dotted(analysis.LaneOf(r.Lane).Label, setting, launchesOfEach(r.Outcome))
	}
	blocks = append(blocks, paragraph(muted(setting)), spelledLimitLine(Facts(r.Runs...), OutcomeLimits(r.Outcome)))
	blocks = append(blocks, paragraph(doc.Text{{Text: doubts(r.Runs), Tone: doc.Warn}}))
	if r.Withheld == "" {
		blocks = append(blocks, r.pageOnly(folded("Every reason for the decision", reasonList(leader.Reasons))))
	}
	return card(blocks...)
}

// majorDifferences must be read before the number.
func (r Result) majorDifferences() doc.Block {
	var lines []string
	for _, arm := range r.Arms {
		for _, d := range arm.Differences {
			if d.Major && !d.WeighedBy(arm.Gates) {
				lines = append(lines, fmt.Sprintf("Not the same %s: %s has %s, %s has %s.",
					d.Field, arm.Name, cmp.Or(d.Candidate, "none"), r.Arms[0].Name, cmp.Or(d.Control, "none")))
			}
		}
	}
	return notice(doc.Warn, said(strings.Join(lo.Uniq(lines), " ")))
}

// changes sets a decision large, with the changes that can make or veto it.
func (r Result) changes(d findings.Decision) doc.Block {
	const most = 4
	weighed := lo.Filter(r.comparisonsOf(d.Candidate), func(c comparison, _ int) bool {
		return c.Role != "" && !ofWorkload(c) && c.ChangePct != nil
	})
	kept, _ := keepFirst(weighed, most, hasVerdict(findings.Worse), hasVerdict(findings.Better))
	stats := lo.Map(kept, func(c comparison, _ int) doc.Stat {
		return doc.Stat{
			Label: c.Metric.Spec().Label + ", " + work(c), Value: r.change(c),
			More: doc.Join(" ", r.verdict(c), muted(lo.Ternary(c.CILowPct == nil, "no interval", interval(c).String()))),
		}
	})
	if len(stats) == 0 {
		return nil
	}
	action := doc.Styled(actionStyles[d.Action], string(d.Action))
	return append(doc.Stats{{Label: "Decision", Value: action, More: muted(d.Candidate)}}, stats...)
}

var actionStyles = map[findings.Action]doc.Style{findings.Keep: doc.Gain, findings.Drop: doc.Loss}

// toldElsewhere are the reasons that the headline, the comparisons and the limits already give.
var toldElsewhere = []string{
	findings.ReasonBetter, findings.ReasonWorse, findings.ReasonHeldOutLoss, findings.ReasonSlowerRequest,
	findings.ReasonEquivalent, findings.ReasonInconclusive, findings.ReasonOtherLoss, findings.ReasonNote,
	findings.ReasonNoVerdict, findings.ReasonGateUnchecked,
}

func reasonList(reasons []findings.Reason) doc.List {
	return lo.Map(reasons, func(reason findings.Reason, _ int) doc.Paragraph { return paragraph(doc.Words(reason.Text)) })
}

// doubts says how many of the runs may not be quoted, and why. It is empty if all may.
func doubts(runs []run) string {
	meanings := map[string]string{
		"retracted": "retracted", string(analysis.Failed): "failed",
		string(analysis.Diagnostic): "diagnostic (a check was missed)",
	}
	doubted := lo.Filter(runs, func(r run, _ int) bool { return r.Imported == nil && meanings[standing(r)] != "" })
	if len(doubted) == 0 {
		return ""
	}
	return fmt.Sprintf("Of %s, not all may be quoted: %s.", format.Count(len(runs), "launch"),
		tally(doubted, func(r run) string { return meanings[standing(r)] }))
}

func launchesOfEach(o findings.Outcome) string {
	switch {
	case len(o.Comparisons) > 0 && o.Comparisons[0].Paired:
		return format.Count(o.Comparisons[0].Pairs, "pair") + " of launches, interleaved"
	case len(o.Comparisons) > 0:
		return fmt.Sprintf("%s against %d, not interleaved", format.Count(o.Arms[1].Launches, "launch"), o.Arms[0].Launches)
	case len(o.Arms) > 0 && o.Arms[0].Launches > 1:
		return format.Count(o.Arms[0].Launches, "launch")
	}
	return ""
}

// settle sizes the fresh experiment that would settle an open decision. A page offers to run it.
func (r Result) settle() doc.Block {
	if r.Page != nil {
		return SettleSlot
	}
	arm := lo.FirstOrEmpty(r.candidates())
	if arm.WavesToSettle == 0 || r.Experiment != nil || r.TestsShown { // a report is for others, and bench gives its command
		return nil
	}
	return paragraph(words("A fresh experiment of %d waves would settle a difference of %.2g%% for %s. "+
		"A wave launches each arm once.", arm.WavesToSettle, arm.SettlePct, arm.Name))
}

// whatDiffers says what sets the arms apart, and whether the control writes the same in every launch.
func (r Result) whatDiffers() doc.Block {
	itself := paragraph(said(lo.FromPtr(lo.FirstOrEmpty(r.Arms).Outputs).Text))
	return doc.Detail{doc.Titled("What differs", "Everything that the identities of the arms do not share.", r.differences(), itself)}
}

func (r Result) differences() doc.Block {
	if len(r.Arms) < 2 {
		return nil
	}
	table := doc.NewTable("Differs in", r.Arms[0].Name, "Candidate")
	for _, arm := range r.arms()[1:] {
		for _, d := range arm.Differences {
			cells := []doc.Text{bad(d.Major, d.Field), code(cmp.Or(d.Control, "none")), code(cmp.Or(d.Candidate, "none"))}
			table.Rows = append(table.Rows, doc.Row{Cells: cells, Group: lo.Ternary(len(r.Arms) > 2, arm.label(), nil)})
		}
	}
	table.Groups = "Arm"
	if len(r.Arms) == 2 {
		table.Columns[2].Title = r.Arms[1].Name
	}
	switch {
	case len(table.Rows) > 0:
		return table
	case lo.EveryBy(r.Arms, func(arm findings.ArmOutcome) bool { return arm.Launches > 0 }):
		return paragraph(muted("Nothing that Assay recorded."))
	}
	return paragraph(muted("Unknown until each has finished a launch."))
}

// launchesAbout explains our words where launches are listed.
const launchesAbout = "An arm is one configuration, and a wave one round in which each arm is launched. " +
	"A diagnostic launch missed a check, and must not be quoted."

// launches lists the runs, with what each has of its own, such as its levels.
func (r Result) launches() doc.Block {
	own := lo.Filter(r.Runs, func(one run, _ int) bool { return one.Imported == nil })
	var blocks doc.Detail
	for _, section := range joinSections(own, func(one run, table doc.Table) doc.Table {
		name := linked(fmt.Sprintf("%s, wave %d", one.Arm, one.Wave), one.ID)
		return beside(beside(table, 0, "Launch", name), -1, "Status", status(one))
	}) {
		blocks = append(blocks, doc.Folded{
			Summary: section.Title + ", launch by launch", Open: len(own) == 1 || len(section.Table.Rows) <= len(own),
			Blocks: []doc.Block{paragraph(muted(section.About)), section.Table},
		})
	}
	labels := map[string]doc.Text{}
	for _, arm := range r.arms() {
		for _, id := range arm.Runs {
			labels[id] = arm.label()
		}
	}
	return append(blocks, doc.Titled("Launches", "In the order in which they ran. "+launchesAbout, launchTable(own, labels)))
}

func (r Result) cycles() doc.Block {
	var tables []doc.Table
	for _, arm := range r.Arms {
		if arm.Soak != nil {
			table := tabulate([]analysis.SoakSummary{*arm.Soak}, soakColumns...)
			table.Rows[0].Name = arm.Name
			table = beside(table, 0, "Loads", words("%d", len(arm.Runs)))
			tables = append(tables, beside(table, 0, "Arm", doc.Words(arm.Name)))
		}
	}
	return doc.Titled("Load cycles", "Drift and growth set the last launches against the first.", stack(tables...))
}
