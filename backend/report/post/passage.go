package post

import (
	"regexp"
	"sort"
	"strings"
)

// passage is the text of one paragraph, heading or table cell, without its markup.
type passage struct {
	text  strings.Builder
	code  []codeSpan // not checked, but one may name an arm
	lines []lineStart
	cites []cite
	marks marks // those that cover all of it

	section string // the headings above it, in lower case
	heading string // of its column, in lower case
	row     tableRow
	unit    spelledUnit // of its column or row
}

type lineStart struct{ offset, line int }

type codeSpan struct {
	offset int
	text   string
}

func (p *passage) codeWithin(from, to int) []codeSpan {
	code := p.code[sort.Search(len(p.code), func(i int) bool { return p.code[i].offset >= from }):]
	return code[:sort.Search(len(code), func(i int) bool { return code[i].offset >= to })]
}

type cite struct {
	offset int
	id     string
}

// claim is a figure in its context.
type claim struct {
	figure
	line     int
	marks    marks
	passage  string
	words    string   // its sentence, or its row and heading, in lower case
	cited    []string // the IDs in that sentence or row
	nearest  string   // the first ID after it
	tendency tendency
	context  context
	subject  subject
	// answers remembers what words holds, for all the figures of the sentence.
	answers map[*regexp.Regexp]bool
}

var (
	sentenceEnd = regexp.MustCompile(`[.!?]\s+[^\s(\[a-z0-9]`)
	oddSpaces   = strings.NewReplacer("\u00a0", " ", "\n", " ", "\t", " ")
	thinSpace   = regexp.MustCompile(`[\x{202F}\x{2009}](\D|$)`)
)

func (p *passage) add(words string, line int) {
	if len(p.lines) == 0 || p.lastLine() != line {
		p.lines = append(p.lines, lineStart{p.text.Len(), line})
	}
	p.text.WriteString(thinSpace.ReplaceAllString(oddSpaces.Replace(words), " $1"))
}

func (p *passage) lastLine() int { return p.lineAt(p.text.Len()) }

func (p *passage) lineAt(offset int) int {
	after := sort.Search(len(p.lines), func(i int) bool { return p.lines[i].offset > offset })
	if after == 0 {
		return 1
	}
	return p.lines[after-1].line
}

func (p *passage) citeHere(target string) {
	for _, id := range idPattern.FindAllString(target, -1) {
		p.cites = append(p.cites, cite{p.text.Len(), id})
	}
}

// claims reads the passage a sentence at a time.
func (p *passage) claims() []claim {
	text := p.text.String()
	figures := scanFigures(text, p.unit)
	var claims []claim
	start := 0
	for _, end := range sentenceEnds(text) {
		count := sort.Search(len(figures), func(i int) bool { return figures[i].start >= end })
		if count > 0 {
			claims = append(claims, p.sentenceClaims(text, start, end, figures[:count])...)
		}
		start, figures = end, figures[count:]
	}
	return claims
}

// sentenceEnds also cuts a text that runs on without a full stop, which bounds the work for each figure.
func sentenceEnds(text string) []int {
	const longest = 2000
	var ends []int
	last := 0
	for _, match := range append(sentenceEnd.FindAllStringIndex(text, -1), []int{len(text) - 1}) {
		for last += longest; last <= match[0]; last += longest {
			ends = append(ends, last)
		}
		last = match[0] + 1
		ends = append(ends, last)
	}
	return ends
}

func (p *passage) sentenceClaims(text string, start, end int, figures []figure) []claim {
	sentence := text[start:end]
	shared := claim{passage: text, marks: p.marks | bracketedMarks(sentence)&admissions, cited: p.row.cited, answers: map[*regexp.Regexp]bool{}}
	shared.words = p.words(start, end) + " | " + p.heading + p.row.words
	cites := p.cites[sort.Search(len(p.cites), func(i int) bool { return p.cites[i].offset > start }):]
	cites = cites[:sort.Search(len(cites), func(i int) bool { return cites[i].offset > end })]
	for _, cite := range cites {
		shared.cited = append(shared.cited[:len(shared.cited):len(shared.cited)], cite.id)
	}

	var claims []claim
	previous, chain := start, start
	for i, f := range figures {
		if i == 0 || f.chainEnd != figures[i-1].chainEnd {
			if chain = f.start; i > 0 {
				previous = min(figures[i-1].chainEnd, chain)
			}
		}
		c := shared
		c.figure, c.line = f, p.lineAt(f.start)
		// An exemption covers only the figure before it: not the rate in "82 tok/s under a 120 W cap (setting)".
		from, until := min(f.chainEnd, end), end
		if next := sort.Search(len(figures), func(n int) bool { return figures[n].start >= from }); next < len(figures) {
			until = figures[next].start
		}
		c.marks |= bracketedMarks(text[from:until]) & exemptions
		c.tendency = tendencyOf(text[previous:max(previous, chain)], text[from:until])
		if f.spelled.unit == ratio && !isRatio(c.tendency, text[f.start:f.end], text[from:until]) {
			continue
		}
		c.context = p.contextOf(start, previous, chain, from, until, end)
		if next := sort.Search(len(cites), func(n int) bool { return cites[n].offset > f.start }); next < len(cites) {
			c.nearest = cites[next].id
		}
		claims = append(claims, c)
	}
	return claims
}
