package app

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"assay/backend/service"
	"assay/backend/service/history"
	"assay/internal/fault"
	"assay/internal/format"
)

func noteCommand(c *cli) *cobra.Command {
	return c.remarkCommand("note", "TEXT", "Set the note on a run, an arm or an experiment", history.Note)
}

func closeCommand(c *cli) *cobra.Command {
	return c.remarkCommand("close", "REASON", "Close an idea as negative; planning it again recalls the reason", history.Negative)
}

func retractCommand(c *cli) *cobra.Command {
	return c.remarkCommand("retract", "REASON", "Retract runs: they stay visible, and are never a record", history.Retracted)
}

// remarkCommand sets or takes back one text of a curation.
func (c *cli) remarkCommand(name, what, short string, remark history.Remark) *cobra.Command {
	var undo bool
	command := &cobra.Command{
		Use:   name + " ID " + what,
		Short: short,
		Args:  cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			text := strings.TrimSpace(strings.Join(args[1:], " "))
			if undo != (text == "") {
				return &fault.Input{
					Problem: fmt.Sprintf("%s takes either a %s or --undo", name, strings.ToLower(what)),
					Fix:     fmt.Sprintf("assay %s %s \"%s\"", name, format.Line(args[0]), what),
				}
			}
			return c.curate(func(s *service.Service) ([]string, error) { return s.SetRemark(args[0], remark, text) })
		},
	}
	command.Flags().BoolVar(&undo, "undo", false, "take it back")
	return command
}

func tagCommand(c *cli) *cobra.Command {
	var undo bool
	command := &cobra.Command{
		Use:   "tag ID TAG...",
		Short: "Tag a run, an arm or an experiment",
		Args:  cobra.MinimumNArgs(2),
		RunE: func(_ *cobra.Command, args []string) error {
			return c.curate(func(s *service.Service) ([]string, error) { return s.Tag(args[0], args[1:], undo) })
		},
	}
	command.Flags().BoolVar(&undo, "undo", false, "remove these tags")
	return command
}

func (c *cli) curate(change func(*service.Service) (runIDs []string, err error)) error {
	return c.withService(func(s *service.Service) error {
		changed, err := change(s)
		if err != nil {
			return err
		}
		if c.json {
			return c.printJSON(map[string]any{"changed": changed})
		}
		c.say("Changed %s: %s", format.Count(len(changed), "run"), strings.Join(changed, " "))
		return nil
	})
}
