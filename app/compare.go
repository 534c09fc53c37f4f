package app

import (
	"fmt"

	"github.com/spf13/cobra"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/present"
	"assay/backend/service"
	"assay/backend/service/history"
	"assay/internal/fault"
)

func compareCommand(c *cli) *cobra.Command {
	var gate history.Gate
	var settlePct float64
	command := &cobra.Command{
		Use:   "compare A B",
		Short: "Compare B against the control A",
		Long: `Compare B against the control A. Each is a run, an experiment, EXPERIMENT:ARM,
or several joined by commas; two arm names mean the newest experiment with both.
Two arms of one experiment keep their pairing. Other runs get an unpaired test.
Write an arm whose name begins with a dash as "last:-ub 512", or after --.

--fail-on makes it a regression gate. With worse, it exits 1 when the decision is
to drop B; with inconclusive, when it is open. It also exits 1 when no deciding
figure has a verdict, as with single launches or unlike workloads.`,
		Example: "  assay compare control \"ubatch 1024\"\n  assay compare e-7k2m last --fail-on worse",
		Args:    cobra.ExactArgs(2),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := gate.Check(); err != nil {
				return err
			}
			if !(settlePct >= 0 && settlePct <= 1000) {
				return &fault.Input{Problem: fmt.Sprintf("--settle is %g", settlePct), Fix: "give a difference in percent, such as 2"}
			}
			return c.withService(func(s *service.Service) error {
				compared, err := s.Compare(args[0], args[1])
				if err != nil {
					return err
				}
				if settlePct > 0 && !compared.SizeFor(settlePct) {
					c.notef("At this noise, settling %g%% would take over 1,000 waves.", settlePct)
				}
				if err := c.printCompared(compared.Outcome, compared.Runs); err != nil {
					return err
				}
				return c.applyGate(gate, compared.Outcome.Decisions)
			})
		},
	}
	command.Flags().StringSliceVar((*[]string)(&gate), "fail-on", nil, "exit 1 on this `verdict`: worse, inconclusive or both")
	command.Flags().Float64Var(&settlePct, "settle", 0, "size a fresh experiment that would settle a difference of this `percent`")
	return command
}

func (c *cli) printCompared(outcome findings.Outcome, runs []analysis.Summary) error {
	if c.json {
		results := findings.NewResults(runs)
		results.Add(outcome)
		return c.printJSON(results)
	}
	c.show(present.Printed(present.NewResult(outcome, runs).Document(), c.verbose)...)
	return nil
}
