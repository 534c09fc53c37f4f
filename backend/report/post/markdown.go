package post

import (
	"html"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	extast "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
)

var (
	frontMatter = regexp.MustCompile(
		`(?s)\A(?:---[ \t]*\n(?:#|"?[\w-]+"?\s*:).*?\n(?:---|\.\.\.)|\+\+\+[ \t]*\n.*?\n\+\+\+)[ \t]*(?:\n|\z)`)
	// shownInFront is a value that readers get to see, with its indented lines.
	shownInFront = regexp.MustCompile(`(?im)^"?(?:title|summary|description)"?\s*[:=](.*(?:\n[ \t].*)*)`)
	htmlMarkup   = regexp.MustCompile(
		`(?is)<!--.*?-->|<(?:script|style|pre|code|svg)\b.*?</(?:script|style|pre|code|svg)>|<[^>]*>`)
	assayComment = regexp.MustCompile(`(?is)^<!--[ \t]*assay:(.*?)-->`)
	anchorTag    = regexp.MustCompile(`(?i)^<a\s`)
	escaped      = regexp.MustCompile(`\\[[:punct:]]|&#?\w+;|\x{A0}|\t`)
	// countHeading names a column of counts, which never takes the unit of its row.
	countHeading = regexp.MustCompile(
		`(?i)^\s*(n|pairs|launches|waves|runs|requests|samples|depth|concurrency|users|tokens|context)\s*$`)
)

// reader turns Markdown into passages.
type reader struct {
	source     []byte
	lineStarts []int
	footnotes  map[int]string
	passages   []*passage
}

func parse(markdown string) []*passage {
	r := &reader{source: []byte(markdown), lineStarts: []int{0}, footnotes: map[int]string{}}
	for i, b := range r.source {
		if b == '\n' {
			r.lineStarts = append(r.lineStarts, i+1)
		}
	}
	front := frontMatter.FindString(markdown)
	for _, value := range shownInFront.FindAllStringSubmatchIndex(front, -1) {
		p := r.newPassage(0)
		p.unlinkable = true
		r.readHTML(p, value[2], value[3])
	}
	// Blank lines in its place keep every offset.
	copy(r.source, strings.Repeat("\n", len(front)))
	parser := goldmark.New(goldmark.WithExtensions(extension.Table, extension.Footnote)).Parser()
	root := parser.Parse(text.NewReader(r.source))
	if list, ok := root.LastChild().(*extast.FootnoteList); ok {
		r.readFootnotes(list)
	}
	r.readBlocks(root, 0)
	for _, p := range r.passages {
		p.readNumbers()
	}
	return r.passages
}

func (r *reader) newPassage(covering marks) *passage {
	p := &passage{marks: covering, lineStarts: r.lineStarts}
	r.passages = append(r.passages, p)
	return p
}

func (r *reader) readFootnotes(list *extast.FootnoteList) {
	for node := list.FirstChild(); node != nil; node = node.NextSibling() {
		footnote, ok := node.(*extast.Footnote)
		if !ok {
			continue
		}
		r.footnotes[footnote.Index] = string(footnote.Ref)
		for block := footnote.FirstChild(); block != nil && block.Type() == ast.TypeBlock; block = block.NextSibling() {
			r.footnotes[footnote.Index] += " " + string(block.Lines().Value(r.source))
		}
	}
}

// readBlocks reads a node's children. A mark in a comment of its own covers the block after it.
func (r *reader) readBlocks(parent ast.Node, inherited marks) {
	var pending marks
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		covering := inherited | pending
		pending = 0
		switch block := node.(type) {
		case *ast.FencedCodeBlock, *ast.CodeBlock:
		case *ast.HTMLBlock:
			pending = r.readHTMLBlock(block, covering)
		case *extast.Table:
			r.readTable(block, covering)
		case *ast.Heading, *ast.Paragraph, *ast.TextBlock:
			p := r.newPassage(covering)
			p.heading = node.Kind() == ast.KindHeading
			if node.Lines().Len() > 0 {
				p.offset = node.Lines().At(0).Start
			}
			r.readInlines(node, p)
		default:
			r.readBlocks(node, covering)
		}
	}
}

