package recipe

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/tomldoc"
)

// The depth lane's defaults are llama-bench's.
const (
	defaultNewTokens    = 512
	defaultAnswerTokens = 128
	defaultRepetitions  = 5
)

func depthRules() laneRules {
	return laneRules{lane: LaneOfTests, settle: settleSizes, context: testsContext, batches: sizedBatches, count: countTests}
}

// LaneOfTests is the lane that has llama-bench's tests.
const LaneOfTests = record.Depth

func testsContext(w record.Workload) int {
	const question = 32 // where it comes on top of the depth
	longest := 0
	for _, level := range sizedLevels(w) {
		tokens := max(level.NewTokens, level.AnswerTokens)
		if level.Together {
			tokens = level.NewTokens + level.AnswerTokens
		}
		longest = max(longest, level.Depth+tokens+question)
	}
	return longest
}

func countTests(plan record.Plan) int {
	tests := lo.SumBy(sizedLevels(plan.Workload), func(level record.Level) int { return len(level.Tests()) })
	return tests * plan.Workload.RequestsPerLevel
}

// readSizes reads the lengths of the depth lane's tests. A length of 0 asks for no test.
func readSizes(t table, w *record.Workload) {
	sizes := func(key string) []int {
		return readLevels(t, key, func(n *tomldoc.Node) int { return t.wholeAt(n, key, 0, maxDepth) })
	}
	w.NewTokens, w.AnswerTokens = sizes("new_tokens"), sizes("answer_tokens")
	w.Together = readLevels(t, "together", func(n *tomldoc.Node) (pair [2]int) {
		if items := n.Items(); len(items) == len(pair) {
			return [2]int{t.wholeAt(items[0], "together", 1, maxDepth), t.wholeAt(items[1], "together", 1, maxDepth)}
		}
		t.failAt(n, "together takes pairs of new tokens and answer tokens", "write together = [[512, 128]]")
		return pair
	})
}

// settleSizes fills in the depth lane's defaults, and refuses what it cannot measure.
func settleSizes(t table, w *record.Workload, prompts record.Suite) {
	if prompts.Path != "" {
		t.fail("suite", "the depth lane writes its own prompts, to exact lengths", `remove suite, or write lane = "long-context"`)
		return
	}
	if w.NewTokens == nil {
		w.NewTokens = []int{defaultNewTokens}
	}
	if w.AnswerTokens == nil {
		w.AnswerTokens = []int{t.whole("max_tokens", defaultAnswerTokens, 1, maxDepth)}
	}
	w.RequestsPerLevel = cmp.Or(w.RequestsPerLevel, defaultRepetitions)
	slices.Sort(w.Depths) // each is filled from the one before
	w.MaxTokens = 1
	levels := sizedLevels(*w)
	for _, level := range levels {
		w.MaxTokens = max(w.MaxTokens, level.AnswerTokens)
	}
	switch {
	case len(levels) == 0:
		t.fail("new_tokens", "with no tokens to read and none to write, nothing is measured", "make one of the two more than 0")
	case slices.Contains(w.AnswerTokens, 1):
		t.fail("answer_tokens", "an answer of one token has no decode rate", "ask for 2 or more, or for 0 to leave the test out")
	case asks(*w, "concurrency"):
		t.fail("concurrency", "a depth is filled for one request at a time", `remove concurrency, or write lane = "concurrency"`)
	}
}

// sizedLevels pairs the nth length to read with the nth to write, at each depth.
func sizedLevels(w record.Workload) []record.Level {
	nth := func(sizes []int, n int) int {
		sizes = slices.DeleteFunc(slices.Clone(sizes), func(size int) bool { return size == 0 })
		if n < len(sizes) {
			return sizes[n]
		}
		return 0
	}
	var all []record.Level
	for _, depth := range w.Depths {
		for n := range max(len(w.NewTokens), len(w.AnswerTokens)) {
			level := record.Level{Depth: depth, NewTokens: nth(w.NewTokens, n), AnswerTokens: nth(w.AnswerTokens, n)}
			if level.Sized() {
				all = append(all, level)
			}
		}
		for _, pair := range w.Together {
			all = append(all, record.Level{Depth: depth, NewTokens: pair[0], AnswerTokens: pair[1], Together: true})
		}
	}
	return all
}

// sizedBatches has one batch for each test. Its prompts have no messages: the
// launch writes them, in its own engine's tokens.
func sizedBatches(plan record.Plan) []Batch {
	w := plan.Workload
	var batches []Batch
	for _, level := range sizedLevels(w) {
		for _, test := range level.Tests() {
			batch, name := Batch{Level: level}, strings.ReplaceAll(level.TestName(test), " @ ", ".")
			for i := range w.RequestsPerLevel {
				batch.Prompts = append(batch.Prompts, record.Prompt{ID: fmt.Sprintf("%s.%d", name, i+1), Workload: test})
			}
			batches = append(batches, batch)
		}
	}
	return batches
}
