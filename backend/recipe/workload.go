package recipe

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"assay/backend/analysis"
	"assay/backend/recipe/suite"
	"assay/backend/record"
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
	var names []string
	for _, lane := range analysis.Lanes {
		names = append(names, string(lane.Name))
	}
	return names
}

func (r *reader) workload(t table) (record.Workload, record.Suite) {
	w := record.Workload{
		MaxTokens: t.whole("max_tokens", defaultMaxTokens, 1, maxDepth),
		Sampling:  readSampling(t),
		IgnoreEOS: t.flag("ignore_eos", false),

		Concurrency:      readLevels(t, "concurrency", func(n *tomldoc.Node) int { return t.wholeAt(n, "concurrency", 1, maxConcurrency) }),
		ArrivalRates:     readLevels(t, "arrival_rates", func(n *tomldoc.Node) float64 { return t.numberAt(n, "an arrival rate", 0.001, 10_000) }),
		Depths:           readDepths(t),
		RequestsPerLevel: t.whole("requests_per_level", 0, 1, maxRequests),
		DurationS:        t.seconds("duration_s", 0),
		Context:          t.whole("context", 0, minContext, maxDepth),
		TakeTurns:        t.whole("take_turns", 0, 1, maxConcurrency),

		TTFTTargetMs:       t.number("ttft_target_ms", 0, 0, maxTargetMs),
		TPOTTargetMs:       t.number("tpot_target_ms", 0, 0, maxTargetMs),
		StallTimeoutS:      t.seconds("stall_timeout_s", defaultStallTimeoutS),
		FirstTokenTimeoutS: t.seconds("first_token_timeout_s", 0),
		TelemetryHz:        t.number("telemetry_hz", defaultTelemetryHz, 0, 100),
	}
	readSizes(t, &w)
	w.Lane = cmp.Or(record.Lane(t.choice(t.get("lane"), "lane", Lanes())), impliedLane(t, w))
	lane := analysis.LaneOf(w.Lane)
	prompts := holdOut(t, r.suite(t, lane))
	if prompts.Recorded && !t.has("lane") && w.Lane == analysis.Lanes[0].Name {
		w.Lane = LaneFor(prompts, w.Lane)
		lane = analysis.LaneOf(w.Lane)
	}
	checkLane(t, lane, w, prompts)

	switch {
	case w.Concurrency != nil:
	case lane.Concurrency != nil && w.ArrivalRates == nil:
		w.Concurrency = slices.Clone(lane.Concurrency)
	default:
		w.Concurrency = []int{1}
	}
	if isOwnSuite(lane, prompts) && w.Depths == nil {
		w.Depths = slices.Clone(lane.Depths)
	}
	rules := rulesOf(w.Lane)
	if len(w.Depths) > 0 && slices.Min(w.Depths) < rules.leastDepth {
		t.fail("depths", fmt.Sprintf("a depth is %d, which is out of range in the %s lane", slices.Min(w.Depths), w.Lane),
			fmt.Sprintf("give a number from %d to %d", rules.leastDepth, maxDepth))
	}
	rules.settle(t, &w, prompts)
	r.checkToolChoice(t, prompts)
	return w, prompts
}

// isOwnSuite says that the prompts are the built-in ones that the lane brings.
func isOwnSuite(lane analysis.LaneSpec, s record.Suite) bool {
	return lane.Suite != "" && s.Name == lane.Suite && s.Path == ""
}

// LaneKeys are the keys of [workload] that only some lanes take, the most telling first.
var LaneKeys = []string{"new_tokens", "answer_tokens", "together", "depths", "duration_s", "context", "take_turns", "arrival_rates", "concurrency"}

// asks says whether a recipe has a value of one of LaneKeys that asks for something.
func asks(w record.Workload, key string) bool {
	return map[string]bool{
		"depths": w.Depths != nil, "duration_s": w.DurationS > 0, "arrival_rates": w.ArrivalRates != nil,
		"new_tokens": w.NewTokens != nil, "answer_tokens": w.AnswerTokens != nil, "together": w.Together != nil,
		"context": w.Context > 0, "take_turns": w.TakeTurns > 1,
		"concurrency": slices.ContainsFunc(w.Concurrency, func(n int) bool { return n > 1 }),
	}[key]
}

