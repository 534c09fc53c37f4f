package app

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"assay/backend/record"
	"assay/backend/store"
	"assay/internal/fault"
	"assay/internal/format"
)

const maxRemarkBytes = 16 << 10

func noteCommand(c *cli) *cobra.Command {
	return c.remarkCommand("note", "TEXT", "Set the note on a run, an arm or an experiment", func(on *record.Curation) *string { return &on.Note })
}

func closeCommand(c *cli) *cobra.Command {
	return c.remarkCommand("close", "REASON", "Close an idea as negative; planning it again recalls the reason", func(on *record.Curation) *string { return &on.Negative })
}

func retractCommand(c *cli) *cobra.Command {
	return c.remarkCommand("retract", "REASON", "Retract runs: they stay visible, and are never a record", func(on *record.Curation) *string { return &on.Retracted })
}

// remarkCommand sets or takes back one text of a curation.
func (c *cli) remarkCommand(name, what, short string, field func(*record.Curation) *string) *cobra.Command {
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
			return c.curate(args[0], len(text), func(on *record.Curation) { *field(on) = text })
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
			tags := lo.Map(args[1:], func(tag string, _ int) string { return format.Line(tag) })
			if slices.Contains(tags, "") {
				return &fault.Input{Problem: "a tag is empty", Fix: "give a word or two for each"}
			}
			return c.curate(args[0], len(strings.Join(tags, "")), func(on *record.Curation) {
				on.Tags = lo.Ternary(undo, lo.Without(on.Tags, tags...), lo.Union(on.Tags, tags))
			})
		},
	}
	command.Flags().BoolVar(&undo, "undo", false, "remove these tags")
	return command
}

func (c *cli) curate(id string, textBytes int, change func(*record.Curation)) error {
	if textBytes > maxRemarkBytes {
		return &fault.Input{Problem: "the text is longer than " + format.Bytes(maxRemarkBytes), Fix: "shorten it"}
	}
	return c.withStore(func(history *store.Store) error {
		selection, err := history.Select(id)
		if err != nil {
			return err
		}
		if err := history.Curate(selection.RunIDs, change); err != nil {
			return err
		}
		if c.json {
			return c.printJSON(map[string]any{"changed": selection.RunIDs})
		}
		c.say("Changed %s: %s", format.Count(len(selection.RunIDs), "run"), strings.Join(selection.RunIDs, " "))
		return nil
	})
}
