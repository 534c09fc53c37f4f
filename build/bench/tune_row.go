//go:build linux

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/backend/tune"
	"assay/internal/format"
)

var (
	tuneParts = flag.String("tune-parts", "cpu-chat,cpu-agent,cpu-throughput",
		"of the row tune: gpu-chat, gpu-agent, cpu-chat, cpu-agent, cpu-throughput")
	tuneServer  = flag.String("tune-server", "llama-server", "the program that the row tune measures")
	tuneContext = flag.Int("tune-ctx", 8192, "the context of each tuning")
	tuneBudget  = flag.Duration("tune-budget", 10*time.Minute, "of each tuning; the other launches send the same work")
	tuneCPUArgs = flag.String("tune-cpu-args", "-dev none", "what keeps the engine on the CPU")
)

const (
	gridSize, gridWaves, freshWaves = 24, 4, 4
	tunings, mostTuningLaunches     = 3, 40
	behindPct                       = 3
)

// tuned is what `assay tune --json` prints, and how long that took.
type tuned struct {
	tune.Report
	took time.Duration
}

// tuner holds the tuner against a grid of settings on a GPU, and runs it once for each goal on the CPU.
func (b *bench) tuner(ctx context.Context) error {
	if _, err := b.findModel(ctx); err != nil {
		return err
	}
	tries := table{{"part", "launches", "time", "serves", "confirmed change"}}
	defer func() { b.section("Tunings of "+filepath.Base(b.model), tries) }()
	var failures error
	for part := range strings.SplitSeq(*tuneParts, ",") {
		device, goal, _ := strings.Cut(part, "-")
		if device != "gpu" && device != "cpu" || tune.Purpose(goal).Spec().Name == "" {
			return fmt.Errorf("there is no part %q; write them like gpu-chat,cpu-agent", part)
		}
		all, err := b.tunePart(ctx, goal, device == "gpu")
		for _, one := range all {
			tries = append(tries, one.cells(part))
		}
		if failures = errors.Join(failures, err); ctx.Err() != nil {
			break
		}
	}
	return failures
}

func (b *bench) tunePart(ctx context.Context, goal string, onGPU bool) (all []tuned, err error) {
	args := []string{
		"tune", b.model, "--command", *tuneServer, "--for", goal,
		"--ctx", strconv.Itoa(*tuneContext), "--budget", tuneBudget.String(),
	}
	if !onGPU {
		args = slices.Concat(args, []string{"--"}, strings.Fields(*tuneCPUArgs))
	}
	for range lo.Ternary(onGPU, tunings, 1) {
		var one tuned
		began := time.Now()
		if err := b.assayJSON(ctx, &one.Report, args...); err != nil {
			return all, err
		}
		one.took = time.Since(began)
		log.Printf("%s: %s. %s %s", goal, strings.Join(one.cells("tuned"), ", "), one.Allows, one.Sentence)
		all = append(all, one)
	}
	if onGPU {
		return all, b.againstGrid(ctx, goal, all)
	}
	b.judge("a tuning for "+goal+" on the CPU", "a command within "+format.Duration(*tuneBudget),
		format.Duration(all[0].took), all[0].Serve != nil && all[0].took <= *tuneBudget)
	return all, nil
}

// launches counts those that the report shows, and the one that checks a confirmation's text.
func (t tuned) launches() int {
	return lo.SumBy(t.Stages, func(s tune.Stage) int {
		return len(s.Arms)*s.Waves + lo.Ternary(s.Kind == tune.Confirm, 1, 0)
	})
}

func (t tuned) cells(part string) []string {
	serves, gain := "the defaults", ""
	if t.Confirmed {
		serves, gain = "`"+t.Winner+"`", changeInWords(t.Gain)
	}
	return []string{part, strconv.Itoa(t.launches()), format.Duration(t.took), serves, gain}
}

func changeInWords(c *findings.Comparison) string {
	if c == nil {
		return "none"
	}
	return fmt.Sprintf("%s %s (%s to %s)", c.Metric, format.Change(c.ChangePct),
		format.Change(c.CILowPct), format.Change(c.CIHighPct))
}

// againstGrid measures combinations of the tuner's values on the first tuning's work. It then sets what each tuning
// serves beside the best of them, on fresh launches.
func (b *bench) againstGrid(ctx context.Context, goal string, all []tuned) error {
	var served []record.Plan
	for _, one := range all {
		plan, err := recipe.Parse(one.Recipe, "")
		if err != nil {
			return err
		}
		plan.Arms[0].Name = lo.Ternary(one.Confirmed, one.Winner, "defaults")
		served = append(served, plan)
	}
	plan, defaults := served[0], served[0].Arms[0]
	defaults.Engine.Args = defaults.Engine.Args[:4] // the context and the slots
	grid := gridOf(defaults, all[0].Space.Settings)
	log.Printf("%s: %d combinations for %d waves", goal, len(grid), gridWaves)
	measured, err := b.runArms(ctx, plan, grid, gridWaves)
	if err != nil {
		return err
	}
	best := b.rankGrid(goal, grid, measured)

	chosen := lo.Map(served, func(p record.Plan, _ int) record.Arm { return p.Arms[0] })
	arms := lo.UniqBy(append([]record.Arm{best}, chosen...), func(arm record.Arm) string { return arm.Name })
	var fresh findings.Results
	if len(arms) > 1 {
		if fresh, err = b.runArms(ctx, plan, arms, freshWaves); err != nil {
			return err
		}
	}
	held, figures := 0, table{{"tuning", "serves", "against the best"}}
	for i, one := range served {
		name, said, behind := one.Arms[0].Name, "it is the best", false
		if name != best.Name {
			c, _ := lo.Find(fresh.Comparisons, func(c findings.Comparison) bool { return c.Candidate == name && c.Headline })
			said, behind = changeInWords(&c), shownBehind(c)
		}
		held += lo.Ternary(!behind && all[i].launches() <= mostTuningLaunches, 1, 0)
		figures = append(figures, []string{strconv.Itoa(i + 1), "`" + name + "`", said})
	}
	b.section(fmt.Sprintf("For %s, on fresh launches against `%s`", goal, best.Name), figures)
	b.judge(fmt.Sprintf("tunings for %s, against the best of %d combinations", goal, len(grid)),
		"2 of 3 within 40 launches, and not shown to be over 3% behind", fmt.Sprintf("%d of %d", held, len(all)), held >= 2)
	return nil
}

