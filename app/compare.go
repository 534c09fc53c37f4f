package app

import (
	"fmt"
	"slices"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"assay/backend/analysis"
	"assay/backend/store"
	"assay/internal/fault"
	"assay/internal/format"
)

func compareCommand(c *cli) *cobra.Command {
	var failOn []string
	var settlePct float64
	command := &cobra.Command{
		Use:   "compare A B",
		Short: "Compare B against the control A",
		Long: `Compare B against the control A. Each is a run, an experiment, EXPERIMENT:ARM,
or several joined by commas; two arm names mean the newest experiment with both.
Two arms of one experiment keep their pairing. Other runs get an unpaired test.
Write an arm whose name begins with a dash as "last:-ub 512", or after --.

--fail-on makes it a regression gate. It exits 1 when the lane's metric has that
verdict on the development or the held-out work, when a verdict is refused,
or when a run of B failed or broke a gate.`,
		Example: "  assay compare control \"ubatch 1024\"\n  assay compare e-7k2m last --fail-on worse",
		Args:    cobra.ExactArgs(2),
		RunE: func(_ *cobra.Command, args []string) error {
			if odd := lo.Without(failOn, string(analysis.Worse), string(analysis.Inconclusive)); len(odd) > 0 {
				return &fault.Input{Problem: fmt.Sprintf("--fail-on does not know %q", odd[0]), Fix: "give worse, inconclusive, or worse,inconclusive"}
			}
			if !(settlePct >= 0 && settlePct <= 1000) {
				return &fault.Input{Problem: fmt.Sprintf("--settle is %g", settlePct), Fix: "give a difference in percent, such as 2"}
			}
			return c.withStore(func(history *store.Store) error {
				outcome, runs, err := history.Compare(args[0], args[1])
				if err != nil {
					return err
				}
				if err := c.printCompared(c.sized(outcome, settlePct), runs); err != nil {
					return err
				}
				return c.gate(outcome, runs, failOn)
			})
		},
	}
	command.Flags().StringSliceVar(&failOn, "fail-on", nil, "exit 1 on this `verdict`: worse, inconclusive or both")
	command.Flags().Float64Var(&settlePct, "settle", 0, "size a fresh experiment that would settle a difference of this `percent`")
	return command
}

// sized replaces the offered experiment by one for the user's own difference.
func (c *cli) sized(outcome analysis.Outcome, pct float64) analysis.Outcome {
	if headline, found := lo.Find(outcome.Comparisons, func(row analysis.Comparison) bool { return row.Headline }); found && pct > 0 {
		arm := &outcome.Arms[1]
		if arm.WavesToSettle, arm.SettlePct = analysis.WavesToSettle(headline, pct), pct; arm.WavesToSettle == 0 {
			c.notef("At this noise, settling %g%% would take over 1,000 waves.", pct)
		}
	}
	return outcome
}

func (c *cli) printCompared(outcome analysis.Outcome, runs []analysis.Summary) error {
	if c.json {
		return c.printJSON(analysis.Results{Runs: runs, Comparisons: append([]analysis.Comparison{}, outcome.Comparisons...), Experiments: []analysis.Outcome{outcome}})
	}
	c.printOutcome(outcome)
	return nil
}

func (c *cli) gate(outcome analysis.Outcome, runs []analysis.Summary, failOn []string) error {
	if len(failOn) == 0 {
		return nil
	}
	if reason := regression(outcome, runs, failOn); reason != "" {
		c.notef("assay: --fail-on: %s", format.Line(reason))
		return errReported
	}
	if outcome.Comparisons[0].CILowPct == nil {
		c.notef("assay: --fail-on could not have failed: a verdict takes at least two launches on each side.")
	}
	return nil
}

// regression says why a comparison does not pass --fail-on; "" if it does.
// A gate that let a crash or a refused comparison through would guard nothing.
func regression(outcome analysis.Outcome, runs []analysis.Summary, failOn []string) string {
	if outcome.Withheld != "" {
		return outcome.Withheld
	}
	candidate := outcome.Arms[1]
	if run, found := lo.Find(runs, func(run analysis.Summary) bool { return run.Violated() && slices.Contains(candidate.Runs, run.ID) }); found {
		return fmt.Sprintf("run %s of %s failed, or broke a gate.", run.ID, candidate.Name)
	}
	for _, scope := range []analysis.Scope{analysis.Development, analysis.HeldOut} {
		if row := outcome.Find(candidate.Name, outcome.Headline, scope); row != nil && slices.Contains(failOn, string(row.Verdict)) {
			return fmt.Sprintf("%s is %s on %s work (%s).", row.Metric, row.Verdict, scope, format.Change(row.ChangePct))
		}
	}
	return ""
}
