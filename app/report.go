package app

import (
	"cmp"

	"github.com/spf13/cobra"

	"assay/backend/service"
	"assay/backend/service/sharing"
	"assay/internal/fault"
	"assay/internal/format"
)

func reportCommand(c *cli) *cobra.Command {
	var request sharing.ExportRequest
	var path, kind, check, link string
	command := &cobra.Command{
		Use:   "report ID... | --check POST.md | --link POST.md",
		Short: "Write a report in which every number has a source, or check a post",
		Long: `Write a report on runs or experiments, in Markdown or as one HTML file.

With --check, read a post and say what each of its figures is, in the results
that it cites from history or from a bundle beside it. A figure must link to one
finding, or stand in a line that Assay wrote. That exits 1 if one does not, or
rests on a diagnostic, retracted or inconclusive result without saying so.

--link first edits the post: it links each figure that just one finding fits.`,
		Args: func(command *cobra.Command, args []string) error {
			if check != "" || link != "" {
				return cobra.ExactArgs(0)(command, args)
			}
			return cobra.MinimumNArgs(1)(command, args)
		},
		RunE: func(_ *cobra.Command, ids []string) (err error) {
			if check != "" || link != "" {
				return c.withService(func(s *service.Service) error {
					if link != "" {
						return c.printChecked(s.PostChecker().LinkFile(link))
					}
					return c.printChecked(s.PostChecker().CheckFile(check))
				})
			}
			request.IDs = ids
			if request.Format, err = sharing.FormatOf(kind, path, sharing.Markdown); err != nil {
				return err
			}
			if request.Format != sharing.Markdown && request.Format != sharing.HTML {
				return &fault.Input{Problem: "a report is markdown or html, not " + string(request.Format), Fix: "'assay export' writes the other formats"}
			}
			if request.Short && request.Format != sharing.Markdown {
				return &fault.Input{Problem: "a short post is Markdown", Fix: "leave out --short, or write to a .md file"}
			}
			return c.export(request, cmp.Or(path, standardOutput))
		},
	}
	flags := command.Flags()
	flags.StringVarP(&path, "output", "o", "", "file to write (default: standard output)")
	flags.StringVar(&kind, "format", "", "markdown or html (default: by the file's ending, else markdown)")
	flags.StringVar(&request.Front.Title, "title", "", "the title (default: the recipe's name)")
	flags.BoolVar(&request.Front.Matter, "front-matter", false, "begin Markdown with tags and summary, taken from the runs")
	flags.StringSliceVar(&request.Front.Tags, "tags", nil, "tags for the front matter, parted by commas")
	flags.StringVar(&request.Front.Summary, "summary", "", "summary for the front matter")
	flags.BoolVar(&request.Short, "short", false, "at most 15 lines of Markdown, for a pull request or a forum")
	flags.BoolVar(&request.LeaveOut.WithSessions, "with-sessions", false, withSessionsHelp)
	flags.StringVar(&check, "check", "", "check this Markdown post instead")
	flags.StringVar(&link, "link", "", "link this post's figures to their findings, in place, then check it")
	command.MarkFlagsMutuallyExclusive("check", "link", "output")
	for _, other := range []string{"check", "link", "title", "front-matter", "tags", "summary"} {
		command.MarkFlagsMutuallyExclusive("short", other)
	}
	return command
}

func (c *cli) printChecked(checked sharing.CheckedPost, err error) error {
	if err != nil {
		return err
	}
	for _, note := range checked.Notes {
		c.notef("%s", format.Line(note))
	}
	if !c.json {
		c.lines("", checked.String())
	} else if err := c.printJSON(checked); err != nil {
		return err
	}
	return failUnless(checked.OK)
}
