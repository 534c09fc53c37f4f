package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"assay/backend/analysis"
	"assay/backend/bundle"
	"assay/backend/bundle/reproduce"
	"assay/backend/recipe"
	"assay/backend/service"
	"assay/internal/format"
)

type reproduction struct {
	reproduce.Choices
	experiment  string
	yes, dryRun bool
}

func reproduceCommand(c *cli) *cobra.Command {
	var r reproduction
	command := &cobra.Command{
		Use:   "reproduce BUNDLE",
		Short: "Run a bundle's recipe here, and show claimed beside measured",
		Long: `Find the bundle's model by its hash, list how this machine and its engine
differ, run the recipe, and show claimed beside measured.

A recipe launches programs. The exact commands and their environment are shown
first, and nothing runs until you agree.`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			b, err := bundle.Open(args[0])
			if err != nil {
				return err
			}
			if b.Verification.Result == bundle.Inconsistent {
				c.notef("Nothing was run.")
				return c.printVerification(b.Verification)
			}
			claim, err := service.ClaimIn(b, r.experiment)
			if err != nil {
				return err
			}
			return c.withService(func(s *service.Service) error {
				return c.reproduce(command.Context(), s, claim, r)
			})
		},
	}
	flags := command.Flags()
	flags.BoolVarP(&r.yes, "yes", "y", false, "run without asking")
	flags.BoolVar(&r.dryRun, "dry-run", false, "show what would run, and stop")
	flags.StringVar(&r.experiment, "experiment", "", "which of the bundle's experiments, if it has several")
	flags.StringArrayVar(&r.Models, "model", nil, "a model file, or a folder to search by hash; may be repeated")
	flags.StringVar(&r.Command, "command", "", "the engine to launch, in place of the recipe's")
	flags.StringVar(&r.URL, "url", "", "the server to attach to, in place of the recipe's")
	flags.StringVar(&r.Suite, "suite", "", "the suite's file, if the bundle leaves out its prompts")
	flags.StringSliceVar(&r.Devices, "devices", nil, "devices to use, by the probe's ids")
	flags.IntVar(&r.Waves, "waves", 0, "launches of each arm, in place of the recipe's number")
	return command
}

func (c *cli) reproduce(ctx context.Context, s *service.Service, claim service.Claim, r reproduction) error {
	proposal, err := s.Propose(ctx, claim, r.Choices)
	if err != nil {
		return err
	}
	// With --json, what the user must read is no part of the result.
	shown := c
	if c.json {
		shown = &cli{stdout: c.stderr}
	}
	shown.printProposal(proposal)
	switch {
	case r.dryRun && c.json:
		return c.printJSON(proposal)
	case r.dryRun:
		return nil
	case !r.yes && !c.confirm(ctx, "Run this?"):
		return errors.New("nothing was run; to run these commands, answer y or add --yes")
	}
	id, err := s.Reproduce(proposal, proposal.Digest())
	if err != nil {
		return err
	}
	measured, err := c.follow(ctx, s, id)
	if err != nil {
		return err
	}
	if err := c.printBeside(id, proposal, claim.Results, measured); err != nil {
		return err
	}
	return failUnless(ctx.Err() == nil && !slices.ContainsFunc(measured.Runs, analysis.Summary.Violated))
}

func (c *cli) printProposal(p *reproduce.Proposal) {
	c.say("%s  %s", format.Line(p.Plan.Name), p.Claimed)
	if len(p.Differences) == 0 {
		c.printf("\nNo difference from the claim's machine, engine or model was found.")
	} else {
		c.printf("")
		table := c.table("DIFFERS", "CLAIMED", "HERE")
		for _, d := range p.Differences {
			table.row(d.Field, d.Claimed, d.Here)
		}
		table.flush()
	}
	for _, change := range p.Changes {
		c.paragraph("- ", change)
	}
	c.printf("\nThis would run as you, with your environment, for %s:", recipe.Waves(p.Plan))
	for _, launch := range p.Launches {
		c.say("\n  # %s", format.Line(launch.Arm))
		c.lines("  ", strings.Join(launch.Lines(), "\n"))
	}
	c.printf("")
}

func (c *cli) printBeside(id string, proposal *reproduce.Proposal, claimed, measured analysis.Results) error {
	beside := reproduce.SetBeside(claimed, measured)
	if c.json {
		return c.printJSON(struct {
			analysis.Results
			Claimed  analysis.Results    `json:"claimed"`
			Proposal *reproduce.Proposal `json:"proposal"`
			Beside   reproduce.Beside    `json:"beside"`
		}{measured, claimed, proposal, beside})
	}
	c.paragraph("Claimed:  ", cmp.Or(beside.Claimed, "chosen runs, with no verdict."))
	c.paragraph("Measured: ", beside.Measured)
	if len(beside.Changes) > 0 {
		c.say("\nChange in %s against the control", beside.Changes[0].Claimed.Metric.Spec().Noun)
		table := c.table("ARM", "WORK", "CLAIMED", "MEASURED", "FINDING")
		for _, change := range beside.Changes {
			there, here := change.Figures()
			table.row(change.Claimed.Candidate, change.Work(), there, here, string(change.Finding))
		}
		table.flush()
	}
	for _, arm := range beside.Arms {
		c.say("\n%s", format.Line(arm.Name))
		table := c.table("METRIC", "WORK", "CLAIMED", "MEASURED", "CHANGE", "INTERVAL", "VERDICT")
		for _, row := range arm.Rows {
			label, unit, _ := analysis.Explain(row.Metric)
			table.row(label+", "+unit, row.Work(), format.Number(row.Claimed), format.Number(row.Measured), format.Change(row.ChangePct), row.Interval(), string(row.Verdict))
		}
		table.flush()
		for _, d := range arm.Differences {
			c.paragraph("  ", fmt.Sprintf("Differs in %s: %s there, %s here.", d.Field, d.Control, d.Candidate))
		}
		for _, text := range lo.Compact([]string{arm.Withheld, arm.Outputs}) {
			c.paragraph("  ", text)
		}
		c.printLimits(arm.Limits)
	}
	c.printf("\n'assay show %s' has the new runs.", id)
	return nil
}
