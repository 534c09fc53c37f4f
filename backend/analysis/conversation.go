package analysis

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/format"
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
	conversationLane = LaneSpec{
		Name: record.Conversation, Label: "Conversation", Headline: Wait, Cache: OnPurpose,
		Hint:     "Chats and coding agents, turn by turn with the caches on: how long you wait.",
		Untested: "Conversations and agents, where the engine's caches decide the wait.",
		Keys:     []string{"context", "take_turns", "concurrency"}, Suite: "conversations",
		// Over the few new tokens of a cached turn, a prefill rate is mostly overhead.
		Uncompared: []Metric{Prefill},

		gates:     []func(*evidence) Gate{(*evidence).coldStartGate},
		summarize: func(e *evidence, _ *sensors, s *Summary) { s.Conversations = e.timed.conversations() },
		remark:    worstTurns,
	}
	waitMetric = MetricSpec{
		Name: Wait, Label: "Total wait", Noun: "total wait", Unit: "ms", Words: `wait`,
		Definition: "A conversation's sum of TTFT, over all its turns.",
		Of:         func(r RequestResult) *float64 { return r.TTFTMs },
		TotalBy:    wholeConversation, LowerIsBetter: true, TimeOnly: true, Twin: TTFT,
	}
	conversationTimeMetric = MetricSpec{
		Name: ConversationTime, Label: "Total time", Noun: "conversation time", Unit: "ms",
		Words:      `(total|conversation).time`,
		Definition: "A conversation's requests from sending to their ends, added up; it depends on how long the answers are.",
		Of:         func(r RequestResult) *float64 { return lo.FromPtr(r.TurnResult).RequestMs },
		TotalBy:    wholeConversation, LowerIsBetter: true, TimeOnly: true, Secondary: true,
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
	// Edited says that the suite changed the history before this turn.
	Edited bool `json:"edited,omitempty"`
	// Unfinished says that the conversation did not come to its last turn, so it has no totals.
	Unfinished bool `json:"unfinished,omitempty"`
}

// Reread says that the engine read more than a few tokens again.
func (t TurnResult) Reread() bool { return lo.FromPtr(t.RereadTokens) > fewTokens }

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
	turn := &TurnResult{Conversation: facts.Conversation, Turn: facts.Number, Edited: facts.Edited}
	if request.Aborted || request.Error != "" {
		return turn
	}
	turn.SharedTokens, turn.RequestMs = facts.SharedTokens, ratio(milliseconds(request.Ended-request.Sent), 1)
	if shared := facts.SharedTokens; shared != nil && (request.CachedTokens != nil || *shared == 0) {
		turn.RereadTokens = new(max(*shared-lo.FromPtr(request.CachedTokens), 0))
	}
	return turn
}

func wholeConversation(r RequestResult) string {
	if r.TurnResult == nil || r.Unfinished {
		return ""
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
		unfinished := len(turns.answered()) != turns[0].turn.Of
		for _, o := range turns {
			o.Unfinished = unfinished
		}
	}
}