// firstLane returns the first lane that fits, or none.
func firstLane(fits func(analysis.LaneSpec) bool) record.Lane {
	if i := slices.IndexFunc(analysis.Lanes, fits); i >= 0 {
		return analysis.Lanes[i].Name
	}
	return ""
}

func laneOfSuite(name string) record.Lane {
	if builtIn, ok := suite.BuiltIn(name); ok && suite.Scripted(builtIn.Prompts[0]) {
		name = suite.Conversations
	}
	return firstLane(func(l analysis.LaneSpec) bool { return l.Suite != "" && suggest.Fold(l.Suite) == suggest.Fold(name) })
}

func laneOfKey(key string) record.Lane {
	return firstLane(func(l analysis.LaneSpec) bool { return l.Takes(key) })
}

// impliedLane is that of a recipe that names none.
func impliedLane(t table, w record.Workload) record.Lane {
	lane := laneOfSuite(t.get("suite").String())
	for _, key := range LaneKeys {
		if asks(w, key) {
			lane = cmp.Or(lane, laneOfKey(key))
		}
	}
	return cmp.Or(lane, analysis.Lanes[0].Name)
}

// checkLane refuses the keys that the lane would ignore.
func checkLane(t table, lane analysis.LaneSpec, w record.Workload, prompts record.Suite) {
	refuse := func(key string, home record.Lane) {
		t.fail(key, fmt.Sprintf("this value of %s has no meaning in the %s lane", key, lane.Name), fmt.Sprintf("write lane = %q, or remove %s", home, key))
	}
	for _, key := range LaneKeys {
		// Every lane can send several requests at once.
		if key != "concurrency" && asks(w, key) && !lane.Takes(key) {
			refuse(key, laneOfKey(key))
		}
	}
	if home := laneOfSuite(prompts.Name); prompts.Path == "" && home != "" && analysis.LaneOf(home).Suite != lane.Suite {
		refuse("suite", home)
	}

	useLadder := fmt.Sprintf("remove suite, or write suite = %q", lane.Suite)
	switch {
	case w.ArrivalRates != nil && slices.ContainsFunc(w.Concurrency, func(n int) bool { return n > 1 }):
		t.fail("arrival_rates", "with arrival rates, the number of simultaneous chats follows from the engine's speed", "remove either concurrency or arrival_rates")
	case lane.Axis == analysis.ByTime && max(len(w.Concurrency), len(w.ArrivalRates)) > 1:
		t.fail("lane", "a soak holds one load, so that drift can be seen", "give one concurrency or one arrival rate")
	case lane.Axis != analysis.ByDepth || isOwnSuite(lane, prompts) || prompts.Prompts == nil:
	case prompts.Path == "":
		t.fail("suite", fmt.Sprintf("the prompts of %s are too short for the %s lane", prompts.Name, lane.Name), useLadder)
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

func readDepths(t table) []int {
	return readLevels(t, "depths", func(n *tomldoc.Node) int { return t.wholeAt(n, "a depth", 0, maxDepth) })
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

// GuardMetrics lists the metrics that a guard may watch.
func GuardMetrics() []string {
	var names []string
	for _, metric := range analysis.MetricSpecs {
		names = append(names, string(metric.Name))
	}
	return names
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
		if len(r.problems) == 0 {
			checkRequests(t, record.Plan{Workload: guard.Workload, Suite: guard.Suite})
		}
		guard.Name = cmp.Or(t.text("name"), string(guard.Workload.Lane))
		if slices.ContainsFunc(guards, func(g record.Guard) bool { return g.Name == guard.Name }) {
			t.fail("name", fmt.Sprintf("two guards are named %q", guard.Name), "give each its own name")
		}
		guards = append(guards, guard)
	}
	return guards
}
