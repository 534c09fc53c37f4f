//go:build linux

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/engine"
	"assay/backend/recipe/suite"
	"assay/backend/record"
	"assay/internal/tomldoc"
)

// Both tools score the second half of each of so many windows of 512 tokens.
const fidelityWindows = 3

var perplexityFigures = regexp.MustCompile(`(?s)Mean +KLD: +([\d.]+).*Same top p: +([\d.]+)`)

// loss is one way to lose precision, with what each tool says it costs.
type loss struct {
	name, model  string
	args         []string
	theirs, ours divergence
}

type divergence struct{ kld, sameTopPct float64 }

// fidelity sets Assay's figures beside llama-perplexity's, on the same text.
func (b *bench) fidelity(ctx context.Context) error {
	dir, err := b.findModel(ctx)
	if err != nil {
		return err
	}
	server, err := engine.Find(record.EngineSpec{Kind: record.LlamaCpp}, dir)
	if err != nil {
		return err
	}
	quantize, noQuantize := besideServer("llama-quantize", server[0], dir)
	perplexity, noPerplexity := besideServer("llama-perplexity", server[0], dir)
	if err := errors.Join(noQuantize, noPerplexity); err != nil {
		return err
	}
	losses := []*loss{{name: "q4_0 KV cache", model: b.model, args: []string{"-ctk", "q4_0", "-ctv", "q4_0"}}}
	for _, kind := range []string{"Q5_0", "Q4_1", "Q4_0"} {
		file := filepath.Join(b.work, kind+".gguf")
		if _, err := output(exec.CommandContext(ctx, quantize, "--allow-requantize", b.model, file, kind)); err != nil {
			return err
		}
		losses = append(losses, &loss{name: kind, model: file})
	}
	if err := b.scoreByPerplexity(ctx, perplexity, losses); err != nil {
		return err
	}
	itself := &loss{name: "reference", model: b.model}
	if err := b.scoreByAssay(ctx, append([]*loss{itself}, losses...)); err != nil {
		return err
	}

	b.judge("fidelity of an arm against itself", "under 0.002", fmt.Sprintf("%.4f", itself.ours.kld), itself.ours.kld < 0.002)
	slices.SortFunc(losses, func(a, b *loss) int { return cmp.Compare(a.theirs.kld, b.theirs.kld) })
	figures := table{{"arm", "mean KLD: Assay", "llama-perplexity", "share", "same top: Assay", "llama-perplexity"}}
	held := true
	for i, l := range losses {
		share, apart := l.ours.kld/l.theirs.kld, l.ours.sameTopPct-l.theirs.sameTopPct
		held = held && share >= 0.7 && math.Abs(apart) <= 3 && (i == 0 || l.ours.kld > losses[i-1].ours.kld)
		figures = append(figures, []string{
			l.name, fmt.Sprintf("%.3f", l.ours.kld), fmt.Sprintf("%.3f", l.theirs.kld), fmt.Sprintf("%.0f%%", 100*share),
			fmt.Sprintf("%.1f%%", l.ours.sameTopPct), fmt.Sprintf("%.1f%%", l.theirs.sameTopPct),
		})
	}
	b.judge("fidelity beside llama-perplexity", "its order, 70% of its figure, same top within 3 points", "below", held)
	b.section("Fidelity, against "+filepath.Base(b.model), figures)
	return nil
}

func (b *bench) scoreByPerplexity(ctx context.Context, program string, losses []*loss) error {
	text := filepath.Join(b.work, "passages.txt")
	if err := os.WriteFile(text, []byte(suite.PassagesOnce()), 0o600); err != nil {
		return err
	}
	score := func(model string, args ...string) (string, error) {
		return output(exec.CommandContext(ctx, program, append(args, "-m", model, "-f", text, "-c", "512", "-b", "512", "-fa", "on",
			"--chunks", strconv.Itoa(fidelityWindows), "--kl-divergence-base", filepath.Join(b.work, "reference.kld"))...))
	}
	if _, err := score(b.model); err != nil {
		return err
	}
	for _, l := range losses {
		log.Printf("llama-perplexity: %s", l.name)
		printed, err := score(l.model, append([]string{"--kl-divergence"}, l.args...)...)
		match := perplexityFigures.FindStringSubmatch(printed)
		if match == nil {
			return errors.Join(err, fmt.Errorf("llama-perplexity gave no divergence for %s", l.name))
		}
		l.theirs = divergence{lo.Must(strconv.ParseFloat(match[1], 64)), lo.Must(strconv.ParseFloat(match[2], 64))}
	}
	return nil
}

// scoreByAssay takes the first as its reference.
func (b *bench) scoreByAssay(ctx context.Context, losses []*loss) error {
	log.Print("Assay: fidelity")
	source := fmt.Sprintf("name = 'Fidelity'\n[engine]\nkind = 'llama.cpp'\nmodel = %s\nargs = ['-fa', 'on']\n"+
		"[workload]\nsuite = 'passages.jsonl'\nmax_tokens = 4\n[gates]\ncanary_repeats = 0\n[experiment]\nwaves = 1\n[fidelity]\ntokens = %d\n",
		tomldoc.Encode(b.model), fidelityWindows*256)
	for _, l := range losses {
		source += fmt.Sprintf("[[arms]]\nname = %q\nmodel = %s\nargs = %s\n", l.name, tomldoc.Encode(l.model), tomldoc.Encode(l.args))
	}
	file, prompt := filepath.Join(b.work, "fidelity.toml"), lo.Must(json.Marshal(map[string]string{"prompt": suite.PassagesOnce()}))
	if err := errors.Join(os.WriteFile(file, []byte(source), 0o600), os.WriteFile(filepath.Join(b.work, "passages.jsonl"), prompt, 0o600)); err != nil {
		return err
	}
	printed, failure := exec.CommandContext(ctx, b.assay, "--home", filepath.Join(b.work, "fidelity"), "--json", "run", file).Output()
	var results findings.Results
	failure = errors.Join(failure, json.Unmarshal(printed, &results))
	for _, l := range losses {
		row, _ := lo.Find(results.Fidelity, func(row analysis.Fidelity) bool { return row.Arm == l.name })
		if row.KLDMean == nil || row.SameTopPct == nil {
			return errors.Join(failure, fmt.Errorf("no divergence for %s: %v", l.name, row.Limits))
		}
		l.ours = divergence{*row.KLDMean, *row.SameTopPct}
	}
	return nil
}
