package post

import (
	"cmp"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/samber/lo"
)

var (
	sentenceEnd = regexp.MustCompile(`[.!?]\s+[^\s(\[a-z0-9]`)
	wordOrDigit = regexp.MustCompile(`[\pL\d|]`)
)

// passage is one paragraph, heading or table row, without its markup.
type passage struct {
	// shown is its text, and prose the same with code blanked out.
	shown, prose []byte
	// at is the offset in the post of each byte, and offset that of the next.
	at         []int
	offset     int
	lineStarts []int

	references []reference
	openAnchor int   // counted from 1
	marks      marks // those that cover all of it
	cells      []cell
	tableHead  string

	heading, rawHTML bool
	unlinkable       bool // front matter, or an image's description

	numbers   []number
	sentences []int // their ends
}

// reference is a link over [from:to], or a footnote or comment at one place.
type reference struct {
	from, to int
	line     int
	target   string
	marks    marks
}

type cell struct {
	from, to int
	unit     spelledUnit
	marks    marks
}

// copy adds source[from:to].
func (p *passage) copy(source []byte, from, to int) {
	p.shown, p.prose = append(p.shown, source[from:to]...), append(p.prose, source[from:to]...)
	p.at, p.offset = append(p.at, lo.RangeFrom(from, to-from)...), to
}

// write adds text that the source spells another way.
func (p *passage) write(text string) {
	p.shown, p.prose = append(p.shown, text...), append(p.prose, text...)
	p.at = append(p.at, slices.Repeat([]int{p.offset}, len(text))...)
}

// refer adds a reference that ends here.
func (p *passage) refer(r reference) {
	r.to, r.line = len(p.prose), sort.SearchInts(p.lineStarts, p.offset+1)
	p.references = append(p.references, r)
}

func (p *passage) lineAt(i int) int { return sort.SearchInts(p.lineStarts, p.at[i]+1) }

func (p *passage) cellText(i int) string { return string(p.prose[p.cells[i].from:p.cells[i].to]) }

// labelMarks are the marks of a cell that has no figure for them to follow.
func (p *passage) labelMarks(i int) marks {
	if slices.ContainsFunc(scan(p.cellText(i), 0, spellings[0]), func(n number) bool { return n.spelled.unit != "" }) {
		return 0
	}
	return p.marksWithin(p.cells[i].from, p.cells[i].to)
}

// endingWithin lists the references that end in [from, to].
func (p *passage) endingWithin(from, to int) []reference {
	after := p.references[sort.Search(len(p.references), func(i int) bool { return p.references[i].to >= from }):]
	return after[:sort.Search(len(after), func(i int) bool { return after[i].to > to })]
}

// marksWithin reads the marks in brackets and in comments.
func (p *passage) marksWithin(from, to int) marks {
	found := bracketedMarks(string(p.prose[from:to]))
	for _, r := range p.endingWithin(from, to) {
		found |= r.marks
	}
	return found
}

// reach bounds how far from a figure its link may end, and its context go.
const reach = 200

func (p *passage) after(n number) string {
	return string(p.prose[n.end:min(n.end+reach, len(p.prose))])
}

// sentence gives the bounds of the sentence that holds an offset. A row is one sentence.
func (p *passage) sentence(offset int) (from, to int) {
	i := sort.SearchInts(p.sentences, offset+1)
	if i > 0 {
		from = p.sentences[i-1]
	}
	return from, p.sentences[i]
}

func (p *passage) context(n number) string {
	from, to := p.sentence(n.start)
	words := strings.ToValidUTF8(string(p.shown[max(from, n.start-reach):min(to, n.end+reach)]), "")
	return strings.TrimSuffix(strings.Join(strings.Fields(words), " "), " |")
}

// readNumbers finds the numbers, each with its marks and its link.
func (p *passage) readNumbers() {
	slices.SortStableFunc(p.references, func(a, b reference) int { return cmp.Compare(a.to, b.to) })
	text, parts := string(p.prose), p.cells
	if len(parts) == 0 {
		parts = []cell{{to: len(text)}}
		for _, match := range sentenceEnd.FindAllStringIndex(text, -1) {
			p.sentences = append(p.sentences, match[0]+1)
		}
	}
	p.sentences = append(p.sentences, len(text))
	admitted := map[int]marks{} // by the sentence's end
	for _, part := range parts {
		numbers := scan(text[:part.to], part.from, part.unit)
		figures := lo.Filter(numbers, func(n number, _ int) bool { return n.spelled.unit != "" })
		for _, n := range numbers {
			from, to := p.sentence(n.start)
			if _, read := admitted[to]; !read {
				admitted[to] = p.marksWithin(from, to) & admissions
			}
			// An exemption covers only the figure before it: not the rate in "82 tok/s under a 120 W cap (setting)".
			until := min(to, part.to, n.rangeEnd+2*reach)
			if next := firstFrom(figures, n.rangeEnd); next < len(figures) {
				until = min(until, figures[next].start)
			}
			n.marks = p.marks | part.marks | admitted[to] | p.marksWithin(min(n.rangeEnd, until), until)&exemptions
			p.numbers = append(p.numbers, p.linked(n, figures))
		}
	}
}

// firstFrom is the index of the first number whose digits begin at an offset or later.
func firstFrom(numbers []number, offset int) int {
	return sort.Search(len(numbers), func(i int) bool { return numbers[i].digitsAt >= offset })
}

// linked gives a number the link around it, or the footnote or comment just after it.
func (p *passage) linked(n number, figures []number) number {
	for _, r := range p.endingWithin(n.digitsAt+1, n.end+reach) {
		around := r.from <= n.digitsAt
		follows := r.from == r.to && !wordOrDigit.Match(p.prose[min(n.end, r.from):r.from])
		if around {
			first := firstFrom(figures, r.from)
			n.inLink, n.aloneInLink = true, firstFrom(figures, r.to) == first+1
		}
		if (around || follows) && n.address == "" {
			n.target += r.target
			if addresses := lo.Uniq(addressPattern.FindAllString(r.target, -1)); len(addresses) == 1 {
				n.address = addresses[0]
			}
		}
	}
	return n
}