func (all observations) conversations() []ConversationSummary {
	var summaries []ConversationSummary
	for _, turns := range all.byConversation() {
		first, answered := turns[0], turns.answered()
		summary := ConversationSummary{
			Conversation: first.Conversation, Workload: first.Workload, HeldOut: first.HeldOut, Turns: len(answered),
			WaitMs: median(turns.values(Wait)), ConversationMs: median(turns.values(ConversationTime)),
			ToolCalls: turns.toolCalls(),
		}
		counts := answered.counts(func(o *observation) *int { return o.RereadTokens })
		if len(counts) == len(answered) && len(counts) > 0 {
			summary.RereadTokens = new(int(lo.Sum(counts)))
		}
		for _, o := range answered.where(func(o *observation) bool { return o.TTFTMs != nil }) {
			if o.Reread() && *o.RereadTokens > lo.FromPtr(summary.WorstReread).Tokens {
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

// coldStartGate asks of first turns what the cold gate asks of every request.
func (e *evidence) coldStartGate() Gate {
	answered := e.timed.answered()
	firsts := answered.where(func(o *observation) bool { return o.turn.Number <= 1 })
	seen := answered.seen().where(func(o *observation) bool { return o.turn.Number > 1 || o.CachedTokens == nil })
	cached, silent := firsts.where((*observation).cached), firsts.cacheUnknown()
	alike := silent.where(func(o *observation) bool { return o.turn.SameOpening })
	switch {
	case len(cached) > 0:
		return gate(gateCold, GateFailed, "The engine reused prompt tokens on %s.", cached.amongAs(firsts, "first turn"))
	case len(firsts) == 0:
		return gate(gateCold, GateUnchecked, nothingAnswered)
	case len(seen) > 0:
		return gate(gateCold, GateUnchecked, "This engine process had already seen the prompt of %s.", seen.among(answered))
	case len(silent) > 0 && e.run.Identity.Engine.Attached:
		return gate(gateCold, GateUnchecked, "The engine does not report its cache, and Assay did not launch it.")
	case len(alike) > 0:
		return gate(gateCold, GateUnchecked, "The engine does not report its cache, and %s began as an earlier one did.",
			alike.amongAs(firsts, "conversation"))
	}
	return gate(gateCold, GatePassed, "Every conversation started cold (%d).", len(firsts))
}

func (all observations) turnLimits() limitList {
	var limits limitList
	own := all.where(func(o *observation) bool { return o.turn.OwnAnswer })
	limits.addIf(len(own) > 0, limitOwnAnswers,
		"The suite records no answers for %s, so the model's own were used: arms that answer differently read different text.",
		own.among(all))
	estimated := all.where(func(o *observation) bool { return o.turn.Estimated && o.RereadTokens != nil })
	limits.addIf(len(estimated) > 0, limitRereadEstimated,
		"The engine's tokenizer could not be asked about %s, so the re-read tokens are estimated from the texts.",
		estimated.among(all))
	return limits
}

// worstTurns names the turn that read most again, and the longest wait that an edit caused.
func worstTurns(runs []Summary) []string {
	type placed struct {
		TurnCost
		where string
	}
	var rereads, edits []placed
	manyArms := len(lo.UniqBy(runs, func(run Summary) string { return run.Arm })) > 1
	known, later := true, false
	for _, run := range runs {
		for _, c := range run.Conversations {
			where := "conversation " + c.Conversation + when(manyArms, " of "+run.Arm)
			if c.WorstReread != nil {
				rereads = append(rereads, placed{*c.WorstReread, where})
			}
			if c.WorstEdit != nil {
				edits = append(edits, placed{*c.WorstEdit, where})
			}
			known, later = known && c.RereadTokens != nil, later || c.Turns > 1
		}
	}
	byWait := func(a, b placed) int { return cmp.Compare(a.TTFTMs, b.TTFTMs) }
	var sentences []string
	var worst placed
	switch {
	case len(rereads) > 0:
		worst = slices.MaxFunc(rereads, func(a, b placed) int { return cmp.Or(cmp.Compare(a.Tokens, b.Tokens), byWait(a, b)) })
		sentences = append(sentences, fmt.Sprintf("Turn %d read %s tokens again, and waited %s (%s).",
			worst.Turn, humanize.Comma(int64(worst.Tokens)), format.Seconds(worst.TTFTMs/1000), worst.where))
	case known && later:
		sentences = append(sentences, "No turn read its history again.")
	}
	if len(edits) > 0 {
		if edit := slices.MaxFunc(edits, byWait); edit.TTFTMs > worst.TTFTMs {
			sentences = append(sentences, fmt.Sprintf("Turn %d waited %s because its history was edited: %s tokens were new (%s).",
				edit.Turn, format.Seconds(edit.TTFTMs/1000), humanize.Comma(int64(edit.Tokens)), edit.where))
		}
	}
	return sentences
}
