package app

import (
	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"assay/backend/present"
	"assay/backend/service"
	"assay/internal/builds"
	"assay/internal/userfile"
)

func engineCommand(c *cli) *cobra.Command {
	command := &cobra.Command{
		Use:   "engine",
		Short: "List, keep, get and remove builds of an engine",
		Long: `List, keep, get and remove builds of an engine. A build's name goes wherever a program does:
as --engine, or as a recipe's key build.`,
		Example: "  assay engine keep base --command build/bin/llama-server\n  assay engine get b9222",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return c.withService(c.listBuilds) },
	}
	list := &cobra.Command{
		Use:   "list",
		Short: "List the kept builds and the releases",
		Args:  cobra.NoArgs,
		RunE:  command.RunE,
	}
	command.AddCommand(list, keepCommand(c), getCommand(c), removeBuildCommand(c))
	return command
}

func (c *cli) listBuilds(s *service.Service) error {
	all := s.Builds()
	switch {
	case c.json:
		return c.printJSON(map[string][]builds.Build{"builds": all})
	case len(all) == 0:
		c.printf("No builds yet. 'assay engine keep NAME' keeps yours, and 'assay engine get' installs a release.")
	default:
		c.show(present.Builds(all))
	}
	return nil
}

func keepCommand(c *cli) *cobra.Command {
	var program string
	command := &cobra.Command{
		Use:   "keep NAME",
		Short: "Save a build as it is now, with its own libraries and what it was built from",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return c.withService(func(s *service.Service) error {
				build, formerAs, err := s.KeepBuild(command.Context(), args[0], program)
				if err != nil {
					return err
				}
				if c.json {
					return c.printJSON(build)
				}
				c.paragraph("", present.Kept(build, formerAs))
				return nil
			})
		},
	}
	command.Flags().
		StringVar(&program, "command", "", "the `PROGRAM` (default: the one last kept as NAME, else llama-server)")
	return command
}

func getCommand(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:   "get [VERSION]",
		Short: "Install a release of llama.cpp; by default the newest, which becomes the usual one",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return c.withService(func(s *service.Service) error {
				build, err := s.GetRelease(command.Context(), lo.FirstOrEmpty(args), c.stderr)
				if err != nil {
					return err
				}
				if c.json {
					return c.printJSON(build)
				}
				c.say("%s is ready: %s", lo.CoalesceOrEmpty(build.Name, "llama.cpp"), build.Program)
				if usual := s.Setup().Engine(); build.Name != "" && !userfile.Same(usual, build.Program) {
					c.say("Use it with --engine %s. Without that, Assay launches %s.", build.Name, usual)
				}
				return nil
			})
		},
	}
}

func removeBuildCommand(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:   "remove NAME...",
		Short: "Delete kept builds or releases; their results stay in history",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, names []string) error {
			return c.withService(func(s *service.Service) error {
				for _, name := range names {
					if err := s.RemoveBuild(command.Context(), name); err != nil {
						return err
					}
					c.notef("Removed %s.", name)
				}
				if c.json {
					return c.printJSON(map[string][]string{"removed": names})
				}
				return nil
			})
		},
	}
}
