package analysis

import (
	"cmp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/record"
)

// charge finds what a turn read that its cache could have kept. The tokens before the break are the engine's
// to keep, and those after it are lost to whoever changed the prompt. The turn's cause is that of the larger part.
func (r *RequestResult) charge(facts record.TurnFacts, others record.OtherClients) {
	turn := r.TurnResult
	if turn.SharedTokens == nil || r.PromptTokens == nil {
		return
	}
	shared := *turn.SharedTokens
	kept := lo.FromPtrOr(r.CachedTokens, shared)
	turn.lostAfter = beyond(fewTokens, lo.FromPtr(facts.OldTokens)-max(shared, kept))
	turn.lostBefore = beyond(rereadSlack(facts), lo.FromPtr(turn.RereadTokens))
	lost := turn.lostBefore + turn.lostAfter
	if lost == 0 && turn.RereadTokens == nil {
		return // the engine hides its cache
	}
	turn.LostTokens = &lost
	if r.TTFTMs != nil {
		// The wait may also hold a queue, which no cache shortens.
		reading := min(lo.FromPtrOr(r.Engine.PromptMs, *r.TTFTMs), *r.TTFTMs)
		turn.LostMs = new(reading * float64(lost) / float64(max(*r.PromptTokens-kept, lost, 1)))
	}
	if lost == 0 {
		return
	}
	turn.Break = facts.Break
	turn.rereadBy = rereadCause(facts, kept, others)
	turn.Cause = new(lo.Ternary(turn.lostAfter >= turn.lostBefore, changeCause(facts), turn.rereadBy))
}

func beyond(slack, tokens int) int { return lo.Ternary(tokens > slack, tokens, 0) }

// rereadSlack is how far the engine's cache may fall short of the shared tokens without any fault.
func rereadSlack(facts record.TurnFacts) int {
	const estimateError = 50 // one part in
	slack := max(fewTokens, facts.Cache.Block)
	if facts.Estimated {
		slack = max(slack, lo.FromPtr(facts.SharedTokens)/estimateError)
	}
	return slack
}

func changeCause(facts record.TurnFacts) record.Cause {
	if facts.Edited && lo.FromPtr(facts.Break).In != record.InTemplate {
		return record.ByClient
	}
	return record.ByTemplate
}

// rereadCause says why an engine read again what two prompts share.
func rereadCause(facts record.TurnFacts, kept int, others record.OtherClients) record.Cause {
	cache, visitors := facts.Cache, facts.Between
	if others == record.OthersServed {
		visitors++
	}
	crowded := visitors >= max(cache.Slots, 1)
	// A model that forgets keeps nothing of another conversation, so what it did keep was its own.
	ownState := !crowded || kept > fewTokens || cache.Spills && (cache.NoCheckpoints || facts.Break != nil)
	switch {
	case cache.Off:
		return record.ByEngine
	case cache.Forgets != "" && ownState:
		return record.NoRewind
	case visitors > 0:
		return record.Evicted
	}
	return record.ByEngine
}

// chargeEarlierRecords gives the turns of release 0.2.0 the facts that their neighbours still tell.
func (all observations) chargeEarlierRecords() {
	for _, turns := range all.byConversation() {
		for i, o := range turns[1:] {
			before := turns[i]
			if o.turn.OldTokens != nil || o.countsNewOnly || o.PromptTokens == nil || before.PromptTokens == nil {
				continue
			}
			o.turn.OldTokens = new(min(*before.PromptTokens, *o.PromptTokens))
			o.turn.Between = min(o.Seq-before.Seq-1, 1)
			o.charge(o.turn, o.others)
		}
	}
}

// Loss is what one cause cost a conversation, or all those of a launch.
type Loss struct {
	Cause  record.Cause `json:"cause"`
	Tokens int          `json:"lost_tokens"`
	Ms     float64      `json:"lost_ms"`
	// Turns are those of Conversation that it struck, and Later is how many that has after its first.
	Conversation string `json:"conversation"`
	Turns        []int  `json:"turns"`
	Later        int    `json:"later_turns"`
	// Break is that of the first of them.
	Break *record.Break `json:"break"`
	Cache record.Cache  `json:"cache,omitzero"`
	// Fix is nil where Assay knows none to try.
	Fix *Fix `json:"fix"`
}

// Fix is a change to an arm that would spare a loss.
type Fix struct {
	// HoldStill sends the changing text as it first was.
	HoldStill bool     `json:"hold_still,omitempty"`
	Args      []string `json:"args,omitempty"`
}

// Name is that of the arm that has the fix.
func (f Fix) Name() string { return cmp.Or(strings.Join(f.Args, " "), "text held still") }

