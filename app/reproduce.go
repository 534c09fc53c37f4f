package app

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/bundle"
	"assay/backend/bundle/reproduce"
	"assay/backend/service"
	"assay/backend/service/sharing"
)

type reproduction struct {
	reproduce.Choices
	experiment, build string
	yes, dryRun       bool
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
			claim, err := sharing.ClaimIn(b, r.experiment)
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
	flags.StringVar(&r.build, "engine", "", "the same, as a kept `BUILD` or a release")
	flags.StringVar(&r.URL, "url", "", "the server to attach to, in place of the recipe's")
	flags.StringVar(&r.Suite, "suite", "", "the suite's file, if the bundle leaves out its prompts")
	flags.StringSliceVar(&r.Devices, "devices", nil, "devices to use, by the probe's ids")
	flags.IntVar(&r.Waves, "waves", 0, "launches of each arm, in place of the recipe's number")
	return command
}

func (c *cli) reproduce(ctx context.Context, s *service.Service, claim sharing.Claim, r reproduction) error {
	if err := c.useBuild(ctx, s, r.build, &r.Command); err != nil {
		return err
	}
	proposal, err := s.Propose(ctx, claim, r.Choices)
	if err != nil {
		return err
	}
	// With --json, what the user must read is no part of the result.
	shown := c
	if c.json {
		shown = &cli{stdout: c.stderr}
	}
	shown.print(proposal.Document())
	shown.printf("")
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

func (c *cli) printBeside(id string, proposal *reproduce.Proposal, claimed, measured findings.Results) error {
	beside := reproduce.SetBeside(claimed, measured)
	if c.json {
		return c.printJSON(struct {
			findings.Results
			Claimed  findings.Results    `json:"claimed"`
			Proposal *reproduce.Proposal `json:"proposal"`
			Beside   reproduce.Beside    `json:"beside"`
		}{measured, claimed, proposal, beside})
	}
	c.print(beside.Document(proposal.Claimed, id))
	c.printf("\n'assay show %s' has the new runs.", id)
	return nil
}
