package analysis

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/samber/lo"

	"assay/backend/analysis/internal/phrase"
	"assay/backend/record"
)

// avoidableWait names the control's largest loss, and says what each other arm left of the avoidable wait.
func avoidableWait(runs []Summary) []string {
	const mostArms = 3
	waits := Waits(runs)
	var sentences []string
	for i, w := range lo.Slice(waits, 0, mostArms) {
		arm := phrase.When(len(waits) > 1, " with "+w.Arm)
		over := phrase.When(w.Conversations > 1 && i == 0, fmt.Sprintf(", over %d conversations", w.Conversations))
		switch {
		case len(w.Losses) > 0:
			sentences = append(sentences, w.share()+" of waiting were avoidable"+arm+over+".")
			if i == 0 || len(waits[0].Losses) == 0 {
				sentences = append(sentences, w.Explain(w.Losses[0]), w.Losses[0].Advice())
			}
		case w.Checked:
			sentences = append(sentences, "No turn read its history again"+arm+".")
		}
	}
	return lo.Uniq(sentences)
}

// share is the avoidable wait beside the whole, in the unit of the whole.
func (w Waiting) share() string {
	switch {
	case w.WaitMs < 1000:
		return fmt.Sprintf("%.0f of %.0f ms", w.LostMs, w.WaitMs)
	case w.LostMs < 100:
		return fmt.Sprintf("%.0f ms of %.1f s", w.LostMs, w.WaitMs/1000)
	case w.LostMs < 10_000:
		return fmt.Sprintf("%.1f of %.1f s", w.LostMs/1000, w.WaitMs/1000)
	}
	return fmt.Sprintf("%.0f of %.0f s", w.LostMs/1000, w.WaitMs/1000)
}

// Explain says in a sentence where and when one of the losses came about.
func (w Waiting) Explain(l Loss) string {
	when := l.when() + phrase.When(w.Conversations > 1, " of "+l.Conversation)
	var place, change string
	if l.Break != nil {
		place = " at token " + humanize.Comma(int64(l.Break.Token))
		change = phrase.When(l.Break.Before+l.Break.After != "", fmt.Sprintf(": %q → %q", l.Break.Before, l.Break.After))
	}
	switch l.Cause {
	case record.ByClient:
		return l.changed() + place + when + change + "."
	case record.ByTemplate:
		return "The chat template rewrites earlier turns" + place + when + change + "."
	case record.Evicted:
		return "Other work had taken the cache" + when + "."
	case record.NoRewind:
		memory := lo.Ternary(l.Cache.Forgets == record.SlidingWindow, "sliding window", "recurrent state")
		target := lo.Ternary(l.Break == nil, "the start of its own answer", "where the prompt changes"+place)
		return "The model's " + memory + " cannot go back to " + target + when + "."
	case record.ByEngine:
	}
	if l.Cache.Off {
		return "The engine's prompt cache is off, so it read the history again" + when + "."
	}
	return "The engine read an unchanged history again" + when + "."
}

func (l Loss) changed() string {
	switch kind := l.kind(); {
	case kind.in == record.InSystem:
		return "The system prompt changes"
	case kind.in == record.InTools:
		return lo.Ternary(kind.holdable, "The order of the tools changes", "The tools change")
	case kind.holdable:
		return fmt.Sprintf("Message %d changes", l.Break.Message)
	}
	return "The client rewrites the history"
}

func (l Loss) when() string {
	const mostNamed = 4
	turns := lo.Map(l.Turns, func(turn, _ int) string { return strconv.Itoa(turn) })
	switch {
	case len(turns) == 1:
		return " on turn " + turns[0]
	case len(turns) == l.Later:
		return " on every turn"
	case len(turns) > mostNamed:
		return fmt.Sprintf(" on %d turns from turn %s", len(turns), turns[0])
	}
	return " on turns " + strings.Join(turns[:len(turns)-1], ", ") + " and " + turns[len(turns)-1]
}

// Advice says what to do about a loss.
func (l Loss) Advice() string {
	kind := l.kind()
	switch {
	case l.Fix != nil && l.Fix.Args != nil:
		return "Try " + strings.Join(l.Fix.Args, " ") + "."
	case kind.in == record.InTools:
		return "Send the same tools, in the same order, on every turn."
	case kind.holdable:
		return "Keep that line fixed, or move it to the end."
	}
	return map[record.Cause]string{
		record.ByClient:   "Have the agent edit or compact its history less often.",
		record.ByTemplate: "Use a template that leaves earlier turns as they were.",
		record.Evicted:    "Give the cache more memory, or send the other work to another server.",
		record.NoRewind:   "Keep earlier text unchanged, or have the engine save more checkpoints.",
		record.ByEngine:   "Check that its prompt cache is on; its log may say more.",
	}[l.Cause]
}
