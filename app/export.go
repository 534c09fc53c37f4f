package app

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"assay/backend/bundle"
	"assay/backend/record"
	"assay/backend/service"
	"assay/backend/service/sharing"
	"assay/internal/fault"
	"assay/internal/format"
)

// standardOutput is the name of the file that is no file.
const standardOutput = "-"

const withSessionsHelp = "include the text of a recorded agent's requests"

func exportCommand(c *cli) *cobra.Command {
	var request sharing.ExportRequest
	var path, kind string
	command := &cobra.Command{
		Use:   "export ID... [-o FILE]",
		Short: "Save runs as a bundle that anyone can verify, or for another tool",
		Long: `Save runs or experiments as a bundle: one zip with the recipe, the raw events,
the results and a page that opens without Assay. With --format, save them as
CSV, as JSON or as a LocalMaxxing submission.

A bundle holds your prompts, the outputs, attached files and logs, and says so.
The engine's uncommitted source stays here, unless you add --with-source.
So does the text of a recorded agent, unless you add --with-sessions.

Removed are: flags and variables named as keys, tokens or passwords, well-known
token shapes, logins, webhooks, e-mail addresses, home folders, user and host
names, serial numbers, and each line of redact.txt in Assay's home.`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, ids []string) (err error) {
			request.IDs = ids
			if request.Format, err = sharing.FormatOf(kind, path, sharing.Bundle); err != nil {
				return err
			}
			return c.export(request, path)
		},
	}
	flags := command.Flags()
	flags.StringVarP(&path, "output", "o", "", "file to write, or - for standard output (default: named after the recipe)")
	flags.StringVar(&kind, "format", "", "bundle, csv, json or localmaxxing (default: by the file's ending, else bundle)")
	flags.BoolVar(&request.LeaveOut.Prompts, "no-prompts", false, "leave out the prompts and their known answers")
	flags.BoolVar(&request.LeaveOut.Outputs, "no-outputs", false, "leave out the model's outputs")
	flags.BoolVar(&request.LeaveOut.Logs, "no-logs", false, "leave out the engine's logs")
	flags.BoolVar(&request.LeaveOut.WithSource, "with-source", false, "include the uncommitted changes of the engine's checkout")
	flags.BoolVar(&request.LeaveOut.WithSessions, "with-sessions", false, withSessionsHelp)
	flags.StringVar(&request.HubID, "hf-id", "", "for localmaxxing: the model on Hugging Face, as OWNER/REPO")
	return command
}

// exported is what export and report print as JSON.
type exported struct {
	File        string            `json:"file"`
	Format      sharing.Format    `json:"format"`
	Bytes       int64             `json:"bytes"`
	Experiments []string          `json:"experiments"`
	Runs        []string          `json:"runs"`
	LeftOut     sharing.LeaveOut  `json:"left_out"`
	Holds       []sharing.Content `json:"holds,omitempty"`
	Removed     []sharing.Removal `json:"removed"`
	Files       []bundle.Entry    `json:"files,omitempty"`
}

func (c *cli) export(request sharing.ExportRequest, path string) error {
	return c.withService(func(s *service.Service) error {
		e, err := s.PrepareExport(request)
		if err != nil {
			return err
		}
		if path == standardOutput {
			return c.exportToOutput(e)
		}
		path = cmp.Or(path, e.Name())
		if err := s.SaveExport(path, e); err != nil {
			return err
		}
		return c.printExported(e, path)
	})
}

func (c *cli) exportToOutput(e *sharing.Export) error {
	if _, isTerminal := terminalWidth(c.stdout); e.Format == sharing.Bundle && (isTerminal || c.json) {
		return &fault.Input{Problem: "a bundle is a zip, which is neither text nor JSON", Fix: "name a file with -o"}
	}
	if line := e.Leaving(); line != "" {
		c.notef("%s", line)
	}
	if !c.json || e.Format == sharing.JSON || e.Format == sharing.LocalMaxxing {
		return e.Write(c.stdout)
	}
	var text strings.Builder
	if err := e.Write(&text); err != nil {
		return err
	}
	return c.printJSON(map[string]any{"format": e.Format, "text": text.String()})
}

func (c *cli) printExported(e *sharing.Export, path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if c.json {
		return c.printJSON(exported{
			File: path, Format: e.Format, Bytes: info.Size(), LeftOut: e.LeaveOut, Removed: e.Removed, Files: e.Files,
			Holds:       e.Contents(),
			Experiments: lo.Map(e.Set.Experiments, func(x record.Experiment, _ int) string { return x.ID }),
			Runs:        lo.Map(e.Set.Runs, func(run record.Run, _ int) string { return run.ID }),
		})
	}
	c.say("Wrote %s: %s, %s.", path, format.Count(len(e.Set.Runs), "run"), format.Bytes(info.Size()))
	if line := e.Leaving(); line != "" {
		c.say("%s", line)
	}
	if len(e.Removed) > 0 {
		c.say("Removed: %s.", strings.Join(lo.Map(e.Removed, func(r sharing.Removal, _ int) string {
			return fmt.Sprintf("%s in %s", r.Kind, format.Count(r.Places, "place"))
		}), ", "))
	}
	if names := e.LeaveOut.Names(); len(names) > 0 {
		c.say("Left out: %s.", strings.Join(names, ", "))
	}
	return nil
}
