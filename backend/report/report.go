// Package report writes results for readers and for other tools: a report in
// Markdown or HTML, history as CSV or JSON, and a LocalMaxxing submission.
// It takes records that are already redacted.
package report

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/present"
	"assay/backend/present/sheet"
	"assay/internal/format"
)

// Front is what stands at the top of a report. All of it is optional.
type Front struct {
	Title string
	// Matter puts Tags and Summary before a Markdown report's title, as YAML.
	// By default they are the runs' tags and the outcome.
	Matter  bool
	Tags    []string
	Summary string
}

// Markdown writes a report without charts.
func Markdown(w io.Writer, set findings.Set, front Front) error {
	results := set.Results()
	text := present.Report(set, results)
	text.Title = cmp.Or(front.Title, text.Title)
	matter := ""
	if front.Matter || len(front.Tags) > 0 || front.Summary != "" {
		if len(front.Tags) == 0 {
			front.Tags = tagsOf(set)
		}
		// JSON is YAML, and needs no care for quoting.
		matter = fmt.Sprintf("---\ntags: %s\nsummary: %s\n---\n\n", compact(front.Tags), compact(cmp.Or(front.Summary, present.Abstract(set, results))))
	}
	_, err := io.WriteString(w, matter+text.Markdown())
	return err
}

// Short writes one result in at most 15 lines of Markdown, for a pull request or a forum.
func Short(w io.Writer, set findings.Set) error {
	text, err := present.Short(set, set.Results())
	if err == nil {
		_, err = io.WriteString(w, text.Markdown())
	}
	return err
}

// HTML writes a report as one file that loads nothing.
func HTML(w io.Writer, set findings.Set, front Front) error {
	text := present.Report(set, set.Results())
	text.Title = cmp.Or(front.Title, text.Title)
	_, err := io.WriteString(w, text.HTML())
	return err
}

func tagsOf(set findings.Set) []string {
	tags := []string{}
	for _, run := range set.Runs {
		tags = append(tags, run.Curation.Tags...)
		tags = append(tags, string(run.Identity.Engine.Kind), string(run.Workload.Lane))
	}
	return lo.Uniq(lo.Compact(tags))
}

func compact[T string | []string](value T) string {
	var text strings.Builder
	_ = format.JSON(&text, value, "") // strings always encode
	return strings.TrimSpace(text.String())
}

// CSV writes one row a run.
func CSV(w io.Writer, runs iter.Seq2[analysis.Summary, error]) error { return sheet.Runs(w, runs) }

// JSON writes results in the shape that 'assay show --json' prints.
func JSON(w io.Writer, results findings.Results) error { return indented(w, results) }

func indented(w io.Writer, value any) error { return format.JSON(w, value, "  ") }

// JSONRuns writes runs in the shape that 'assay history --json' prints, without holding them all.
func JSONRuns(w io.Writer, runs iter.Seq2[analysis.Summary, error]) error {
	return indented(w, map[string]any{"comparisons": []findings.Comparison{}, "runs": format.Lazy[analysis.Summary](runs)})
}
