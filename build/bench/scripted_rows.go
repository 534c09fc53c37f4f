//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"net/http/httptest"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/testkit/scripted"
)

func (b *bench) cost(ctx context.Context) error {
	clients := b.withPeers(assay, curl)
	one, err := b.playAll(ctx, clients, job{streams: 1, rounds: 4, tokens: 512})
	if err != nil {
		return err
	}
	many, err := b.playAll(ctx, clients, job{streams: 16, rounds: 3, tokens: 384})
	if err != nil {
		return err
	}
	figures := table{{"client", "CPU a token, 1 stream", "16 streams", "CPU of the whole 1-stream run", "its peak memory", "of which private"}}
	for i, t := range one {
		figures = append(figures, []string{
			t.client.name, microseconds(t.perToken), microseconds(many[i].perToken), fmt.Sprintf("%.2f s", t.cpu.Seconds()), mebibytes(t.memory), mebibytes(t.private),
		})
	}
	b.section("Cost, at 200 tok/s a stream", figures)

	perToken := func(t trial) float64 { return float64(t.perToken) }
	b.judgeShare("CPU a token, 1 stream", 0.6, one, perToken)
	b.judgeShare("CPU a token, 16 streams", 1, many, perToken)
	b.judgeShare("CPU of a whole run", 1.0/3, one, func(t trial) float64 { return float64(t.cpu) })
	b.judgeShare("peak memory of a whole run", 1.0/3, one, func(t trial) float64 { return float64(t.memory) })
	return nil
}

// judgeShare compares Assay's trial, the first, with the lightest peer's.
func (b *bench) judgeShare(what string, most float64, trials []trial, of func(trial) float64) {
	if lightest, ok := lightestPeer(trials, of); ok {
		share := of(trials[0]) / lightest
		b.judge(what, fmt.Sprintf("at most %.2g of the lightest peer's", most), fmt.Sprintf("%.2f", share), share <= most)
	}
}

func microseconds(d time.Duration) string { return fmt.Sprintf("%.1f µs", d.Seconds()*1e6) }

// shapes are the ways in which one stream is sent. A client meets them in turn,
// all in one run, since guidellm takes long to start.
var shapes = []struct {
	name   string
	script scripted.Script
}{
	{"one token a chunk", scripted.Script{}},
	{"bursts of 8 chunks", scripted.Script{Burst: 8}},
	{"4 tokens a chunk", scripted.Script{PerChunk: 4}},
	{"100 tokens of reasoning first", scripted.Script{Reasoning: 100}},
}

// scenarios returns a client's trial for each shape, then for 64 streams.
func (b *bench) scenarios(ctx context.Context, c client) ([]trial, error) {
	var scripts []scripted.Script
	for _, shape := range shapes {
		scripts = append(scripts, shape.script)
	}
	mixed, err := b.play(ctx, c, job{streams: 1, rounds: 2 * len(shapes), tokens: 256}, scripts...)
	if err != nil {
		return nil, err
	}
	if len(mixed.rates) != len(mixed.truths) {
		return nil, fmt.Errorf("%s gave %d rates for %d requests", c.name, len(mixed.rates), len(mixed.truths))
	}
	trials := make([]trial, len(shapes))
	for i, truth := range mixed.truths {
		t := &trials[truth.script]
		t.client, t.truths = c, append(t.truths, truth)
		t.rates, t.ttftsMs = append(t.rates, mixed.rates[i]), append(t.ttftsMs, mixed.ttftsMs[i])
	}
	many, err := b.play(ctx, c, job{streams: 64, rounds: 2, tokens: 256}, scripted.Script{})
	return append(trials, many), err
}