// readHTMLBlock returns the marks that stand alone in the block.
func (r *reader) readHTMLBlock(block *ast.HTMLBlock, covering marks) marks {
	lines := block.Lines()
	if lines.Len() == 0 {
		return 0
	}
	p := r.newPassage(covering)
	p.rawHTML = true
	r.readHTML(p, lines.At(0).Start, max(lines.At(lines.Len()-1).Stop, block.ClosureLine.Stop))
	if strings.TrimSpace(string(p.prose)) != "" {
		return 0
	}
	return covering | p.marksWithin(0, len(p.prose))
}

// readHTML reads source[from:to]: its text, its anchors and Assay's comments.
func (r *reader) readHTML(p *passage, from, to int) {
	base := from
	for _, match := range htmlMarkup.FindAllIndex(r.source[from:to], -1) {
		r.readText(p, from, base+match[0])
		p.offset, from = base+match[0], base+match[1]
		tag := string(r.source[p.offset:from])
		switch comment := assayComment.FindStringSubmatch(tag); {
		case comment != nil:
			p.refer(reference{from: len(p.prose), target: comment[1], marks: marksIn(comment[1])})
		case anchorTag.MatchString(tag):
			p.refer(reference{from: len(p.prose), target: tag})
			p.openAnchor = len(p.references)
		case strings.EqualFold(tag, "</a>") && p.openAnchor > 0:
			p.references[p.openAnchor-1].to, p.openAnchor = len(p.prose), 0
		case !strings.HasPrefix(tag, "<!--"):
			p.write(" ")
		}
	}
	r.readText(p, from, to)
}

// readText adds source[from:to] with its escapes and entities resolved.
func (r *reader) readText(p *passage, from, to int) {
	base := from
	for _, match := range escaped.FindAllIndex(r.source[from:to], -1) {
		p.copy(r.source, from, base+match[0])
		from = base + match[1]
		plain := html.UnescapeString(strings.TrimPrefix(string(r.source[base+match[0]:from]), `\`))
		if strings.TrimSpace(plain) == "" {
			plain = " "
		}
		p.write(plain)
	}
	p.copy(r.source, from, to)
}

func (r *reader) readInlines(parent ast.Node, p *passage) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		start := len(p.prose)
		switch inline := node.(type) {
		case *ast.Text:
			r.readText(p, inline.Segment.Start, inline.Segment.Stop)
			if inline.SoftLineBreak() || inline.HardLineBreak() {
				p.write("\n")
			}
		case *ast.CodeSpan:
			r.readInlines(inline, p)
			copy(p.prose[start:], strings.Repeat("`", len(p.prose)-start))
		case *ast.Link:
			r.readInlines(inline, p)
			target := string(inline.Destination) + " " + string(inline.Title) + " " + string(p.shown[start:])
			p.refer(reference{from: start, target: target})
		case *ast.AutoLink:
			p.refer(reference{from: start, target: string(inline.URL(r.source))})
		case *extast.FootnoteLink:
			p.refer(reference{from: start, target: r.footnotes[inline.Index]})
		case *ast.Image:
			alt := r.newPassage(p.marks)
			alt.unlinkable = true
			r.readInlines(inline, alt)
		case *ast.RawHTML:
			r.readHTML(p, inline.Segments.At(0).Start, inline.Segments.At(inline.Segments.Len()-1).Stop)
		default:
			r.readInlines(node, p)
		}
	}
}

// readTable makes a passage of each row. A cell takes the unit and marks of its column's heading, else of its row's.
func (r *reader) readTable(table *extast.Table, covering marks) {
	var head *passage
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		p := r.newPassage(covering)
		for node := row.FirstChild(); node != nil; node = node.NextSibling() {
			from := len(p.prose)
			r.readInlines(node, p)
			p.cells = append(p.cells, cell{from: from, to: len(p.prose)})
			p.write(" | ")
		}
		if head == nil {
			head = p
			continue
		}
		p.tableHead = string(head.shown)
		rowUnit, _ := findUnit(unitInLabel, p.cellText(0))
		for i := range p.cells[:min(len(p.cells), len(head.cells))] {
			c := &p.cells[i]
			c.marks = head.labelMarks(i)
			c.unit, _ = findUnit(unitInLabel, head.cellText(i))
			// A row may be named x.
			if c.unit.unit == "" && i > 0 && rowUnit.unit != ratio && !countHeading.MatchString(head.cellText(i)) {
				c.unit = rowUnit
			}
			// A cell of verdicts or statuses needs no brackets.
			p.marks |= p.labelMarks(i) | marksIn(p.cellText(i))&admissions
		}
	}
}
