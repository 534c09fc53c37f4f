package recipe

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"assay/backend/recipe/suite"
	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/suggest"
	"assay/internal/tomldoc"
)

const (
	defaultMaxTokens     = 512
	defaultStallTimeoutS = 120
	defaultTelemetryHz   = 10

	maxConcurrency = 1024
	maxDepth       = 4 << 20
	minDepth       = 64
	maxLevels      = 64
	maxTargetMs    = 1e9
)

// Lanes lists the lanes.
func Lanes() []string {
	return []string{string(record.ShortDecode), string(record.LongContext), string(record.Concurrency), string(record.Soak)}
}

func (r *reader) workload(t table) (record.Workload, record.Suite) {
	w := record.Workload{
		MaxTokens: t.whole("max_tokens", defaultMaxTokens, 1, maxDepth),
		Sampling:  readSampling(t),
		IgnoreEOS: t.flag("ignore_eos", false),

		Concurrency:      readLevels(t, "concurrency", func(n *tomldoc.Node) int { return t.wholeAt(n, "concurrency", 1, maxConcurrency) }),
		ArrivalRates:     readLevels(t, "arrival_rates", func(n *tomldoc.Node) float64 { return t.numberAt(n, "an arrival rate", 0.001, 10_000) }),
		Depths:           readLevels(t, "depths", func(n *tomldoc.Node) int { return t.wholeAt(n, "a depth", minDepth, maxDepth) }),
		RequestsPerLevel: t.whole("requests_per_level", 0, 1, maxRequests),
		DurationS:        t.seconds("duration_s", 0),

		TTFTTargetMs:       t.number("ttft_target_ms", 0, 0, maxTargetMs),
		TPOTTargetMs:       t.number("tpot_target_ms", 0, 0, maxTargetMs),
		StallTimeoutS:      t.seconds("stall_timeout_s", defaultStallTimeoutS),
		FirstTokenTimeoutS: t.seconds("first_token_timeout_s", 0),
		TelemetryHz:        t.number("telemetry_hz", defaultTelemetryHz, 0, 100),
	}
	w.Lane = cmp.Or(record.Lane(t.choice(t.get("lane"), "lane", Lanes())), impliedLane(t, w))
	prompts := r.suite(t, w.Lane)
	checkLane(t, w, prompts)

	switch {
	case w.Concurrency != nil:
	case w.Lane == record.Concurrency && w.ArrivalRates == nil:
		w.Concurrency = []int{1, 2, 4, 8}
	default:
		w.Concurrency = []int{1}
	}
	if isLadder(prompts) && w.Depths == nil {
		w.Depths = []int{512, 2048, 8192, 32768}
	}
	return w, prompts
}

func isLadder(s record.Suite) bool { return s.Name == suite.Ladder && s.Path == "" }

func impliedLane(t table, w record.Workload) record.Lane {
	switch {
	case w.Depths != nil || suggest.Fold(t.get("suite").String()) == suite.Ladder:
		return record.LongContext
	case w.DurationS > 0:
		return record.Soak
	case w.ArrivalRates != nil || slices.ContainsFunc(w.Concurrency, func(n int) bool { return n > 1 }):
		return record.Concurrency
	}
	return record.ShortDecode
}

// checkLane refuses the keys that the lane would ignore.
func checkLane(t table, w record.Workload, prompts record.Suite) {
	needs := func(key string, given bool, lanes ...record.Lane) {
		if given && !slices.Contains(lanes, w.Lane) {
			t.fail(key, fmt.Sprintf("this value of %s has no meaning in the %s lane", key, w.Lane), fmt.Sprintf("write lane = %q, or remove %s", lanes[0], key))
		}
	}
	needs("depths", w.Depths != nil, record.LongContext)
	needs("suite", isLadder(prompts), record.LongContext)
	needs("duration_s", w.DurationS > 0, record.Soak)
	needs("arrival_rates", w.ArrivalRates != nil, record.Concurrency, record.Soak)

	const useLadder = `remove suite, or write suite = "ladder"`
	switch {
	case w.ArrivalRates != nil && slices.ContainsFunc(w.Concurrency, func(n int) bool { return n > 1 }):
		t.fail("arrival_rates", "with arrival rates, the number of simultaneous chats follows from the engine's speed", "remove either concurrency or arrival_rates")
	case w.Lane == record.Soak && max(len(w.Concurrency), len(w.ArrivalRates)) > 1:
		t.fail("lane", "a soak holds one load, so that drift can be seen", "give one concurrency or one arrival rate")
	case w.Lane != record.LongContext || isLadder(prompts) || prompts.Prompts == nil:
	case prompts.Path == "":
		t.fail("suite", fmt.Sprintf("the prompts of %s are too short for the long-context lane", prompts.Name), useLadder)
	case w.Depths != nil:
		t.fail("depths", "only the ladder's text can be written to a depth", useLadder+"; or remove depths to send your prompts as they are")
	}
}

