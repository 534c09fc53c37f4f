package present

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/stat"

	"assay/backend/analysis"
	"assay/internal/chart"
	"assay/internal/doc"
)

const (
	conversationsAbout = "Total wait is the sum of TTFT over the turns. Re-read counts the tokens that a turn shared " +
		"with the one before, and that the engine read again. What follows an edit of the history is new, not re-read."
	// Of a suite with many conversations, those with the longest waits are shown.
	mostConversations, mostTurnCharts = 12, 6
)

// armConversation is one conversation in each launch of an arm.
type armConversation struct {
	arm      string
	launches []analysis.ConversationSummary
}

// typical is the geometric mean over the launches, as in a comparison.
func (c armConversation) typical(of func(analysis.ConversationSummary) *float64) *float64 {
	values := chart.Values(lo.Map(c.launches, func(one analysis.ConversationSummary, _ int) *float64 { return of(one) })...)
	if len(values) == 0 {
		return nil
	}
	return new(stat.GeometricMean(values, nil))
}

// reread is the mean over the launches.
func (c armConversation) reread() doc.Text {
	total := 0
	for _, one := range c.launches {
		if one.RereadTokens == nil {
			return number(nil)
		}
		total += *one.RereadTokens
	}
	return words("%d", total/len(c.launches))
}

func conversationSection(r analysis.Summary) Section {
	return conversations([]launches{{color: chart.ArmColor(0), runs: []run{r}}}, Notes(r.Limits))
}

func conversationsByArm(o analysis.Outcome, runs []analysis.Summary) Section {
	if !slices.ContainsFunc(runs, func(r run) bool { return len(r.Conversations) > 0 }) {
		return Section{}
	}
	arms := BuildView(o, View{Runs: runs}).Arms
	section := conversations(launchesOf(arms, runs), armNotes(arms))
	section.Title = "Conversations by arm"
	if len(runs) == 1 { // its own section has the table
		section.Title, section.About, section.Table = "Wait by turn", "", doc.Table{}
	}
	return section
}

func conversations(arms []launches, notes []chart.Note) Section {
	type summary = analysis.ConversationSummary
	var rows []armConversation
	for _, arm := range arms {
		all := lo.FlatMap(arm.runs, func(r run, _ int) []summary { return r.Conversations })
		for _, same := range lo.PartitionBy(all, func(c summary) string { return c.Conversation }) {
			rows = append(rows, armConversation{arm.name, same})
		}
	}
	id := func(c armConversation) string { return c.launches[0].Conversation }
	wait := func(c armConversation) *float64 { return c.typical(func(s summary) *float64 { return s.WaitMs }) }
	byConversation := lo.PartitionBy(rows, id)
	section := Section{Title: "Conversations", About: conversationsAbout}
	if len(byConversation) > mostTurnCharts {
		slices.SortStableFunc(byConversation, func(a, b []armConversation) int {
			return cmp.Compare(lo.FromPtr(wait(b[0])), lo.FromPtr(wait(a[0])))
		})
	}
	if len(byConversation) > mostConversations {
		section.About += fmt.Sprintf(" These are the %d of %d with the longest waits.", mostConversations, len(byConversation))
		byConversation = byConversation[:mostConversations]
	}
	section.Table = tabulate(slices.Concat(byConversation...),
		textColumn("Conversation", func(c armConversation) doc.Text { return doc.Words(workloadName(id(c), c.launches[0].HeldOut)) }),
		textColumn("Arm", func(c armConversation) doc.Text { return said(c.arm) }),
		numberColumn("Turns", "", func(c armConversation) doc.Text { return words("%d", c.launches[0].Turns) }),
		numberColumn("Total wait", "ms", func(c armConversation) doc.Text { return number(wait(c)) }),
		numberColumn("Total time", "ms", func(c armConversation) doc.Text {
			return number(c.typical(func(s summary) *float64 { return s.ConversationMs }))
		}),
		numberColumn("Re-read", "tokens", armConversation.reread),
		textColumn("Worst re-read", armConversation.worstReread),
		textColumn("Tool calls", armConversation.toolCalls))

	for i, same := range lo.Slice(byConversation, 0, mostTurnCharts) {
		frame := chart.Frame{Name: fmt.Sprint("turns-", i+1), Notes: notes,
			Title:    "Wait by turn: " + workloadName(id(same[0]), same[0].launches[0].HeldOut),
			Subtitle: "A dot is a turn, the median of its launches; the line starts again after an edit"}
		series := lo.FlatMap(arms, func(arm launches, _ int) []chart.Series { return arm.turnSeries(id(same[0])) })
		section.Figures = append(section.Figures,
			chart.Lines(frame, chart.Axis{Label: "context, in prompt tokens"}, chart.Axis{Label: "ms"}, series))
	}
	return section
}