func (b *bench) accuracy(ctx context.Context) error {
	figures := table{{"stream"}}
	for _, shape := range shapes {
		figures = append(figures, []string{shape.name})
	}
	figures = append(figures, []string{"64 streams"})
	byScenario := make([][]trial, len(shapes)+1)
	for _, c := range b.withPeers(assay) {
		trials, err := b.scenarios(ctx, c)
		if err != nil {
			return err
		}
		figures[0] = append(figures[0], c.name)
		for i, t := range trials {
			byScenario[i] = append(byScenario[i], t)
			figures[i+1] = append(figures[i+1], fmt.Sprintf("%+.3f%%, %+.2f ms", t.rateErrorPct(), t.ttftErrorMs()))
		}
	}

	var worstRate, worstTTFT, behind float64
	size := func(t trial) float64 { return math.Abs(t.rateErrorPct()) }
	for i, trials := range byScenario {
		worstRate = max(worstRate, size(trials[0]))
		// The server's clock starts in its handler, which 64 requests at once reach late.
		if i < len(shapes) {
			worstTTFT = max(worstTTFT, math.Abs(trials[0].ttftErrorMs()))
		}
		if best, ok := lightestPeer(trials, size); ok {
			behind = max(behind, size(trials[0])-best)
		}
	}
	b.section("Error of the mean decode rate and TTFT", figures)
	b.judge("error of the decode rate", "under 0.5%", fmt.Sprintf("%.3f%% at worst", worstRate), worstRate < 0.5)
	b.judge("error of TTFT, 1 stream", "under 2 ms", fmt.Sprintf("%.2f ms at worst", worstTTFT), worstTTFT < 2)
	if b.peers != "" {
		// 0.01% of these answers is 0.13 ms, which one late wake-up explains.
		b.judge("error of the decode rate", "never worse than a peer's, to 0.01 points", fmt.Sprintf("%.3f points behind at worst", behind), behind <= 0.01)
	}
	return nil
}

func (b *bench) manyStreams(ctx context.Context) error {
	j := job{streams: 256, rounds: 1, tokens: 2000}
	t, err := b.play(ctx, assay, j, scripted.Script{})
	if err != nil {
		return err
	}
	levels := analysis.Summarize(t.run).Levels
	if len(levels) != 1 || levels[0].AggregateTokS == nil {
		return errors.New("the run has no aggregate rate")
	}
	stored, sent := 0, 0
	for _, request := range t.run.Requests {
		if request.Phase == record.Timed {
			stored += len(request.Chunks)
		}
	}
	var span time.Duration
	for _, truth := range t.truths {
		span = max(span, truth.Arrived.Sub(t.truths[0].Arrived)+lo.Max(truth.Tokens))
		sent += len(truth.Tokens)
	}
	rate, measured := float64(sent)/span.Seconds(), *levels[0].AggregateTokS
	off := 100 * (measured/rate - 1)
	b.judge("256 streams of 200 tok/s", "no event lost", fmt.Sprintf("%d of %d stored", stored, sent), stored == sent)
	b.judge("256 streams of 200 tok/s", "aggregate rate within 2%",
		fmt.Sprintf("%.0f of %.0f tok/s, %+.2f%%; %s", measured, rate, off, mebibytes(t.memory)), math.Abs(off) <= 2)
	return nil
}

// soak packs the requests of hours into seconds: about 2,000, then 20,000.
func (b *bench) soak(ctx context.Context) error {
	var runs []result
	for _, seconds := range []int{3, 30} {
		log.Printf("Assay: a soak of %d s", seconds)
		server := httptest.NewServer(scripted.New(scripted.Script{TTFT: 6 * time.Millisecond, Interval: time.Millisecond / 2, Burst: 8}))
		measured, err := b.do(ctx, assay, job{url: server.URL, streams: 16, rounds: 1, tokens: 32, soakSeconds: seconds})
		server.Close()
		if err != nil {
			return err
		}
		runs = append(runs, measured)
	}
	short, long := runs[0], runs[1]
	b.judge("a soak ten times as long", "under twice the memory",
		fmt.Sprintf("%s for %d requests, %s for %d", mebibytes(short.memory), len(short.run.Requests), mebibytes(long.memory), len(long.run.Requests)),
		long.memory < 2*short.memory)
	return nil
}
