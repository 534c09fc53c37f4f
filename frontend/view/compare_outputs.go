package view

import (
	"cmp"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/present"
	"assay/backend/record"
	"assay/internal/doc"
	"assay/internal/format"
)

// Outputs is the requests behind a row of a comparison, with one prompt's outputs side by side.
type Outputs struct {
	present.Result
	// Shown is the arms that are listed, and Metric the figure that they are listed by.
	Shown   []present.Arm
	Metric  analysis.Metric
	Filter  present.Filter
	Prompts []present.Prompt
	More    bool
	Chosen  present.Prompt
	Sides   []OutputSide // one or two
}

// OutputSide is one launch's answer to the chosen prompt.
type OutputSide struct {
	present.Answer
	Field string // the parameter that chooses it
	Raw   record.Request
}

func (o Outputs) title() string {
	return cmp.Or(o.Filter.Workload, o.Filter.Level, map[analysis.Scope]string{
		analysis.Development: "All development work", analysis.HeldOut: "All held-out work",
	}[o.Filter.Scope], "All requests")
}

func (o Outputs) promptAddress(prompt present.Prompt) string {
	shown := lo.Ternary(len(o.Shown) == 2, o.Shown[len(o.Shown)-1].Name, "")
	return o.OutputsPage("scope", string(o.Filter.Scope), "workload", o.Filter.Workload, "level", o.Filter.Level,
		"metric", string(o.Metric), "show", shown, "prompt", prompt.Key)
}

func (o Outputs) table() doc.Section {
	address := func(prompt present.Prompt) string { return o.promptAddress(prompt) + "#outputs" }
	section := present.PromptTable(o.Shown, o.Prompts, o.Chosen.Key, o.Metric, address)
	if o.More {
		section.About += fmt.Sprintf(" These are the first %d; a run's own page has all.", len(o.Prompts))
	}
	return section
}

// text is what was hashed: the reasoning, then the answer.
func (s OutputSide) text() string { return s.Raw.Reasoning + s.Raw.Output }

// leftOut reports that an export dropped the text.
func (s OutputSide) leftOut() bool {
	return s.text() == "" && s.Raw.Stated != nil && !s.Raw.Stated.Empty
}

// parting is the byte at which the two outputs part, or -1 if they do not or it cannot be told.
func (o Outputs) parting() int {
	if len(o.Sides) < 2 || o.Sides[0].leftOut() || o.Sides[1].leftOut() {
		return -1
	}
	offset, same := analysis.Diverge(o.Sides[0].text(), o.Sides[1].text())
	if same {
		return -1
	}
	return offset
}

func (o Outputs) finding() (tone, text string) {
	if len(o.Sides) < 2 {
		return "info", "Only one launch answered this prompt."
	}
	left, right := o.Sides[0], o.Sides[1]
	switch parting := o.parting(); {
	case parting == 0:
		return "warn", "The outputs differ from the first character."
	case parting > 0:
		return "warn", fmt.Sprintf("The outputs part after %s, at the mark.", format.Count(utf8.RuneCountInString(left.text()[:parting]), "character"))
	case left.Raw.Error != "" || right.Raw.Error != "":
		return "warn", "A request failed, so the outputs cannot be compared."
	case left.Raw.OutputSHA256 == "" || right.Raw.OutputSHA256 == "":
		return "info", "The outputs were not recorded, so they cannot be compared."
	case left.Raw.OutputSHA256 == right.Raw.OutputSHA256:
		return "good", "The two outputs are the same text."
	}
	return "warn", "The outputs differ, by their hashes. The export left out or redacted the place where they part."
}

// outputPiece is a stretch of one side's text.
type outputPiece struct {
	text              string
	reasoning, parted bool
	marked            bool // the mark stands before it
}

// pieces cuts the text where the reasoning ends and where the outputs part.
func (s OutputSide) pieces(parting int) []outputPiece {
	text := s.text()
	parting = min(parting, len(text))
	cuts := []int{0, len(s.Raw.Reasoning), max(parting, 0)}
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)
	return lo.Map(cuts, func(from int, i int) outputPiece {
		return outputPiece{
			text: text[from:lo.NthOr(cuts, i+1, len(text))], reasoning: from < len(s.Raw.Reasoning),
			parted: parting >= 0 && from >= parting, marked: from == parting,
		}
	})
}

func outputsTokens(count *int) string {
	if count == nil {
		return format.Unknown
	}
	return fmt.Sprint(*count)
}
