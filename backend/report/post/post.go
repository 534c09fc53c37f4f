// Package post checks a Markdown post against the results that it cites: each
// figure with a unit must match one of them, to the figure's own rounding.
//
// The workload, arm, scope, metric and direction that a sentence names rule out the numbers of others.
package post

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"assay/backend/analysis"
	"assay/internal/format"
)

// Status is what became of a figure or a citation.
type Status string

// The first four pass; the others are problems.
const (
	Sourced  Status = "sourced"
	Setting  Status = "setting"
	External Status = "external"
	Admitted Status = "admitted" // it rests on a weak result, and the post says so

	NoSource     Status = "no-source"
	Diagnostic   Status = "diagnostic" // or any other run that is not valid
	Retracted    Status = "retracted"
	Inconclusive Status = "inconclusive"
	Unresolved   Status = "unresolved" // a citation that names nothing
	NoFigure     Status = "no-figure"  // of a whole post, in which nothing was checked
)

// Unjudged is neither a pass nor a problem: it reads like a measurement, and the check cannot look it up.
const Unjudged Status = "unjudged"

// Passes reports whether the status lets a post through.
func (s Status) Passes() bool { return s == Sourced || s == Setting || s == External || s == Admitted }

// Finding is one figure of a post, or one citation that names nothing.
type Finding struct {
	Line   int    `json:"line"`
	Text   string `json:"text"`
	Status Status `json:"status"`
	Source string `json:"source,omitempty"` // the ID of the run or experiment that it matches
	Detail string `json:"detail,omitempty"`
	// Limits are those of the matched number.
	Limits []analysis.Limit `json:"limits,omitempty"`
}

// Report is the outcome of a check. The lists are in the order of the post's lines.
type Report struct {
	Post      string    `json:"post"`
	Citations []string  `json:"citations"`
	Figures   []Finding `json:"figures"`
	Problems  []Finding `json:"problems"`
	Unjudged  []Finding `json:"unjudged"`
}

// OK reports whether the post has no problem.
func (r Report) OK() bool { return len(r.Problems) == 0 }

// String lists the problems by line, for a terminal.
func (r Report) String() string {
	var text strings.Builder
	for _, problem := range slices.Concat(r.Problems, r.Unjudged) {
		fmt.Fprintln(&text, format.Plain(fmt.Sprintf("%s:%d: %s: %s", r.Post, problem.Line, problem.Text, problem.Detail)))
	}
	counts := map[Status]int{}
	for _, figure := range r.Figures {
		counts[figure.Status]++
	}
	fmt.Fprintf(&text, "Figures: %d (%d sourced, %d admitted as weak, %d settings, %d someone else's). Results cited: %d. Problems: %d.\n",
		len(r.Figures), counts[Sourced], counts[Admitted], counts[Setting], counts[External], len(r.Citations), len(r.Problems))
	if len(r.Unjudged) > 0 {
		fmt.Fprintf(&text, "Not judged: %d.\n", len(r.Unjudged))
	}
	if counts[NoSource] > 0 {
		text.WriteString("Cite a result with a link or footnote that holds its ID, or write (setting) or (external) after the figure.\n")
	}
	return text.String()
}

// Check reads a post, which name stands for in messages. resolve returns the
// results of one run or experiment; a *fault.Input from it makes the citation
// unresolved, and any other error ends the check.
func Check(name, markdown string, resolve func(id string) (analysis.Results, error)) (Report, error) {
	if err := checkSize(name, markdown); err != nil {
		return Report{}, err
	}
	doc := parse(markdown)
	report := Report{Post: name, Figures: []Finding{}, Unjudged: []Finding{}}
	cited, err := gather(doc.citations, resolve)
	if err != nil {
		return Report{}, err
	}
	report.Citations, report.Problems = cited.ids, cited.unresolved
	for _, passage := range doc.passages {
		report.Unjudged = append(report.Unjudged, passage.unjudged()...)
		for _, claim := range passage.claims() {
			finding := cited.judge(claim)
			report.Figures = append(report.Figures, finding)
			if !finding.Status.Passes() {
				report.Problems = append(report.Problems, finding)
			}
		}
	}
	if len(report.Figures) == 0 {
		report.Problems = append(report.Problems, Finding{
			Line: 1, Text: "the post", Status: NoFigure,
			Detail: "nothing was checked: no number in it has a unit that the check reads (tok/s, ms, s, %, x, W, J/token)",
		})
	}
	byLine := func(a, b Finding) int { return cmp.Compare(a.Line, b.Line) }
	slices.SortStableFunc(report.Figures, byLine)
	slices.SortStableFunc(report.Problems, byLine)
	slices.SortStableFunc(report.Unjudged, byLine)
	return report, nil
}
