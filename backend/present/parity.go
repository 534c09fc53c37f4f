package present

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/doc"
)

var textTones = map[analysis.TextVerdict]doc.Tone{
	analysis.TextIdentical: doc.Good, analysis.TextRounding: doc.Good,
	analysis.TextDifferent: doc.Bad, analysis.TextUnchecked: doc.Warn,
}

// parity says whether each arm's text is still right, and shows the worst place of one that is not.
func (r Result) parity() doc.Block {
	blocks := lo.Map(r.Parity(), func(p analysis.Parity, _ int) doc.Block { return textVerdict(p) })
	if r.Page != nil && slices.ContainsFunc(r.Runs, func(one run) bool { return len(one.Requests) > 0 }) {
		blocks = append(blocks, doc.Actions{{Label: "Outputs side by side", Icon: "compare", Link: r.OutputsPage()}})
	}
	return paritySection(blocks...)
}

func (r Run) parity() []doc.Block {
	if r.Parity == nil {
		return nil
	}
	return []doc.Block{paritySection(textVerdict(*r.Parity))}
}

func paritySection(blocks ...doc.Block) doc.Section {
	const about = "Rounding can change a greedy answer, but only where two tokens nearly tie. " +
		"A margin says how much likelier the reference found its own token than the one that was written."
	return doc.Titled("Is the text still right?", about, blocks...)
}

// textVerdict is detail for a text that passed, since the headline says as much.
func textVerdict(p analysis.Parity) doc.Block {
	blocks := []doc.Block{verdictLine(p), worstPlace(p.Worst)}
	if textTones[p.Verdict] == doc.Good {
		return doc.Detail(blocks)
	}
	return doc.Group(blocks)
}

func verdictLine(p analysis.Parity) doc.Block {
	return paragraph(doc.Join(" ", bold(p.Arm), Tag(textTones[p.Verdict], string(p.Verdict)), said(p.Reason)))
}

// worstPlace gives the text before a parting, the token that was written and the one that was expected.
func worstPlace(p *record.Parting) doc.Block {
	if p == nil || p.Margin == 0 {
		return nil
	}
	where := words("%s, token %d, by %.2f nats", p.Request, p.Position+1, p.Margin)
	place := doc.Facts{{Label: muted("Worst place"), Text: where}}
	if p.Before != "" {
		place = append(place, doc.Fact{Label: muted("After"), Text: code(strconv.Quote(p.Before))})
	}
	if p.Token+p.Expected != "" { // an export may leave them out
		place = append(place,
			doc.Fact{Label: muted("Written"), Text: tokenText(p.Token)},
			doc.Fact{Label: muted("Expected"), Text: tokenText(p.Expected)})
	}
	return place
}

// tokenText is in quotes, since spaces and line ends are what tokens often differ in.
func tokenText(token string) doc.Text {
	if token == "" {
		return doc.Words("the end of the answer")
	}
	return code(strconv.Quote(token))
}

// shortParity words an arm's verdict for a short post.
func shortParity(p *analysis.Parity) []string {
	if p == nil {
		return nil
	}
	return []string{map[analysis.TextVerdict]string{
		analysis.TextIdentical: "identical text", analysis.TextRounding: "text that differs only by rounding",
		analysis.TextDifferent: "wrong text", analysis.TextUnchecked: "unchecked text",
	}[p.Verdict]}
}

// Text is one answer, with the launches that gave it.
type Text struct {
	Request   string   `json:"request"`
	Arm       string   `json:"arm"`
	Runs      []string `json:"runs"`
	Reasoning string   `json:"reasoning,omitempty"`
	Output    string   `json:"output"`
	// Partings are those of the arm's worst that lie in this answer.
	Partings []record.Parting `json:"partings,omitempty"`
}

// Texts prints each request's answers together, and where each parts from the first.
func Texts(verdicts []analysis.Parity, texts []Text) []doc.Block {
	var blocks []doc.Block
	for _, p := range verdicts {
		blocks = append(blocks, verdictLine(p), worstPlace(p.Worst))
	}
	for _, answers := range lo.PartitionBy(texts, func(t Text) string { return t.Request }) {
		var parts []doc.Block
		first := answers[0]
		for i, t := range answers {
			whole := t.Reasoning + t.Output
			offset, same := analysis.Diverge(whole, first.Reasoning+first.Output)
			switch {
			case i == 0:
				parts = append(parts, paragraph(bold(t.Arm)), answerText(t))
			case same:
				parts = append(parts, paragraph(bold(t.Arm), muted(" wrote the same as "+first.Arm+".")))
			default:
				before := string(lo.Subset([]rune(whole[:offset]), -40, 40))
				where := lo.Ternary(offset == 0, "at once", "after "+strconv.Quote(before))
				remark := muted(fmt.Sprintf(" parts from %s %s.", first.Arm, where))
				parts = append(parts, paragraph(bold(t.Arm), remark), answerText(t))
			}
			for _, p := range t.Partings {
				parts = append(parts, paragraph(words("At token %d it wrote ", p.Position+1), tokenText(p.Token),
					doc.Words(" for "), tokenText(p.Expected), words(", by %.2f nats.", p.Margin)))
			}
		}
		blocks = append(blocks, doc.Titled(first.Request, "", parts...))
	}
	return blocks
}

func answerText(t Text) doc.Block {
	text := doc.Verbatim(cmp.Or(t.Output, "(no text)"))
	if t.Reasoning == "" {
		return text
	}
	return doc.Group{paragraph(muted("Reasoning")), doc.Verbatim(t.Reasoning), paragraph(muted("Answer")), text}
}
