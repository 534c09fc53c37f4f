package app

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/backend/service"
	"assay/backend/service/history"
	"assay/internal/fault"
	"assay/internal/format"
)

// To git bisect run, 125 skips a commit, a higher status aborts, and a lower one other than 0 blames the commit.
const (
	exitSkip  = exitStatus(125)
	exitAbort = exitStatus(128)
)

// runGate is the flags that make run a regression gate.
type runGate struct {
	failOn history.Gate
	bisect bool
}

func (g *runGate) addFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringSliceVar((*[]string)(&g.failOn), "fail-on", nil, "exit 1 on this `verdict`: worse, inconclusive or both")
	flags.BoolVar(&g.bisect, "bisect", false, "for git bisect run: exit 125 if the engine fails or the result is unsettled")
	command.MarkFlagsMutuallyExclusive("detach", "fail-on")
	command.MarkFlagsMutuallyExclusive("detach", "bisect")
}

func (g *runGate) admit(plans []record.Plan) error {
	if g.bisect && len(g.failOn) == 0 {
		g.failOn = history.Gate{string(findings.Worse)}
	}
	err := g.failOn.Check()
	for _, plan := range plans {
		err = errors.Join(err, g.failOn.Admit(plan))
	}
	return err
}

// judge gives the exit status of experiments that have ended and been printed.
func (c *cli) judge(gate history.Gate, results findings.Results) error {
	return errors.Join(c.conclude(results), c.applyGate(gate, results.Decisions))
}

func (c *cli) applyGate(gate history.Gate, decisions []findings.Decision) (verdict error) {
	for _, failure := range gate.Failures(decisions) {
		c.notef("assay: --fail-on: %s", format.Line(failure))
		verdict = errReported
	}
	return verdict
}

// bisect measures one commit. Only a settled loss blames it.
func (c *cli) bisect(ctx context.Context, s *service.Service, gate history.Gate, plans []record.Plan) error {
	var results findings.Results
	ids, err := c.submit(ctx, s, plans...)
	if err == nil {
		results, err = c.measure(ctx, s, ids...)
	}
	cancelled := ctx.Err() != nil
	for _, outcome := range results.Experiments {
		cancelled = cancelled || outcome.State == record.Cancelled
	}
	switch reason := history.Unsettled(results.Decisions); {
	case cancelled:
		return errors.New("the measurement was cancelled")
	case len(fault.Inputs(err)) > 0: // such as a program that the build did not make
		c.exitStatus(nil, err) // prints it
		return exitSkip
	case err != nil:
		return err
	case reason != "":
		c.notef("assay: --bisect: skipping this commit: %s", format.Line(reason))
		return exitSkip
	}
	return c.judge(gate, results)
}

// abortBisection keeps an error that is no fault of the commit from blaming it.
func (c *cli) abortBisection(err error) error {
	if err == nil || errors.Is(err, errReported) || errors.Is(err, exitSkip) {
		return err
	}
	c.exitStatus(nil, err) // prints it
	return exitAbort
}
