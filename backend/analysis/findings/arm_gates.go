package findings

import (
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/internal/phrase"
)

// gateOrder lists the results from the one that says least against an arm to the one that says most.
// A pass outranks a waiver, since a quick experiment asks its canaries once for all its launches.
var gateOrder = []analysis.GateResult{"", analysis.GatePending, analysis.GateWaived, analysis.GatePassed, analysis.GateUnchecked, analysis.GateFailed}

// gates gives the worst result of each gate over the side's launches. A failure counts even if it was repeated since.
func (s side) gates() []analysis.Gate {
	all := lo.FlatMap(s.shown(), func(run analysis.Summary, _ int) []analysis.Gate { return run.Gates })
	all = append(all, s.textGate...)
	if run, found := lo.Find(s.runs, hadFailures); found {
		failed := analysis.NewGate(analysis.GateComplete, analysis.GateFailed, "Run %s failed%s.", run.ID, phrase.Aside(lo.FromPtr(run.Error)))
		all = append([]analysis.Gate{failed}, all...)
	}
	return lo.Map(lo.PartitionBy(all, func(g analysis.Gate) string { return g.Name }), func(same []analysis.Gate, _ int) analysis.Gate {
		return lo.MaxBy(same, func(a, b analysis.Gate) bool {
			return slices.Index(gateOrder, a.Result) > slices.Index(gateOrder, b.Result)
		})
	})
}

func (s side) gatesThat(result analysis.GateResult) []analysis.Gate {
	return lo.Filter(s.gates(), func(g analysis.Gate, _ int) bool { return g.Result == result })
}

// sound says that the side failed no gate, so that its figures may be quoted and judged.
func (s side) sound() bool { return len(s.gatesThat(analysis.GateFailed)) == 0 }
