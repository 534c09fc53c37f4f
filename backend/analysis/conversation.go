package analysis

import (
	"cmp"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/analysis/internal/stats"
	"assay/backend/record"
)

// The metrics of a whole conversation.
const (
	Wait             Metric = "wait_ms"
	ConversationTime Metric = "conversation_ms"
)

const (
	limitOwnAnswers      = "own-answers"
	limitRereadEstimated = "reread-estimated"
	limitToolCalls       = "tool-calls"

	// fewTokens may be read again without a remark: an engine always repeats the last, and an estimate is no closer.
	fewTokens = 16
)

var (
	waitMetric = MetricSpec{
		Name: Wait, Label: "Total wait", Noun: "total wait", Unit: "ms",
		Definition: "A conversation's sum of TTFT, over all its turns.",
		Of:         func(r RequestResult) *float64 { return r.TTFTMs },
		TotalBy:    wholeConversation, LowerIsBetter: true, TimeOnly: true, Twin: TTFT,
	}
	conversationTimeMetric = MetricSpec{
		Name: ConversationTime, Label: "Total time", Noun: "conversation time", Unit: "ms",
		Definition: "A conversation's requests from sending to their ends, added up; it depends on how long the answers are.",
		Of:         func(r RequestResult) *float64 { return lo.FromPtr(r.TurnResult).RequestMs },
		TotalBy:    wholeConversation, LowerIsBetter: true, TimeOnly: true,
	}
)

// TurnResult is what a request has as a turn of a conversation.
type TurnResult struct {
	Conversation string `json:"conversation"`
	Turn         int    `json:"turn"` // from 1
	// SharedTokens of the prompt were in that of the turn before. RereadTokens are those that the engine read again.
	SharedTokens *int     `json:"shared_tokens"`
	RereadTokens *int     `json:"reread_tokens"`
	RequestMs    *float64 `json:"request_ms"`
	// LostTokens are all that it read although the cache could have kept them, and LostMs their part of the wait.
	LostTokens *int     `json:"lost_tokens"`
	LostMs     *float64 `json:"lost_ms"`
	// Break and Cause are nil where nothing was lost. An engine's loss may have no break.
	Break *record.Break `json:"break"`
	Cause *record.Cause `json:"cause"`
	// Recorded says that the conversation is one of an agent's session.
	Recorded bool `json:"recorded,omitempty"`
	// Edited says that the suite changed the history before this turn.
	Edited bool `json:"edited,omitempty"`
	// Unfinished says that the conversation did not come to its last turn, so it has no totals.
	Unfinished bool `json:"unfinished,omitempty"`

	// The lost tokens, before and after the break, and why the former were.
	lostBefore, lostAfter int
	rereadBy              record.Cause
}

// ConversationSummary is one conversation of a run.
type ConversationSummary struct {
	Conversation   string     `json:"id"`
	Workload       string     `json:"workload"`
	HeldOut        bool       `json:"held_out"`
	Turns          int        `json:"turns"` // that were answered
	WaitMs         *float64   `json:"wait_ms"`
	ConversationMs *float64   `json:"conversation_ms"`
	RereadTokens   *int       `json:"reread_tokens"`
	ToolCalls      *ToolCalls `json:"tool_calls,omitempty"`
	// WaitedMs is the wait of the answered turns, also where they are not all.
	WaitedMs   float64 `json:"waited_ms"`
	LostTokens *int    `json:"lost_tokens"`
	Losses     []Loss  `json:"losses,omitempty"`
	// WorstReread is the turn that read most again, and WorstEdit the longest wait after an edit.
	WorstReread *TurnCost `json:"worst_reread,omitempty"`
	WorstEdit   *TurnCost `json:"worst_edit,omitempty"`
}

// TurnCost is the tokens that a turn read, and its wait.
type TurnCost struct {
	Turn   int     `json:"turn"`
	Tokens int     `json:"tokens"`
	TTFTMs float64 `json:"ttft_ms"`
}

func measureTurn(request record.Request) *TurnResult {
	facts := request.Turn
	if facts == nil {
		return nil
	}
	turn := &TurnResult{Conversation: facts.Conversation, Turn: facts.Number, Edited: facts.Edited, Recorded: facts.Recorded}
	if request.Aborted || request.Error != "" {
		return turn
	}
	turn.SharedTokens, turn.RequestMs = facts.SharedTokens, stats.Ratio(milliseconds(request.Ended-request.Sent), 1)
	if shared := facts.SharedTokens; shared != nil && (request.CachedTokens != nil || *shared == 0) {
		turn.RereadTokens = new(max(*shared-lo.FromPtr(request.CachedTokens), 0))
	}
	return turn
}

// wholeConversation takes a session as one, so that a side request does not count as much as the agent's work.
func wholeConversation(r RequestResult) string {
	switch {
	case r.TurnResult == nil || r.Unfinished:
		return ""
	case r.Recorded:
		return "session"
	}
	return r.Conversation
}

