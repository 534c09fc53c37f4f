package bundle

import (
	"fmt"
	"strings"

	"assay/backend/analysis/findings"
	"assay/backend/internal/redact"
	"assay/internal/doc"
)

// aboutBundle ends index.html with what the bundle holds and how to check it.
func aboutBundle(set findings.Set, m Manifest) []doc.Block {
	link := func(path, what string) doc.Paragraph {
		return doc.Paragraph{Text: doc.Text{{Text: path, Style: doc.Code, Link: "./" + path}, {Text: ": " + what}}}
	}
	files := doc.List{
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
	files = append(files, doc.Paragraph{Text: doc.Text{{Text: "runs/", Style: doc.Code}, {Text: ": each run's identity, hardware, token times and telemetry"}}})

	origin := fmt.Sprintf("Written by Assay %s, with version %d of the formulas. Private text reads %s.", m.Assay, m.Formulas, redact.Placeholder)
	if names := m.LeftOut.Names(); len(names) > 0 {
		origin += " Left out: " + strings.Join(names, ", ") + "."
	}
	return []doc.Block{
		doc.Heading{Level: 2, Text: "This bundle"},
		doc.Paragraph{Text: doc.Words(origin), Name: "origin of the bundle"},
		files,
		doc.Paragraph{Text: doc.Text{
			{Text: "assay verify", Style: doc.Code}, {Text: " recomputes this page from the raw events. " + proves + " "},
			{Text: "assay reproduce", Style: doc.Code}, {Text: " measures it again on your machine."},
		}},
	}
}
