package app

import (
	"context"
	"fmt"
	"io"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"assay/backend/lab/preview"
	"assay/backend/present"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/backend/service"
	"assay/internal/format"
)

// checkedPlan is what check prints as JSON.
type checkedPlan struct {
	Name      string          `json:"name"`
	Workload  record.Workload `json:"workload"`
	Suite     record.Suite    `json:"suite"`
	Waves     int             `json:"waves"`
	AutoWaves bool            `json:"auto_waves,omitempty"`
	Slots     [][]string      `json:"slots,omitempty"`
	preview.Preview
}

func checkCommand(c *cli) *cobra.Command {
	var builds []string
	command := &cobra.Command{
		Use:   "check RECIPE",
		Short: "Validate a recipe and print its plan, without launching anything",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			plan, err := c.recipeOn(args[0], builds)
			if err != nil {
				return err
			}
			return c.withService(func(s *service.Service) error { return c.printPlan(command.Context(), s, plan) })
		},
	}
	addEngineFlag(command, &builds)
	return command
}

// printPlan shows what a plan would do here, and launches nothing.
func (c *cli) printPlan(ctx context.Context, s *service.Service, plan record.Plan) error {
	preview, err := s.Preview(ctx, plan)
	if err != nil {
		return err
	}
	if c.json {
		return c.printJSON(checkedPlan{plan.Name, plan.Workload, plan.Suite, plan.Waves, plan.AutoWaves, plan.Slots, preview})
	}
	writePlanHead(c.stdout, plan, preview)
	c.printArms(preview.Arms)
	c.printf("\nThe numbers will carry at least these limits:")
	c.show(present.LimitList(preview.Limits))
	return nil
}

func writePlanHead(w io.Writer, plan record.Plan, preview preview.Preview) {
	line := func(text string, args ...any) { _, _ = fmt.Fprintln(w, format.Plain(fmt.Sprintf(text, args...))) }
	heldOut := lo.CountBy(plan.Suite.Prompts, func(prompt record.Prompt) bool { return prompt.HeldOut })
	unrun, work := "", format.Count(preview.Requests, "timed request")
	if plan.SkipHeldOut && heldOut > 0 {
		unrun = " and left unrun"
	}
	if preview.Requests == 0 {
		work = "requests for " + format.Seconds(plan.Workload.DurationS) + " each"
	}
	line("%s", plan.Name)
	line("  Lane %s, suite %s (%s, %d held out%s; sha256 %.12s)", plan.Workload.Lane, plan.Suite.Name,
		format.Count(len(plan.Suite.Prompts), "prompt"), heldOut, unrun, plan.Suite.SHA256)
	upTo := ""
	if plan.AutoWaves {
		upTo = "at most "
	}
	line("  %s in %s: %s%s, %s", format.Count(len(plan.Arms), "arm"), recipe.Waves(plan), upTo, format.Count(preview.Launches, "launch"), work)
	switch {
	case preview.Seconds == nil:
		line("  Expected time unknown: %s", preview.Basis)
	case preview.SoonestS != nil:
		line("  About %s if the first look settles it, and %s at most, going by %s",
			format.Seconds(*preview.SoonestS), format.Seconds(*preview.Seconds), preview.Basis)
	default:
		line("  About %s, going by %s", format.Seconds(*preview.Seconds), preview.Basis)
	}
	for _, warning := range preview.Warnings {
		line("  Warning: %s", warning)
	}
}

func (c *cli) printArms(arms []preview.Arm) {
	for _, arm := range arms {
		c.say("")
		c.say("Arm %s", arm.Name)
		if arm.URL != "" {
			c.say("  attaches to %s", arm.URL)
		} else {
			c.say("  %s", format.CommandLine(arm.Env, arm.Command))
		}
		for _, remark := range lo.Compact([]string{arm.Fit, arm.Tried}) {
			c.paragraph("  ", remark)
		}
	}
}