func (c armConversation) worstReread() doc.Text {
	worst := lo.MaxBy(c.launches, func(a, b analysis.ConversationSummary) bool {
		return lo.FromPtr(a.WorstReread).Tokens > lo.FromPtr(b.WorstReread).Tokens
	}).WorstReread
	if worst == nil {
		return nil
	}
	return words("turn %d: %d tokens", worst.Turn, worst.Tokens)
}

// toolCalls adds up those of every launch.
func (c armConversation) toolCalls() doc.Text {
	var all analysis.ToolCalls
	for _, one := range c.launches {
		calls := lo.FromPtr(one.ToolCalls)
		all.Expected, all.Right, all.Wrong = all.Expected+calls.Expected, all.Right+calls.Right, all.Wrong+calls.Wrong
		all.Malformed, all.Cut = all.Malformed+calls.Malformed, all.Cut+calls.Cut
	}
	if all.Expected == 0 {
		return nil
	}
	return bad(all.Malformed > 0, all.String())
}

// turnSeries is the arm's waits in one conversation, with a ring round each re-read and each edit.
func (l launches) turnSeries(conversation string) []chart.Series {
	type request = analysis.RequestResult
	var turns []request
	for _, r := range l.runs {
		turns = append(turns, lo.Filter(r.Requests, func(one request, _ int) bool {
			return one.TurnResult != nil && one.Conversation == conversation && one.TTFTMs != nil && one.PromptTokens != nil
		})...)
	}
	slices.SortStableFunc(turns, func(a, b request) int { return cmp.Compare(a.Turn, b.Turn) })
	waits := chart.Series{Name: l.name, Color: l.color}
	rereads := chart.Series{Name: "tokens read again", Color: faultColor, Shape: chart.Rings}
	edits := chart.Series{Name: "history edited", Color: editColor, Shape: chart.Rings, Dash: chart.Dotted}
	for _, same := range lo.PartitionBy(turns, func(one request) int { return one.Turn }) {
		point := chart.Point{
			X:    *median(lo.Map(same, func(one request, _ int) float64 { return float64(*one.PromptTokens) })),
			Y:    median(lo.Map(same, func(one request, _ int) float64 { return *one.TTFTMs })),
			Name: fmt.Sprint("turn ", same[0].Turn),
		}
		if same[0].Edited {
			waits.Points = append(waits.Points, chart.Point{X: point.X})
		}
		waits.Points = append(waits.Points, point)
		if i := slices.IndexFunc(same, func(one request) bool { return one.Reread() }); i >= 0 {
			point.Name += fmt.Sprintf(", %d tokens", *same[i].RereadTokens)
			rereads.Points = append(rereads.Points, point)
		} else if same[0].Edited {
			edits.Points = append(edits.Points, point)
		}
	}
	return slices.DeleteFunc([]chart.Series{waits, rereads, edits}, func(s chart.Series) bool { return len(s.Points) == 0 })
}

const editColor = "#7a8494"
