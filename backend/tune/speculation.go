package tune

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/backend/tune/internal/explore"
)

const (
	speculationFlag = "--spec-type"
	draftLengthFlag = "--spec-draft-n-max"
)

// speculation tries each kind with short drafts and with long ones.
func (s Setup) speculation() Setting {
	setting := Setting{Name: "speculation", Spread: 0.15, Values: []Value{
		{},
		value(0, "%s ngram-mod", speculationFlag),
		value(0, "%s ngram-mod --spec-ngram-mod-n-min 4 --spec-ngram-mod-n-max 16", speculationFlag),
		value(0, "%s ngram-simple", speculationFlag),
	}}
	draft := func(kind, draftModel string) {
		for _, length := range []int{2, 4, 8} {
			drafting := value(1, "%s %s %s %d", speculationFlag, kind, draftLengthFlag, length)
			drafting.DraftModel = draftModel
			setting.Values = append(setting.Values, drafting)
		}
	}
	if s.DraftModel != "" {
		draft(adapter.DraftMethod(s.Draft.Architecture, s.DraftModel), s.DraftModel)
	} else if s.Anatomy.Drafts {
		draft("draft-mtp", "")
	}
	return setting
}

// draftConfidence is the probability below which a draft ends early. A lookup has none.
func (s Setup) draftConfidence() Setting {
	setting := Setting{Name: "least draft probability", Spread: 0.05, Values: []Value{{}}, Needs: draftLengthFlag}
	for _, least := range []string{"0", "0.5", "0.75"} {
		setting.Values = append(setting.Values, value(0, "--spec-draft-p-min %s", least))
	}
	return setting
}

// forbidSpeculation is for a model whose answers repeat themselves.
func (m *modelSearch) forbidSpeculation() {
	m.limit("untried", "Speculation was not tried: answers that repeat themselves would flatter it.")
	m.Space.each(func(i, j int, value Value) {
		if slices.Contains(value.Args, speculationFlag) {
			m.learned.Forbid(map[int]int{i: j})
		}
	})
}

// withoutIdleDrafts is the point that a launch really measured. Speculation that drafted nothing is plain decoding,
// so any gain of it would be noise.
func (m *modelSearch) withoutIdleDrafts(at explore.Point, run analysis.Summary) explore.Point {
	if !analysis.HasLimit(run.Limits, analysis.LimitNoDrafts) {
		return at
	}
	m.Space.each(func(i, j int, value Value) {
		if at[i] != j || !slices.Contains(value.Args, speculationFlag) {
			return
		}
		if !m.learned.Ran(i, j) {
			m.learned.Forbid(map[int]int{i: j})
			m.limit(analysis.LimitNoDrafts, "%s was passed over: it drafted nothing on this work.", value)
		}
		at = at.With(i, m.learned.Default()[i])
	})
	return at
}

// findWhereGainEnds sets a confirmed winner that speculates beside the defaults, at depth and under load.
// It takes only the launches and the time that are left.
func (m *modelSearch) findWhereGainEnds(ctx context.Context, winner record.Arm) error {
	if !slices.Contains(winner.Engine.Args, speculationFlag) {
		return nil
	}
	deep := m.Space.Work.Deep.on(m.once(m.control(), winner), 0)
	deepest := m.proofTokens - fillMargin - deep.Workload.MaxTokens
	deep.Workload.Depths = lo.Filter([]int{deepest / 16, deepest / 4, deepest}, func(depth, _ int) bool {
		return depth >= leastSlotContext/2
	})

	busy := m.Space.Work.Busy.on(m.once(m.control(), winner), 0)
	chats := min(lo.Max(busy.Workload.Concurrency), m.Space.ContextTokens/leastSlotContext)
	busy.Workload.Concurrency = lo.Filter(busy.Workload.Concurrency, func(n, _ int) bool { return n <= chats })
	if slices.Contains(winner.Engine.Args, "ngram-mod") { // it would remember one level's answers in the next
		busy.Workload.Concurrency = lo.Subset(busy.Workload.Concurrency, -1, 1)
		deep.Workload.Depths = lo.Subset(deep.Workload.Depths, -1, 1)
	}
	for i, arm := range busy.Arms {
		busy.Arms[i] = withArgs(arm, "--parallel", strconv.Itoa(chats))
	}

	sentence := m.report.Sentence
	defer func() { m.report.Sentence = sentence }()
	for _, probe := range []struct {
		name    string
		plan    record.Plan
		levels  int
		seconds float64
	}{
		{"by number of chats", busy, len(busy.Workload.Concurrency), 4 * m.costs.search},
		{"by depth", deep, len(deep.Workload.Depths), 3 * m.proofSeconds},
	} {
		const checkOfText = 1
		possible := probe.levels > 0 && probe.plan.Workload.Lane != "" // a tuning of 0.2.0 has no such work
		if !possible || m.left() < probe.seconds || m.launches()+checkOfText+2 > mostLaunches {
			m.limit("untried", "Too little time or context was left to measure speculation's gain %s.", probe.name)
			continue
		}
		ended, err := m.measure(ctx, Stage{Kind: Extent, Name: "gain " + probe.name}, probe.plan, duration(m.left()))
		if err != nil {
			return err
		}
		if failure := cmp.Or(ended.failure(m.control().Name), ended.failure(winner.Name)); failure != "" {
			m.limit("untried", "Speculation's gain %s is unknown, since %s", probe.name, firstLine(failure))
			continue
		}
		for _, c := range ended.outcome.Comparisons {
			writing := c.Metric != analysis.Prefill && c.Metric != analysis.TTFT
			if writing && c.Role == findings.Decides && c.ChangePct != nil {
				m.report.Extent = append(m.report.Extent, c)
			}
		}
	}
	return nil
}
