package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/internal/chart"
	"assay/internal/doc"
)

const (
	conversationsAbout = "Total wait is the sum of TTFT over the turns. Lost counts the tokens that they read " +
		"although the cache could have kept them."
	// Of a suite with many conversations, those with the longest waits are shown.
	mostConversations = 12
)

// armConversation is one conversation in each launch of an arm.
type armConversation struct {
	arm      string
	launches []analysis.ConversationSummary
}

// typical is the geometric mean over the launches, as in a comparison.
func (c armConversation) typical(of func(analysis.ConversationSummary) *float64) *float64 {
	return typical(chart.Values(lo.Map(c.launches,
		func(one analysis.ConversationSummary, _ int) *float64 { return of(one) })...))
}

// lost is the mean over the launches.
func (c armConversation) lost() doc.Text {
	total := 0
	for _, one := range c.launches {
		if one.LostTokens == nil {
			return number(nil)
		}
		total += *one.LostTokens
	}
	return words("%d", total/len(c.launches))
}

func conversationSection(r analysis.Summary) Section {
	return conversations([]launches{{color: chart.ArmColor(0), runs: []run{r}}}, Notes(r.Limits))
}

func (r Result) conversations() doc.Block {
	if !slices.ContainsFunc(r.Runs, func(one run) bool { return len(one.Conversations) > 0 }) {
		return nil
	}
	arms := r.Leading()
	section := conversations(r.launchesOf(arms), armNotes(arms))
	section.Title = "Conversations by arm"
	return section.block()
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
	if len(byConversation) > mostConversations {
		slices.SortStableFunc(byConversation, func(a, b []armConversation) int {
			return cmp.Compare(lo.FromPtr(wait(b[0])), lo.FromPtr(wait(a[0])))
		})
	}
	if len(byConversation) > mostConversations {
		section.About += fmt.Sprintf(" These are the %d of %d with the longest waits.", mostConversations,
			len(byConversation))
		byConversation = byConversation[:mostConversations]
	}
	section.Table = tabulate(slices.Concat(byConversation...),
		textColumn("Conversation", func(c armConversation) doc.Text {
			return doc.Words(workloadName(id(c), c.launches[0].HeldOut))
		}),
		textColumn("Arm", func(c armConversation) doc.Text { return said(c.arm) }),
		numberColumn("Turns", "", func(c armConversation) doc.Text { return words("%d", c.launches[0].Turns) }),
		numberColumn("Total wait", "ms", func(c armConversation) doc.Text { return number(wait(c)) }),
		numberColumn("Total time", "ms", func(c armConversation) doc.Text {
			return number(c.typical(func(s summary) *float64 { return s.ConversationMs }))
		}),
		numberColumn("Lost", "tokens", armConversation.lost),
		textColumn("Cause", armConversation.causes),
		textColumn("Tool calls", armConversation.toolCalls))

	for i, arm := range arms {
		if len(arm.runs) > 0 {
			section.Figures = append(section.Figures, arm.turnChart(i, notes))
		}
	}
	return section
}

func (c armConversation) causes() doc.Text {
	losses := lo.FlatMap(c.launches, func(one analysis.ConversationSummary, _ int) []analysis.Loss { return one.Losses })
	causes := lo.Map(losses, func(loss analysis.Loss, _ int) string { return string(loss.Cause) })
	return said(strings.Join(lo.Uniq(causes), ", "))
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
