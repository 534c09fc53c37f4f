package app

import (
	"cmp"

	"github.com/spf13/cobra"

	"assay/backend/service"
	"assay/internal/fault"
	"assay/internal/format"
)

func reportCommand(c *cli) *cobra.Command {
	var request service.ExportRequest
	var path, kind, post string
	command := &cobra.Command{
		Use:   "report ID... | --check POST.md",
		Short: "Write a report in which every number has a source, or check a post",
		Long: `Write a report on runs or experiments, in Markdown or as one HTML file.

With --check, read a post and hold each of its figures against the runs that it
cites, from history or from a bundle beside the post. That exits 1 if a figure
has no source, or rests on a diagnostic, retracted or inconclusive result.`,
		Args: func(command *cobra.Command, args []string) error {
			if post != "" {
				return cobra.ExactArgs(0)(command, args)
			}
			return cobra.MinimumNArgs(1)(command, args)
		},
		RunE: func(_ *cobra.Command, ids []string) (err error) {
			if post != "" {
				return c.withService(func(s *service.Service) error { return c.checkPost(s, post) })
			}
			request.IDs = ids
			if request.Format, err = service.FormatOf(kind, path, service.Markdown); err != nil {
				return err
			}
			if request.Format != service.Markdown && request.Format != service.HTML {
				return &fault.Input{Problem: "a report is markdown or html, not " + string(request.Format), Fix: "'assay export' writes the other formats"}
			}
			if request.Short && request.Format != service.Markdown {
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
	flags.StringVar(&post, "check", "", "check this Markdown post instead")
	command.MarkFlagsMutuallyExclusive("check", "output")
	for _, other := range []string{"check", "title", "front-matter", "tags", "summary"} {
		command.MarkFlagsMutuallyExclusive("short", other)
	}
	return command
}

func (c *cli) checkPost(s *service.Service, path string) error {
	checked, err := s.PostChecker().CheckFile(path)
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