// lossKind is equal for losses that one sentence and one fix stand for.
type lossKind struct {
	cause    record.Cause
	in       record.Part
	holdable bool
}

func (l Loss) kind() lossKind {
	if l.Cause != record.ByClient || l.Break == nil {
		return lossKind{cause: l.Cause}
	}
	return lossKind{l.Cause, l.Break.In, l.Break.Holdable}
}

// losses lists those of one conversation's turns, the largest first.
func (all observations) losses(ran record.Engine) []Loss {
	var parts []Loss
	for _, o := range all {
		add := func(cause record.Cause, tokens int) {
			if tokens > 0 {
				parts = append(parts, Loss{
					Cause: cause, Tokens: tokens, Ms: lo.FromPtr(o.LostMs) * float64(tokens) / float64(*o.LostTokens),
					Conversation: o.Conversation, Turns: []int{o.Turn}, Later: len(all) - 1, Break: o.Break, Cache: o.turn.Cache,
				})
			}
		}
		add(changeCause(o.turn), o.lostAfter)
		add(o.rereadBy, o.lostBefore)
	}
	sharing := 1 + lo.Max(lo.Map(all, func(o *observation, _ int) int { return o.turn.Between }))
	return addUp(parts, func(same []Loss) Loss {
		loss := same[0]
		loss.Turns = lo.FlatMap(same, func(l Loss, _ int) []int { return l.Turns })
		if loss.kind().holdable && !loss.Cache.Off {
			loss.Fix = &Fix{HoldStill: true}
		} else if args := adapter.Remedy(ran, loss.Cache, loss.Cause, sharing); args != nil {
			loss.Fix = &Fix{Args: args}
		}
		return loss
	})
}

// addUp totals the losses of each kind under the example that is picked from them, the largest kind first.
func addUp(losses []Loss, example func([]Loss) Loss) []Loss {
	var totals []Loss
	for _, same := range lo.PartitionBy(losses, Loss.kind) {
		total := example(same)
		total.Tokens = lo.SumBy(same, func(l Loss) int { return l.Tokens })
		total.Ms = lo.SumBy(same, func(l Loss) float64 { return l.Ms })
		totals = append(totals, total)
	}
	slices.SortStableFunc(totals, func(a, b Loss) int { return byCost(b, a) })
	return totals
}

func byCost(a, b Loss) int { return cmp.Or(cmp.Compare(a.Ms, b.Ms), cmp.Compare(a.Tokens, b.Tokens)) }

// Waiting is how long the conversations of one arm waited in its mean launch, and how much of that was avoidable.
type Waiting struct {
	Arm    string
	WaitMs float64
	LostMs float64
	Losses []Loss // the largest first
	// Conversations is those of a launch. Checked says that there were later turns, and none hid what it lost.
	Conversations int
	Checked       bool
}

// Waits lists the arms that held conversations, the control first.
func Waits(runs []Summary) []Waiting {
	control, others := lo.FilterReject(runs, func(run Summary, _ int) bool { return run.Control })
	conversed := lo.Filter(append(control, others...), func(run Summary, _ int) bool {
		return len(run.Conversations) > 0 && run.Answered > 0
	})
	byArm := lo.PartitionBy(conversed, func(run Summary) string { return run.Arm })
	return lo.Map(byArm, func(launches []Summary, _ int) Waiting { return waitingOf(launches) })
}

func waitingOf(launches []Summary) Waiting {
	type conversation = ConversationSummary
	all := lo.FlatMap(launches, func(run Summary, _ int) []conversation { return run.Conversations })
	losses := lo.FlatMap(all, func(c conversation, _ int) []Loss { return c.Losses })
	w := Waiting{
		Arm: launches[0].Arm, Conversations: len(launches[0].Conversations),
		WaitMs: lo.SumBy(all, func(c conversation) float64 { return c.WaitedMs }) / float64(len(launches)),
		Losses: addUp(losses, func(same []Loss) Loss { return slices.MaxFunc(same, byCost) }),
		Checked: lo.SomeBy(all, func(c conversation) bool { return c.Turns > 1 }) &&
			lo.EveryBy(all, func(c conversation) bool { return c.LostTokens != nil }),
	}
	for i := range w.Losses {
		w.Losses[i].Tokens /= len(launches)
		w.Losses[i].Ms /= float64(len(launches))
		w.LostMs += w.Losses[i].Ms
	}
	return w
}

// Fixable returns the largest loss that has a fix to try. A server that Assay did not launch takes no flags.
func (w Waiting) Fixable(attached bool) (Loss, bool) {
	return lo.Find(w.Losses, func(l Loss) bool { return l.Fix != nil && (l.Fix.HoldStill || !attached) })
}