func (all observations) byConversation() []observations {
	turns := all.where(func(o *observation) bool { return o.TurnResult != nil })
	return groups(turns, func(o *observation) string { return o.Conversation })
}

// markUnfinished keeps the turns that were answered from passing for a whole conversation.
func (all observations) markUnfinished() {
	for _, turns := range all.byConversation() {
		unfinished := len(turns.answered()) != cmp.Or(turns[0].turn.Of, len(turns))
		for _, o := range turns {
			o.Unfinished = unfinished
		}
	}
}

func (all observations) conversations(ran record.Engine) []ConversationSummary {
	var summaries []ConversationSummary
	for _, turns := range all.byConversation() {
		first, answered := turns[0], turns.answered()
		summary := ConversationSummary{
			Conversation: first.Conversation, Workload: first.Workload, HeldOut: first.HeldOut, Turns: len(answered),
			WaitMs: stats.Median(turns.values(Wait)), ConversationMs: stats.Median(turns.values(ConversationTime)),
			ToolCalls: turns.toolCalls(), WaitedMs: lo.Sum(answered.values(TTFT)), Losses: answered.losses(ran),
		}
		summary.RereadTokens = answered.total(func(o *observation) *int { return o.RereadTokens })
		summary.LostTokens = answered.total(func(o *observation) *int { return o.LostTokens })
		for _, o := range answered.where(func(o *observation) bool { return o.TTFTMs != nil }) {
			if lo.FromPtr(o.RereadTokens) > fewTokens && *o.RereadTokens > lo.FromPtr(summary.WorstReread).Tokens {
				summary.WorstReread = &TurnCost{o.Turn, *o.RereadTokens, *o.TTFTMs}
			}
			if o.Edited && o.SharedTokens != nil && o.PromptTokens != nil && *o.TTFTMs > lo.FromPtr(summary.WorstEdit).TTFTMs {
				summary.WorstEdit = &TurnCost{o.Turn, *o.PromptTokens - *o.SharedTokens, *o.TTFTMs}
			}
		}
		summaries = append(summaries, summary)
	}
	return summaries
}

// total is nil unless every request has the count.
func (all observations) total(of func(*observation) *int) *int {
	counts := all.counts(of)
	if len(counts) != len(all) || len(all) == 0 {
		return nil
	}
	return new(int(lo.Sum(counts)))
}

// coldStartGate asks of first turns what the cold gate asks of every request.
func (e *evidence) coldStartGate() Gate {
	answered := e.timed.answered()
	firsts := answered.where(func(o *observation) bool { return o.turn.Number <= 1 })
	seen := answered.seen().where(func(o *observation) bool { return o.turn.Number > 1 || o.CachedTokens == nil })
	cached, silent := firsts.where((*observation).cached), firsts.cacheUnknown()
	alike := silent.where(func(o *observation) bool { return o.turn.SameOpening })
	switch {
	case len(cached) > 0 && e.reusedOpeningOnly(cached):
		return NewGate(gateCold, GatePassed, openingOnlyText)
	case len(cached) > 0 && adapter.For(e.run.Identity.Engine.Kind).HidesCache:
		return NewGate(gateCold, GateUnchecked, "The engine's cache cannot be turned off, and it reused the beginning of %s.",
			cached.amongAs(firsts, "first turn"))
	case len(cached) > 0:
		return NewGate(gateCold, GateFailed, "The engine reused prompt tokens on %s.", cached.amongAs(firsts, "first turn"))
	case len(firsts) == 0:
		return NewGate(gateCold, GateUnchecked, nothingAnswered)
	case len(seen) > 0:
		return NewGate(gateCold, GateUnchecked, "This engine process had already seen the prompt of %s.", seen.among(answered))
	case len(silent) > 0 && e.run.Identity.Engine.Attached:
		return NewGate(gateCold, GateUnchecked, "The engine does not report its cache, and Assay did not launch it.")
	case len(alike) > 0:
		return NewGate(gateCold, GateUnchecked, "The engine does not report its cache, and %s began as an earlier one did.",
			alike.amongAs(firsts, "conversation"))
	}
	return NewGate(gateCold, GatePassed, "Every conversation started cold (%d).", len(firsts))
}

func (all observations) turnLimits() Limits {
	var limits Limits
	own := all.where(func(o *observation) bool { return o.turn.OwnAnswer })
	limits.AddIf(len(own) > 0, limitOwnAnswers,
		"The suite records no answers for %s, so the model's own were used: arms that answer differently read different text.",
		own.among(all))
	estimated := all.where(func(o *observation) bool { return o.turn.Estimated && o.RereadTokens != nil })
	limits.AddIf(len(estimated) > 0, limitRereadEstimated,
		"The engine's tokenizer did not give the exact prompt of %s, so the lost tokens are estimated.",
		estimated.among(all))
	return limits
}
