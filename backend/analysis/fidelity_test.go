package analysis

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"assay/backend/analysis/internal/stats"
	"assay/backend/record"
)

// listed is the top of a distribution, as an engine gives it.
func listed(probabilities []float64, top int) (p record.Prediction) {
	order := make([]int, len(probabilities))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(probabilities[b], probabilities[a]) })
	for _, token := range order[:top] {
		p.Tokens, p.LogProbs = append(p.Tokens, uint32(token)), append(p.LogProbs, float32(math.Log(probabilities[token])))
	}
	return p
}

func scoredRun(arm string, texts ...record.ScoredText) record.Run {
	return record.Run{
		ID: arm, Experiment: "e", Arm: arm, Wave: 1, State: record.Finished,
		Scoring: &record.Scoring{Reference: "a", Texts: texts},
	}
}

func TestDivergenceIsATightLowerBound(t *testing.T) {
	const vocabulary = 2000
	random := rand.New(rand.NewPCG(1, 1))
	for _, noise := range []float64{0.03, 0.3, 1} {
		for top, least := range map[int]float64{vocabulary: 0.98, 20: 0.3} {
			var exact float64
			var packed []byte
			for range 20 {
				p, q := make([]float64, vocabulary), make([]float64, vocabulary)
				for i := range p {
					p[i] = math.Pow(float64(i+1), -1.5)
					q[i] = p[i] * math.Exp(noise*random.NormFloat64())
				}
				sumP, sumQ := stats.Mean(p)*vocabulary, stats.Mean(q)*vocabulary
				for i := range p {
					p[i], q[i] = p[i]/sumP, q[i]/sumQ
					exact += p[i] * math.Log(p[i]/q[i]) / 20
				}
				packed, _ = AppendPosition(packed, listed(p, top), listed(q, top))
			}
			got := *fidelityOf(scoredRun("b", record.ScoredText{Positions: packed}))[0].KLDMean
			if got > exact*1.0001 || got < least*exact {
				t.Errorf("with noise %g and %d tokens the divergence is %g of %g", noise, top, got, exact)
			}
		}
	}
}

func TestFidelityKeepsHeldOutTextApart(t *testing.T) {
	text := func(workload string, heldOut bool, q ...float64) record.ScoredText {
		one, _ := AppendPosition(nil, listed([]float64{0.6, 0.4}, 2), listed(q, 2))
		return record.ScoredText{Workload: workload, HeldOut: heldOut, Positions: slices.Repeat(one, 16)}
	}
	rows := fidelityOf(scoredRun("b", text("same", false, 0.6, 0.4), text("far", true, 0.1, 0.9), text("swapped", false, 0.4, 0.6)))
	swapped, far := 0.2*math.Log(1.5), 0.6*math.Log(6)+0.4*math.Log(4.0/9)
	want := []struct {
		scope    Scope
		tokens   int
		kld, top float64
	}{{Development, 32, swapped / 2, 50}, {Development, 16, 0, 100}, {Development, 16, swapped, 0}, {HeldOut, 16, far, 0}, {HeldOut, 16, far, 0}}
	if len(rows) != len(want) {
		t.Fatalf("%d rows", len(rows))
	}
	for i, row := range rows {
		if w := want[i]; row.Scope != w.scope || row.Tokens != w.tokens || math.Abs(*row.KLDMean-w.kld) > 1e-3 || *row.SameTopPct != w.top {
			t.Errorf("row %d is %s, %d tokens, %g, %g%%", i, row.Scope, row.Tokens, *row.KLDMean, *row.SameTopPct)
		}
		if row.Limits[0].Code != limitLowerBound {
			t.Errorf("row %d has the limits %v", i, row.Limits)
		}
	}
	if p99 := *rows[0].KLDP99; math.Abs(p99-swapped) > 1e-3 {
		t.Errorf("the 99th percentile is %g", p99)
	}
}

func TestTheMeansIntervalAllowsForAlikeNeighbours(t *testing.T) {
	const trials = 200
	random, covered := rand.New(rand.NewPCG(2, 2)), 0
	for range trials {
		positions, drift := make([]position, 1024), random.NormFloat64()
		for i := range positions {
			drift = 0.8*drift + 0.6*random.NormFloat64()
			positions[i].kld = math.Exp(drift - 0.5) // whose mean is 1
		}
		if row := (Fidelity{}).over(nil, positions); *row.KLDMeanLow <= 1 && 1 <= *row.KLDMeanHigh {
			covered++
		}
	}
	if covered < trials*88/100 || covered == trials {
		t.Errorf("%d of %d intervals hold the mean", covered, trials)
	}
}

func TestDamagedPositionsGiveNoFigure(t *testing.T) {
	nan := []byte{0, 0, 0xc0, 0x7f}
	for _, packed := range [][]byte{{0}, {2, 1, 2, 3}, make([]byte, 9), slices.Concat([]byte{1}, nan, nan), nil} {
		rows := fidelityOf(scoredRun("b", record.ScoredText{Positions: packed}))
		if len(rows) != 1 || rows[0].KLDMean != nil || rows[0].Limits[0].Code != LimitNoFidelity {
			t.Errorf("%v gives %+v", packed, rows)
		}
	}
}

func TestMaxKLDIsAGate(t *testing.T) {
	text := func(n int, q ...float64) record.ScoredText {
		one, _ := AppendPosition(nil, listed([]float64{0.6, 0.4}, 2), listed(q, 2))
		return record.ScoredText{Positions: slices.Repeat(one, n)}
	}
	near, far := text(64, 0.59, 0.41), text(64, 0.4, 0.6) // 0.0002 and 0.08
	farHeldOut := far
	farHeldOut.HeldOut = true
	for name, c := range map[string]struct {
		limit float64
		texts []record.ScoredText
		want  GateResult
	}{
		"no limit":            {0, []record.ScoredText{far}, ""},
		"within":              {0.02, []record.ScoredText{near}, GatePassed},
		"above":               {0.02, []record.ScoredText{far}, GateFailed},
		"above when held out": {0.02, []record.ScoredText{near, farHeldOut}, GateFailed},
		"too close to call":   {0.02, []record.ScoredText{near, text(16, 0.4, 0.6)}, GateUnchecked},
		"no figure":           {0.02, nil, GateUnchecked},
	} {
		run := scoredRun("b", c.texts...)
		run.Scoring.MaxKLD = c.limit
		if got := Summarize(run).Gate(FidelityGate); got.Result != c.want {
			t.Errorf("%s: the gate is %+v", name, got)
		}
	}
}
