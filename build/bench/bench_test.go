//go:build linux

package main

import (
	"math"
	"slices"
	"testing"
	"time"

	"assay/internal/testkit/scripted"
)

func TestTheTrueRateLeavesOutTheFirstWrite(t *testing.T) {
	const ms = time.Millisecond
	played := truth{Truth: scripted.Truth{Tokens: []time.Duration{50 * ms, 50 * ms, 70 * ms, 70 * ms, 90 * ms, 90 * ms}}}
	measured := trial{result: result{rates: []float64{101}, ttftsMs: []float64{51}}, truths: []truth{played}}
	if rate, ttft := measured.rateErrorPct(), measured.ttftErrorMs(); math.Abs(rate-1) > 1e-9 || math.Abs(ttft-1) > 1e-9 {
		t.Errorf("errors of %g%% and %g ms, want 1 and 1", rate, ttft)
	}
}

func TestOwnRatesSkipThePromptAndTheWarmUp(t *testing.T) {
	const logged = `prompt eval time =      16.32 ms /    11 tokens (    0.71 ms per token)
       eval time =      27.09 ms /     4 tokens (    6.77 ms per token)
       eval time =     500.00 ms /    11 tokens (   45.45 ms per token)`
	if rates := ownRates(logged, 11); !slices.Equal(rates, []float64{20}) {
		t.Errorf("rates = %v, want [20]", rates)
	}
}
