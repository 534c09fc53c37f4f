package app

import (
	"fmt"

	"github.com/spf13/cobra"

	"assay/backend/analysis"
	"assay/backend/present"
	"assay/backend/service"
	"assay/internal/fault"
	"assay/internal/format"
)

func compareCommand(c *cli) *cobra.Command {
	var gate service.Gate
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
				return c.applyGate(gate, compared)
			})
		},
	}
	command.Flags().StringSliceVar((*[]string)(&gate), "fail-on", nil, "exit 1 on this `verdict`: worse, inconclusive or both")
	command.Flags().Float64Var(&settlePct, "settle", 0, "size a fresh experiment that would settle a difference of this `percent`")
	return command
}

func (c *cli) printCompared(outcome analysis.Outcome, runs []analysis.Summary) error {
	if c.json {
		return c.printJSON(analysis.Results{
			Runs: runs, Comparisons: append([]analysis.Comparison{}, outcome.Comparisons...),
			Fidelity: analysis.FidelityOf(runs), Experiments: []analysis.Outcome{outcome},
		})
	}
	c.show(present.OutcomeAnswer(outcome, runs, c.verbose)...)
	return nil
}

func (c *cli) applyGate(gate service.Gate, compared service.Compared) error {
	if reason := gate.Regression(compared); reason != "" {
		c.notef("assay: --fail-on: %s", format.Line(reason))
		return errReported
	}
	if warning := gate.Toothless(compared); warning != "" {
		c.notef("\nassay: --fail-on: %s", warning)
	}
	return nil
}
