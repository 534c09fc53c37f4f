package bundle

import (
	"fmt"
	"strings"

	"assay/backend/analysis"
	"assay/backend/internal/document"
	"assay/backend/internal/redact"
)

// aboutBundle ends index.html with what the bundle holds and how to check it.
func aboutBundle(set analysis.Set, m Manifest) []document.Block {
	link := func(path, what string) document.Paragraph {
		return document.Paragraph{Text: document.Text{{Text: path, Style: document.Code, Link: "./" + path}, {Text: ": " + what}}}
	}
	files := document.List{
		link(resultsFile, "every number and verdict, with its limits"),
		link(runsSheet, "one row a run"),
		link(comparisonSheet, "one row a comparison"),
		link(manifestFile, "the SHA-256 of each file"),
	}
	for _, experiment := range set.Experiments {
		if experiment.Plan.Recipe != "" {
			files = append(files, link(experimentPath(experiment.ID, recipeFile), "the recipe of "+experiment.Plan.Name))
		}
	}
	files = append(files, document.Paragraph{Text: document.Text{{Text: "runs/", Style: document.Code}, {Text: ": each run's identity, hardware, token times and telemetry"}}})

	origin := fmt.Sprintf("Written by Assay %s, with version %d of the formulas. Private text reads %s.", m.Assay, m.Formulas, redact.Placeholder)
	if names := m.LeftOut.Names(); len(names) > 0 {
		origin += " Left out: " + strings.Join(names, ", ") + "."
	}
	return []document.Block{
		document.Heading{Level: 2, Text: "This bundle"},
		document.Paragraph{Text: document.Words(origin), Claim: "origin of the bundle"},
		files,
		document.Paragraph{Text: document.Text{
			{Text: "assay verify", Style: document.Code}, {Text: " recomputes this page from the raw events. " + proves + " "},
			{Text: "assay reproduce", Style: document.Code}, {Text: " measures it again on your machine."},
		}},
	}
}
