//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/engine"
	"assay/backend/record"
	"assay/internal/home"
)

// quick is one run of llama-bench or of assay bench.
type quick struct {
	seconds float64
	rates   map[string]float64 // by the test's name
	onGPU   bool               // known of llama-bench's alone
}

// againstLlamaBench gives both tools the same flags, with -fa 1 since their defaults differ.
// The wall time is judged on a CPU, where there are no others.
func (b *bench) againstLlamaBench(ctx context.Context) error {
	dir, err := b.findModel(ctx)
	if err != nil {
		return err
	}
	server, err := engine.Find(record.EngineSpec{Kind: record.LlamaCpp}, dir)
	if err != nil {
		return err
	}
	peer, err := besideServer("llama-bench", server[0], dir)
	if err != nil {
		return err
	}
	for _, flags := range strings.Split(b.benchFlags, ";") {
		var theirs, ours []quick
		for round := range b.pairs {
			log.Printf("llama-bench %s: pair %d of %d", flags, round+1, b.pairs)
			args := append([]string{"-m", b.model, "-fa", "1", "-o", "json"}, strings.Fields(flags)...)
			// A new home each time, so that hashing the model and the engine counts.
			fresh := filepath.Join(b.work, fmt.Sprint("quick-", len(flags), "-", round))
			turns := []func() error{
				func() error { return timeQuick(&theirs, exec.CommandContext(ctx, peer, args...), llamaBenchRates) },
				func() error {
					own := append([]string{"bench", "--home", fresh, "--command", server[0]}, args...)
					return timeQuick(&ours, exec.CommandContext(ctx, b.assay, own...), assayRates)
				},
			}
			if err := errors.Join(turns[round%2](), turns[1-round%2]()); err != nil {
				return err
			}
		}
		b.judgeQuick(flags, theirs, ours)
	}
	return nil
}

// besideServer finds a program of the same build.
func besideServer(name, server string, dir home.Dir) (string, error) {
	resolved, _ := filepath.EvalSymlinks(server) // a wrapper script has none beside it
	for _, folder := range []string{filepath.Dir(resolved), filepath.Join(dir.Engines(), "llama.cpp", "bin")} {
		if path, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
			return path, nil
		}
	}
	return exec.LookPath(name)
}

func timeQuick(into *[]quick, cmd *exec.Cmd, read func([]byte) (quick, error)) error {
	began := time.Now()
	printed, err := cmd.Output()
	seconds := time.Since(began).Seconds()
	run, readErr := read(printed)
	if len(run.rates) == 0 { // a failed gate exits 1, and still has its rates
		return fmt.Errorf("%s gave no rates: %w", cmd, errors.Join(err, readErr))
	}
	run.seconds = seconds
	*into = append(*into, run)
	return nil
}

func llamaBenchRates(printed []byte) (quick, error) {
	var tests []struct {
		Prompt int     `json:"n_prompt"`
		Gen    int     `json:"n_gen"`
		Depth  int     `json:"n_depth"`
		Rate   float64 `json:"avg_ts"`
		GPU    string  `json:"gpu_info"`
		Layers int     `json:"n_gpu_layers"`
	}
	err := json.Unmarshal(printed, &tests)
	rates := map[string]float64{}
	for _, test := range tests {
		level := record.Level{Depth: test.Depth, NewTokens: test.Prompt, AnswerTokens: test.Gen, Together: test.Prompt*test.Gen > 0}
		rates[level.TestName(level.Tests()[0])] = test.Rate
	}
	first := lo.FirstOrEmpty(tests)
	return quick{rates: rates, onGPU: first.GPU != "" && first.Layers != 0}, err
}

func assayRates(printed []byte) (quick, error) {
	var results findings.Results
	err := json.Unmarshal(printed, &results)
	rates := map[string]float64{}
	for _, trial := range analysis.Trials(results.Runs...) {
		if trial.Value != nil {
			rates[trial.Name()] = *trial.Value
		}
	}
	return quick{rates: rates}, err
}

func (b *bench) judgeQuick(flags string, theirs, ours []quick) {
	const slowerPct = 10
	onGPU := theirs[0].onGPU
	tolerancePct := lo.Ternary(onGPU, 10.0, 5.0)
	figures := table{{"", "llama-bench, median", "assay bench, median", "paired change (95% interval)"}}
	add := func(name, unit string, of func(quick) float64) change {
		var base, own []float64
		for i := range theirs {
			base, own = append(base, of(theirs[i])), append(own, of(ours[i]))
		}
		against := pairedChange(base, own)
		figures = append(figures, []string{name, fmt.Sprintf("%.1f %s", median(base), unit), fmt.Sprintf("%.1f %s", median(own), unit), against.String()})
		return against
	}
	wall := add("wall time", "s", func(q quick) float64 { return q.seconds })
	if flags == "" && !onGPU {
		b.judge("assay bench's wall time, with -fa 1 alone", "at most 1.1 times llama-bench's", wall.String(), wall.mean <= slowerPct)
	}
	target := fmt.Sprintf("not shown over %g%% below llama-bench's", tolerancePct)
	for _, test := range slices.Sorted(maps.Keys(theirs[0].rates)) {
		against := add(test, "tok/s", func(q quick) float64 { return q.rates[test] })
		b.judge(strings.TrimSpace(test+" "+flags), target, against.String(), against.high >= -tolerancePct)
	}
	b.section(strings.TrimSpace("llama-bench and assay bench on "+filepath.Base(b.model)+" "+flags), figures)
}
