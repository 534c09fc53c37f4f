package app

import (
	"errors"
	"slices"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"assay/backend/analysis/findings"
	"assay/backend/service"
	"assay/backend/service/sharing"
)

func importCommand(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:   "import FILE...",
		Short: "Add bundles, or other tools' results, to history",
		Long: `Add bundles, or other tools' results, to history: llama.cpp's benchmarks and
llama-perplexity, llama-benchy, vLLM, SGLang, guidellm, aiperf, Lemonade, Ollama
or the B70 lab. The format is told from the content. Importing twice adds
nothing, and nothing in a file is ever run.

If a file cannot be read (exit 2), or a bundle does not verify (exit 1), none is imported.`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, paths []string) error {
			var files []*sharing.ImportedFile
			var problems []error
			for _, path := range paths {
				file, err := sharing.OpenImport(path)
				files, problems = append(files, file), append(problems, err)
			}
			if err := errors.Join(problems...); err != nil {
				if len(paths) > 1 {
					c.notef("Nothing was imported. Leave out or mend these files:")
				}
				return err
			}
			if refused, found := lo.Find(files, (*sharing.ImportedFile).Refused); found {
				c.notef("Nothing was imported.")
				return c.printVerification(*refused.Verification)
			}
			return c.withService(func(s *service.Service) error {
				if err := s.Import(files...); err != nil {
					return err
				}
				return c.printImports(s, files)
			})
		},
	}
}

func (c *cli) printImports(s *service.Service, files []*sharing.ImportedFile) error {
	results, err := s.Results(slices.Concat(lo.Map(files, func(f *sharing.ImportedFile, _ int) []string { return f.Runs })...)...)
	if err != nil {
		return err
	}
	if c.json {
		for i := range results.Runs {
			results.Runs[i].Requests, results.Runs[i].Canaries = nil, nil
		}
		return c.printJSON(struct {
			findings.Results
			Added int                     `json:"added"`
			Files []*sharing.ImportedFile `json:"files"`
		}{results, lo.SumBy(files, func(f *sharing.ImportedFile) int { return len(f.Added) }), files})
	}
	for _, file := range files {
		c.say("%s (%s): %s", file.Name, file.Kind, file.Sentence())
		for _, skip := range file.Skipped {
			c.say("  skipped line %d: %s", skip.Line, skip.Reason)
		}
		for _, note := range file.Notes {
			c.paragraph("  ", note)
		}
	}
	c.printf("")
	return c.printResults(results)
}
