//go:build linux

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/samber/lo"

	"assay/backend/analysis/findings"
	"assay/backend/present"
	"assay/internal/format"
	"assay/internal/testkit/simulated"
)

// simulatedPatches needs no engine, and gives the same figures on any machine.
func (b *bench) simulatedPatches(context.Context) error {
	kept := func(speed float64) func(*simulated.Lab) bool {
		return func(lab *simulated.Lab) bool { return lab.Try(speed) == findings.Keep }
	}
	found := func(faulty simulated.Build) func(*simulated.Lab) bool {
		return func(lab *simulated.Lab) bool { return lab.Bisect(32, faulty) }
	}
	for seed, row := range []struct {
		what, target string
		tries        int
		least, most  float64
		hit          func(*simulated.Lab) bool
	}{
		{"try keeps a patch that changes nothing", "at most 1 in 200", 2000, 0, 0.005, kept(1)},
		{"try keeps a gain of 5%", "95 in 100", 500, 0.95, 1, kept(1.05)},
		{"bisect finds a loss of 10% in 32 commits", "19 in 20", 200, 0.95, 1, found(simulated.Build{Speed: 0.9})},
		{"bisect finds a wrong token in 32 commits", "19 in 20", 200, 0.95, 1, found(simulated.Build{Speed: 1, WrongToken: true})},
	} {
		lab, tries := simulated.New(uint64(seed)), cmp.Or(b.tries, row.tries)
		hits := lo.Count(lo.Times(tries, func(int) bool { return row.hit(lab) }), true)
		measured := fmt.Sprintf("%d of %d, in %.1f waves each", hits, tries, float64(lab.Waves)/float64(tries))
		log.Printf("%s: %s", row.what, measured)
		share := float64(hits) / float64(tries)
		b.judge(row.what, row.target, measured, row.least <= share && share <= row.most)
	}
	return nil
}

// realPatch tries two builds that differ by about 20%: one llama-server, whose cache each build's script sets.
func (b *bench) realPatch(ctx context.Context) error {
	server, err := exec.LookPath("llama-server")
	if _, missing := b.findModel(ctx); err != nil || missing != nil {
		return errors.Join(err, missing)
	}
	scripts := map[string]string{}
	for _, cache := range []string{"f32", "f16"} {
		scripts[cache] = filepath.Join(b.work, "llama-server-"+cache)
		text := fmt.Sprintf("#!/bin/sh\nexec %s \"$@\" -fa off -ctk %s -ctv %[2]s\n", shellquote.Join(server), cache)
		if err := os.WriteFile(scripts[cache], []byte(text), 0o700); err != nil {
			return err
		}
	}
	figures := table{{"patch", "wall time", "decision", "gain", "parity"}}
	defer func() { b.section("assay try, "+filepath.Base(b.model), figures) }()
	for _, patch := range []struct {
		what, from, to string
		want           findings.Action
		within         time.Duration
	}{
		{"a loss", "f32", "f16", findings.Drop, 2 * time.Minute},
		{"a gain", "f16", "f32", findings.Keep, 5 * time.Minute},
	} {
		met, tries := 0, cmp.Or(b.tries, 5)
		for range tries {
			answer, took, err := b.tryOnce(ctx, scripts[patch.from], scripts[patch.to])
			if err != nil {
				return err
			}
			cells := []string{
				patch.what,
				format.Duration(took),
				string(answer.Decision),
				format.Change(answer.GainPct),
				string(answer.Parity),
			}
			log.Print(cells)
			figures = append(figures, cells)
			if answer.Decision == patch.want && took <= patch.within {
				met++
			}
		}
		target := fmt.Sprintf("%s within %s, 4 times in 5", patch.want, format.Duration(patch.within))
		b.judge("try on "+patch.what+" of about 20%", target, fmt.Sprintf("%d of %d", met, tries), 5*met >= 4*tries)
	}
	return nil
}

// tryOnce uses a new home, in which nothing can be recalled.
func (b *bench) tryOnce(
	ctx context.Context,
	base, patched string,
) (answer present.TryJSON, took time.Duration, err error) {
	home, err := os.MkdirTemp(b.work, "home-")
	if err != nil {
		return answer, 0, err
	}
	if _, err := output(
		exec.CommandContext(ctx, b.assay, "--home", home, "engine", "keep", "base", "--command", base),
	); err != nil {
		return answer, 0, err
	}
	began := time.Now()
	try := exec.CommandContext(
		ctx,
		b.assay,
		"try",
		b.model,
		"--command",
		patched,
		"--against",
		"base",
		"--home",
		home,
		"--json",
	)
	printed, failure := try.Output() // only keep exits 0
	took = time.Since(began)
	if json.Unmarshal(printed, &answer) != nil || answer.Decision == "" {
		return answer, took, errors.Join(failure, fmt.Errorf("try gave no decision: %s", printed))
	}
	return answer, took, nil
}
