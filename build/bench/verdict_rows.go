//go:build linux

package main

import (
	"cmp"
	"context"
	_ "embed" // the recipes
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"assay/backend/analysis/findings"
	"assay/backend/recipe"
	"assay/internal/format"
	"assay/internal/tomldoc"
)

var (
	//go:embed recipes/change.toml
	changeRecipe string
	//go:embed recipes/twins.toml
	twinsRecipe string
)

// attempt is one experiment, from the command's start to its end.
type attempt struct {
	took     time.Duration
	headline findings.Comparison
	// settled names each workload that got a verdict, with that verdict.
	settled []string
}

func isDifferent(v findings.Verdict) bool { return v == findings.Better || v == findings.Worse }

// starter asks whether a newcomer gets the same answer each time, and soon.
func (b *bench) starter(ctx context.Context) error {
	attempts, err := b.attempts(ctx, "The starter", recipe.Starter("MODEL"), 5)
	if err != nil {
		return err
	}
	counts, most := map[string]int{}, ""
	for _, one := range attempts {
		for _, finding := range one.settled {
			if one.took <= 3*time.Minute {
				counts[finding]++
			}
			if counts[finding] > counts[most] {
				most = finding
			}
		}
	}
	b.judge("the starter", "one verdict on a workload within 3 min, 4 times in 5",
		fmt.Sprintf("%s in %d of %d", cmp.Or(most, "a verdict"), counts[most], len(attempts)), 5*counts[most] >= 4*len(attempts))
	return nil
}

func (b *bench) realChange(ctx context.Context) error {
	attempts, err := b.attempts(ctx, "A real change", changeRecipe, 5)
	if err != nil {
		return err
	}
	soon := slices.DeleteFunc(slices.Clone(attempts), func(one attempt) bool {
		return !isDifferent(one.headline.Verdict) || one.took > 2*time.Minute
	})
	b.judge("a real change of about 20%", "settled within 2 min, 4 times in 5",
		fmt.Sprintf("%d of %d", len(soon), len(attempts)), 5*len(soon) >= 4*len(attempts))
	return nil
}

func (b *bench) twins(ctx context.Context) error {
	attempts, err := b.attempts(ctx, "Twins", twinsRecipe, 20)
	if err != nil {
		return err
	}
	wrong := slices.DeleteFunc(slices.Clone(attempts), func(one attempt) bool { return !isDifferent(one.headline.Verdict) })
	b.judge("twins called different", "at most 2 times in 20", fmt.Sprintf("%d of %d", len(wrong), len(attempts)), 10*len(wrong) <= len(attempts))
	return nil
}

// attempts runs a recipe so many times, and lists every one of them.
func (b *bench) attempts(ctx context.Context, title, source string, tries int) ([]attempt, error) {
	if _, err := b.findModel(ctx); err != nil {
		return nil, err
	}
	file := filepath.Join(b.work, "verdict.toml")
	if err := os.WriteFile(file, []byte(strings.Replace(source, `"MODEL"`, tomldoc.Encode(b.model), 1)), 0o600); err != nil {
		return nil, err
	}
	var attempts []attempt
	figures := table{{"try", "wall time", "waves", "change", "interval", "verdict", "settled workloads"}}
	defer func() { b.section(title+", "+filepath.Base(b.model), figures) }()
	for try := 1; try <= cmp.Or(b.tries, tries); try++ {
		one, err := b.attempt(ctx, file)
		if err != nil {
			return nil, err
		}
		h := one.headline
		cells := []string{
			fmt.Sprint(try), fmt.Sprintf("%.0f s", one.took.Seconds()), fmt.Sprint(h.Pairs), format.Change(h.ChangePct),
			format.Change(h.CILowPct) + " to " + format.Change(h.CIHighPct), string(h.Verdict), strings.Join(one.settled, ", "),
		}
		log.Printf("%s: %s", title, strings.Join(cells, "; "))
		attempts, figures = append(attempts, one), append(figures, cells)
	}
	return attempts, nil
}

// attempt uses a new home, as a newcomer does.
func (b *bench) attempt(ctx context.Context, file string) (attempt, error) {
	home, err := os.MkdirTemp(b.work, "home-")
	if err != nil {
		return attempt{}, err
	}
	var progress strings.Builder
	command := exec.CommandContext(ctx, b.assay, "--home", home, "--json", "run", file)
	command.Stderr = &progress
	began := time.Now()
	printed, failure := command.Output() // a failed gate exits 1, and still has its verdict
	one := attempt{took: time.Since(began)}
	var results findings.Results
	if json.Unmarshal(printed, &results) != nil || len(results.Comparisons) == 0 || results.Comparisons[0].ChangePct == nil {
		return one, errors.Join(failure, fmt.Errorf("the experiment gave no comparison:\n%s", &progress))
	}
	one.headline = results.Comparisons[0]
	for _, c := range results.Comparisons {
		if c.Metric == one.headline.Metric && c.Workload != nil && c.Verdict != findings.Inconclusive {
			one.settled = append(one.settled, *c.Workload+" "+string(c.Verdict))
		}
	}
	return one, nil
}