// shownBehind also holds for an arm that could not be compared.
func shownBehind(c findings.Comparison) bool {
	if c.CILowPct == nil || c.CIHighPct == nil {
		return true
	}
	return lo.Ternary(c.Metric.LowerIsBetter(), -*c.CILowPct, *c.CIHighPct) < -behindPct
}

// gridOf spreads its arms evenly over all combinations. The first is the defaults, and each is named as the tuner would.
func gridOf(defaults record.Arm, settings []tune.Setting) []record.Arm {
	combinations := [][]string{nil}
	for _, setting := range settings {
		for _, args := range combinations {
			for _, value := range lo.Filter(setting.Values, func(v tune.Value, _ int) bool { return len(v.Args) > 0 }) {
				combinations = append(combinations, slices.Concat(args, value.Args))
			}
		}
	}
	count := min(gridSize, len(combinations))
	return lo.Times(count, func(i int) record.Arm {
		arm, args := defaults, combinations[i*len(combinations)/count]
		arm.Name, arm.Engine.Args = cmp.Or(strings.Join(args, " "), "defaults"), slices.Concat(defaults.Engine.Args, args)
		return arm
	})
}

// rankGrid prints the grid, and returns the fastest sound arm that a tuning would be allowed to serve.
func (b *bench) rankGrid(goal string, grid []record.Arm, measured findings.Results) record.Arm {
	figures := lo.Filter(measured.Figures, func(f findings.Figure, _ int) bool { return f.Headline && f.Quotable })
	slices.SortStableFunc(figures, findings.Figure.Compare)
	ranking := table{{"combination", "figure", "TTFT, ms", "decode, tok/s", "costs the other half"}}
	var allowed []string
	for _, f := range figures {
		arm, _ := lo.Find(measured.Experiments[0].Arms, func(a findings.ArmOutcome) bool { return a.Name == f.Arm })
		costs := costsOtherHalf(measured, f.Arm)
		if !costs {
			allowed = append(allowed, f.Arm)
		}
		ranking = append(ranking, []string{
			"`" + f.Arm + "`", format.Number(f.Value) + " " + f.Unit,
			format.Number(arm.Metrics[analysis.TTFT].Value), format.Number(arm.Metrics[analysis.Decode].Value),
			lo.Ternary(costs, "yes", ""),
		})
	}
	b.section(fmt.Sprintf("For %s, %d sound combinations of %d", goal, len(figures), len(grid)), ranking)
	return lo.FindOrElse(grid, grid[0], func(arm record.Arm) bool { return arm.Name == lo.FirstOrEmpty(allowed) })
}

func costsOtherHalf(measured findings.Results, arm string) bool {
	halves := analysis.LaneOf(measured.Experiments[0].Lane).Undecided()
	return slices.ContainsFunc(measured.Comparisons, func(c findings.Comparison) bool {
		whole := c.Candidate == arm && c.Workload == nil && slices.Contains(halves, c.Metric)
		return whole && lo.FromPtr(c.GainPct()) < -tune.HalfLossPct
	})
}

// runArms times development work alone: the tunings' own confirmations have checked the rest.
func (b *bench) runArms(
	ctx context.Context, plan record.Plan, arms []record.Arm, waves int,
) (results findings.Results, err error) {
	plan.Arms, plan.Waves, plan.Turns = arms, waves, record.ByLaunch
	plan.SkipHeldOut, plan.Gates.CanaryRepeats, plan.Parity = true, 0, &record.ParityPolicy{}
	source, err := recipe.Source(plan)
	if err != nil {
		return results, err
	}
	file := filepath.Join(b.work, "arms.toml")
	if err := os.WriteFile(file, []byte(source), 0o600); err != nil {
		return results, err
	}
	if err = b.assayJSON(ctx, &results, "run", file); len(results.Experiments) > 0 && ctx.Err() == nil {
		return results, nil // an arm that fails is a finding
	}
	return results, cmp.Or(err, errors.New("nothing was measured"))
}

func (b *bench) assayJSON(ctx context.Context, into any, args ...string) error {
	shared := []string{"--home", filepath.Join(b.work, "tune"), "--json"}
	command := exec.CommandContext(ctx, b.assay, slices.Concat(shared, args)...)
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	var progress strings.Builder
	command.Stderr = &progress
	printed, failure := command.Output()
	if failure = errors.Join(failure, json.Unmarshal(printed, into)); failure != nil {
		last := lo.Substring(progress.String(), -2000, 2000)
		return fmt.Errorf("assay %s: %w\n%s%.2000s", args[0], failure, last, printed)
	}
	return nil
}
