package post

import (
	"regexp"
	"strings"
)

// context is the words around a figure, in lower case. What a nearer ring names counts before what a farther one does.
type context struct {
	// binding says what the figure is of: its clause, the clauses without a figure around that, its column, its row.
	binding []string
	// earlier is the rest of its sentence so far. A metric carries on from there; a workload or an arm may.
	earlier string
	// loose may name what the figure is of, but rules nothing out: its paragraph so far, and the headings above.
	loose string
}

var clauseBreak = regexp.MustCompile(`[,;:]\s|[()—]| - | – |\b(?:and|but|while|whereas|with|against|vs|versus|though|although)\b`)

// clausesAround parts the text between a figure and its neighbours. The first of before and of after adjoin it.
// The last of each belongs to the neighbour, where there is one.
func clausesAround(before, after string, first, last bool) (own string, leading, trailing []string) {
	leading, trailing = clauseBreak.Split(before, -1), clauseBreak.Split(after, -1)
	own = leading[len(leading)-1] + " # " + trailing[0]
	leading, trailing = leading[:len(leading)-1], trailing[1:]
	if !first && len(leading) > 0 {
		leading = leading[1:]
	}
	if !last {
		trailing = nil // they lead up to the next figure
	}
	return own, leading, trailing
}

// contextOf takes the offsets of the figure's sentence, of its chain, and of the figures on either side of that.
func (p *passage) contextOf(sentence, previous, from, to, next, end int) context {
	const paragraph = 2000
	own, leading, trailing := clausesAround(p.words(previous, from), p.words(to, next), previous == sentence, next == end)
	return context{
		binding: []string{own + " " + p.words(from, to), strings.Join(leading, ", "), p.heading, p.row.words},
		earlier: p.words(sentence, previous) + p.words(previous, from),
		loose:   strings.Join(trailing, ", ") + " | " + p.words(max(sentence-paragraph, 0), sentence) + " | " + p.section,
	}
}

// words is a stretch of the passage in lower case, with the text of its code spans back in place.
func (p *passage) words(from, to int) string {
	var words strings.Builder
	text := p.text.String()
	for _, span := range p.codeWithin(from, to) {
		words.WriteString(text[from:span.offset] + "`" + span.text + "`")
		from = span.offset + len(codeMark)
	}
	return strings.ToLower(words.String() + text[min(from, to):to])
}
