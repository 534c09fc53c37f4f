// Package post checks the figures of a Markdown post, and links them to findings.
//
// A figure is traced in one of two ways. It links to one finding, and equals it to its rounding.
// Or it stands in a paragraph or table row that Assay writes, word for word, for a cited result.
// The check says what each figure is. It does not read the sentence, and claims nothing about it.
package post

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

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

// Unjudged is neither a pass nor a problem: no finding has the number's unit.
const Unjudged Status = "unjudged"

// Passes reports whether the status lets a post through.
func (s Status) Passes() bool { return s == Sourced || s == Setting || s == External || s == Admitted }

// Entry is one figure of a post, or one citation that names nothing.
type Entry struct {
	Line   int    `json:"line"`
	Text   string `json:"text"`
	Status Status `json:"status"`
	Detail string `json:"detail,omitempty"`
	// Context is the sentence or row that it stands in.
	Context string `json:"context,omitempty"`
	// Source is the ID of the run or experiment that it is traced to.
	Source string `json:"source,omitempty"`
	// Address and Limits are those of the finding that it links to.
	Address string           `json:"address,omitempty"`
	Limits  []analysis.Limit `json:"limits,omitempty"`
	// Generated says that it stands in a paragraph or row as Assay writes it.
	Generated bool `json:"generated,omitempty"`
	// Choices are the findings that a figure without a link could be.
	Choices []Choice `json:"choices,omitempty"`

	offset int // in the post
}

// IsProblem reports whether the entry fails the post.
func (e Entry) IsProblem() bool { return !e.Status.Passes() && e.Status != Unjudged }

// Choice is a finding that a figure fits.
type Choice struct {
	Address string `json:"address"`
	Detail  string `json:"detail"`
}

// Report is the outcome of a check. The lists are in the order of the post's lines.
type Report struct {
	Post      string   `json:"post"`
	Citations []string `json:"citations"`
	Figures   []Entry  `json:"figures"`
	Problems  []Entry  `json:"problems"`
	Unjudged  []Entry  `json:"unjudged"`
	// Linked counts the links that Link added.
	Linked int `json:"linked,omitempty"`
}

// OK reports whether the post has no problem.
func (r Report) OK() bool { return len(r.Problems) == 0 }

// Listed is what the writer should read: every entry but the figures in Assay's own lines.
func (r Report) Listed() []Entry {
	passed := lo.Filter(r.Figures, func(e Entry, _ int) bool { return e.Status.Passes() && !e.Generated })
	return byLine(slices.Concat(passed, r.Problems, r.Unjudged))
}

func byLine(entries []Entry) []Entry {
	slices.SortStableFunc(entries, func(a, b Entry) int { return cmp.Or(a.Line-b.Line, a.offset-b.offset) })
	return entries
}

// Summary says in a line what became of the figures.
func (r Report) Summary() string {
	kinds := lo.PartitionBy(r.Figures, Entry.kind)
	counts := lo.Map(kinds, func(alike []Entry, _ int) string { return fmt.Sprint(len(alike), " ", alike[0].kind()) })
	summary := strings.TrimSuffix(format.Count(len(r.Figures), "figure")+": "+strings.Join(counts, ", "), ": ") + "."
	if r.Linked > 0 {
		summary = "Added " + format.Count(r.Linked, "link") + ". " + summary
	}
	if slices.ContainsFunc(r.Figures, func(e Entry) bool { return e.Address != "" }) {
		summary += " Only the numbers are checked: read each sentence against what its figures are."
	}
	return summary
}

func (e Entry) kind() string {
	switch {
	case e.Generated:
		return "in lines that Assay wrote"
	case e.Status == Sourced || e.Status == Admitted:
		return "traced to a result"
	case e.Status == Setting:
		return "marked as a setting"
	case e.Status == External:
		return "marked as someone else's"
	case e.Status == NoSource:
		return "not traced"
	}
	return "from a weak result without saying so"
}

// String quotes each sentence, and says under it what its figures are.
func (r Report) String() string {
	var lines []string
	quoted := ""
	for _, e := range r.Listed() {
		if e.Context != quoted && e.Context != "" {
			lines, quoted = append(lines, "> "+e.Context), e.Context
		}
		verdict := lo.Ternary(e.IsProblem(), "PROBLEM: ", "")
		lines = append(lines, fmt.Sprintf("%s:%d: %s: %s%s", r.Post, e.Line, e.Text, verdict, e.Detail))
		for _, choice := range e.Choices {
			lines = append(lines, "    #"+choice.Address+"  "+choice.Detail)
		}
	}
	lines = append(lines, r.Summary(), fmt.Sprintf("Problems: %d.\n", len(r.Problems)))
	return format.Plain(strings.Join(lines, "\n"))
}