func readLevels[T comparable](t table, key string, read func(*tomldoc.Node) T) []T {
	items := t.get(key).Items()
	if t.has(key) && (len(items) == 0 || len(items) > maxLevels) {
		t.fail(key, fmt.Sprintf("%s has %d values", key, len(items)), fmt.Sprintf("give from 1 to %d", maxLevels))
		return nil
	}
	var values []T
	for _, item := range items {
		earlier := len(t.problems)
		value := read(item)
		if len(t.problems) == earlier && slices.Contains(values, value) {
			t.failAt(item, fmt.Sprintf("%s has %v twice", key, value), "list each once, and repeat a measurement with waves")
		}
		values = append(values, value)
	}
	return values
}

func readSampling(t table) record.Sampling {
	sampling := record.Sampling{Temperature: t.number("temperature", 0, 0, 10)}
	if t.has("top_p") {
		sampling.TopP = new(t.number("top_p", 0, 0, 1))
	}
	if t.has("top_k") {
		sampling.TopK = new(t.whole("top_k", 0, -1, math.MaxInt32))
	}
	if t.has("seed") {
		sampling.Seed = new(t.whole("seed", 0, -1, math.MaxInt32))
	}
	return sampling
}

func (r *reader) suite(t table, lane record.Lane) record.Suite {
	name := suite.Everyday
	if lane == record.LongContext {
		name = suite.Ladder
	}
	name = cmp.Or(t.text("suite"), name)
	if builtIn, ok := suite.BuiltIn(name); ok {
		return builtIn
	}
	prompts, err := suite.Load(r.path(name))
	for _, problem := range fault.Inputs(err) {
		if !problem.NotFound || problem.File != r.path(name) {
			problem.Key = t.get("suite").Path()
			r.report(problem)
			continue
		}
		fix := "name a built-in suite (everyday, ladder), or a file or folder from the recipe's folder"
		if meant := suggest.Closest(name, []string{suite.Everyday, suite.Ladder}); meant != "" {
			fix = fmt.Sprintf("did you mean %q?", meant)
		}
		t.fail("suite", fmt.Sprintf("there is no suite %q: nothing is at %s", name, r.path(name)), fix)
	}
	return prompts
}

// GuardMetrics lists the metrics that a guard may watch.
func GuardMetrics() []string {
	return []string{"decode_tok_s", "decode_full_tok_s", "wall_tok_s", "prefill_tok_s", "ttft_ms", "aggregate_tok_s", "joules_per_token"}
}

func (r *reader) guards(top table) []record.Guard {
	const maxGuards = 16
	var guards []record.Guard
	for _, t := range top.tables("guards", guardKeys) {
		if len(guards) == maxGuards {
			r.failAt(t.node, fmt.Sprintf("there are more than the limit of %d guards", maxGuards), "remove some")
			break
		}
		guard := record.Guard{
			Metric:     t.choice(t.get("metric"), "metric", GuardMetrics()),
			MaxLossPct: t.number("max_loss_pct", 1, 0, 100),
		}
		guard.Workload, guard.Suite = r.workload(t)
		guard.Name = cmp.Or(t.text("name"), string(guard.Workload.Lane))
		if slices.ContainsFunc(guards, func(g record.Guard) bool { return g.Name == guard.Name }) {
			t.fail("name", fmt.Sprintf("two guards are named %q", guard.Name), "give each its own name")
		}
		guards = append(guards, guard)
	}
	return guards
}
