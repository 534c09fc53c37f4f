package recipe

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/recipe/suite"
	"assay/backend/record"
)

// Batch is prompts to send at one level. The next batch waits for its end.
type Batch struct {
	Level   record.Level
	Prompts []record.Prompt
}

// suiteBatches sends the suite at each level. A prompt that is
// needed again gets another ID and another opening, so that no prefix cache has
// seen it. The ladder's prompts have no messages until Ladder writes them.
func suiteBatches(plan record.Plan) []Batch {
	var batches []Batch
	uses, variants := map[string]int{}, 0
	for _, level := range levels(plan.Workload) {
		for _, group := range groups(plan, level) {
			batch := Batch{Level: level}
			for i := range group.count {
				prompt := AsSent(plan.Workload, group.prompts[i%len(group.prompts)])
				if level.Depth > 0 {
					prompt.ID = fmt.Sprintf("%s.d%d", prompt.ID, level.Depth)
				}
				earlier := uses[prompt.ID]
				if uses[prompt.ID]++; earlier > 0 {
					variants++
					prompt = variant(prompt, earlier, variants)
				}
				batch.Prompts = append(batch.Prompts, prompt)
			}
			batches = append(batches, batch)
		}
	}
	return batches
}

func countSuiteRequests(plan record.Plan) int {
	requests := 0
	for _, level := range levels(plan.Workload) {
		requests += lo.SumBy(groups(plan, level), func(g group) int { return g.count })
	}
	return requests
}

func variant(prompt record.Prompt, earlierUses, serial int) record.Prompt {
	prompt.ID = fmt.Sprintf("%s.v%d", prompt.ID, earlierUses)
	if len(prompt.Messages) > 0 {
		prompt.Variant = earlierUses
		prompt.Messages, prompt.Turns = reopened(prompt.Messages, serial), slices.Clone(prompt.Turns)
		for i, turn := range prompt.Turns {
			if turn.Whole {
				prompt.Turns[i].Messages = reopened(turn.Messages, serial)
			} else if len(turn.Edits) > 0 && turn.Edits[0].At == 0 && turn.Edits[0].Messages != nil {
				prompt.Turns[i].Edits = slices.Clone(turn.Edits)
				prompt.Turns[i].Edits[0].Messages = reopened(turn.Edits[0].Messages, serial)
			}
		}
	}
	return prompt
}

func reopened(messages []record.Message, serial int) []record.Message {
	messages = slices.Clone(messages)
	messages[0].Content = fmt.Sprintf("(Chat %d) %s", serial, messages[0].Content)
	return messages
}

func levels(w record.Workload) []record.Level {
	var all []record.Level
	for _, rate := range w.ArrivalRates {
		all = append(all, record.Level{ArrivalRate: rate})
	}
	if all != nil {
		return all
	}
	for _, depth := range lo.CoalesceSliceOrEmpty(w.Depths, []int{0}) {
		for _, concurrency := range lo.CoalesceSliceOrEmpty(w.Concurrency, []int{1}) {
			all = append(all, record.Level{Depth: depth, Concurrency: max(1, concurrency)})
		}
	}
	return all
}

// group is count requests that cycle through prompts.
type group struct {
	prompts []record.Prompt
	count   int
}

// groups keeps held-out prompts apart wherever requests overlap, so that they
// have no part in the development figures.
func groups(plan record.Plan, level record.Level) []group {
	all, w := plan.Suite.Prompts, plan.Workload
	heldOut, development := lo.FilterReject(all, func(p record.Prompt, _ int) bool { return p.HeldOut })
	if plan.SkipHeldOut {
		all, heldOut = development, nil
	}
	level.Concurrency *= max(w.TakeTurns, 1) // that many conversations are open at a time
	count := cmp.Or(w.RequestsPerLevel, requestsFor(len(development), level))
	// Held-out work gets its share of the suite, and enough to reach the concurrency.
	share := max(1, level.Concurrency, count*len(heldOut)/max(1, len(development)))
	if w.RequestsPerLevel == 0 && level.Concurrency > 0 {
		share = requestsFor(len(heldOut), level)
	} else if w.RequestsPerLevel > 0 {
		share = min(share, count)
	}
	apart := []group{{development, count}, {heldOut, share}}
	switch {
	case analysis.LaneOf(w.Lane).Axis == analysis.ByTime:
		apart = []group{{all, cmp.Or(w.RequestsPerLevel, requestsFor(len(all), level))}}
	case level.Concurrency == 1 && w.RequestsPerLevel == 0:
		apart = []group{{all, len(all)}}
	}
	return slices.DeleteFunc(apart, func(g group) bool { return len(g.prompts) == 0 })
}

// requestsFor sends every prompt, in whole rounds of the concurrency, or for
// long enough at an arrival rate that a queue can build.
func requestsFor(prompts int, level record.Level) int {
	const arrivalSeconds, mostArrivals = 30, 2000
	if level.ArrivalRate > 0 {
		return max(prompts, min(int(level.ArrivalRate*arrivalSeconds), mostArrivals))
	}
	return (prompts + level.Concurrency - 1) / level.Concurrency * level.Concurrency
}

// ladderContext leaves the deepest prompt room for an answer that names its planted facts.
func ladderContext(w record.Workload) int {
	const shortAnswer = 64
	if len(w.Depths) == 0 {
		return 0
	}
	return slices.Max(w.Depths) + min(w.MaxTokens, shortAnswer)
}

// Ladder writes a ladder prompt to depth tokens as count counts them; count may
// be nil. A prompt that has its messages is returned as it is.
func Ladder(prompt record.Prompt, depth int, count func([]record.Message) (int, error)) (record.Prompt, error) {
	if len(prompt.Messages) > 0 {
		return prompt, nil
	}
	return suite.Fill(prompt, depth, count)
}

// Warmup returns the model-written prompt that precedes the timed ones. It is in no built-in suite.
func Warmup() record.Prompt {
	return record.Prompt{ID: "warm-up", Workload: "warm-up", Messages: []record.Message{{
		Role:    "user",
		Content: "Bees keep their hive warm in winter and cool in summer. Describe in a few sentences how they manage both.",
	}}}
}

// HashPrompt identifies what a prompt asks, whatever its ID or workload.
func HashPrompt(prompt record.Prompt) string { return suite.HashPrompt(prompt) }
