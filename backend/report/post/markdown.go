package post

import (
	"html"
	"regexp"
	"sort"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	extast "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// document is a post as its reader sees it: prose, and what it cites.
type document struct {
	passages  []*passage
	citations []citation
}

// citation is a link or a footnote that holds an ID.
type citation struct {
	line   int
	target string // all of its text
}

var (
	idPattern   = regexp.MustCompile(`\b[re]-[0-9a-f]{12}\b`)
	markComment = regexp.MustCompile(`(?is)<!--[ \t]*assay:(.*?)-->`)
	unseenHTML  = regexp.MustCompile(`(?is)<!--.*?-->|<(?:script|style|pre|code|svg)\b.*?</(?:script|style|pre|code|svg)>|<[^>]*>`)
	anchorTag   = regexp.MustCompile(`(?i)<a\s[^>]*>`)
	dataAddress = regexp.MustCompile(`;base64,[A-Za-z0-9+/=]+`)
)

const longestHeading = 200

// codeMark stands in a passage for a code span.
const codeMark = "‹code›"

type reader struct {
	document
	source     []byte
	lineStarts []int
	footnotes  map[int]string
	headings   [7]string // the current one of each level
}

func parse(markdown string) document {
	markdown = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "").Replace(markdown)
	front, body := splitFrontMatter(dataAddress.ReplaceAllString(markdown, ""))
	r := &reader{source: []byte(body), lineStarts: []int{0}, footnotes: map[int]string{}}
	r.passages = front
	for i, b := range r.source {
		if b == '\n' {
			r.lineStarts = append(r.lineStarts, i+1)
		}
	}
	root := goldmark.New(goldmark.WithExtensions(extension.Table, extension.Footnote)).Parser().Parse(text.NewReader(r.source))
	if list, ok := root.LastChild().(*extast.FootnoteList); ok {
		r.readFootnotes(list)
	}
	r.readBlocks(root, 0)
	return r.document
}

func (r *reader) lineAt(offset int) int { return sort.SearchInts(r.lineStarts, offset+1) }

func (r *reader) readFootnotes(list *extast.FootnoteList) {
	for node := list.FirstChild(); node != nil; node = node.NextSibling() {
		footnote, ok := node.(*extast.Footnote)
		if !ok {
			continue
		}
		for block := footnote.FirstChild(); block != nil && block.Type() == ast.TypeBlock; block = block.NextSibling() {
			if lines := block.Lines(); lines.Len() > 0 {
				raw := string(lines.Value(r.source))
				r.footnotes[footnote.Index] += " " + raw
				r.cite(r.lineAt(lines.At(0).Start), string(footnote.Ref)+" "+raw)
			}
		}
		r.footnotes[footnote.Index] += " " + string(footnote.Ref)
	}
}

func (r *reader) cite(line int, target string) {
	if idPattern.MatchString(target) {
		r.citations = append(r.citations, citation{line, target})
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
			pending = r.readHTML(block, covering)
		case *extast.Table:
			r.readTable(block, covering)
		case *ast.Heading:
			clear(r.headings[block.Level:])
			p := r.readPassage(node, covering)
			r.headings[block.Level] = p.words(0, min(p.text.Len(), longestHeading))
		case *ast.Paragraph, *ast.TextBlock:
			r.readPassage(node, covering)
		default:
			r.readBlocks(node, covering)
		}
	}
}

// readHTML reads the text of raw HTML, and returns the marks that stand alone in it.
func (r *reader) readHTML(block *ast.HTMLBlock, covering marks) marks {
	if block.Lines().Len() == 0 {
		return 0
	}
	raw := string(block.Lines().Value(r.source))
	if block.HasClosure() {
		raw += string(block.ClosureLine.Value(r.source))
	}
	first := r.lineAt(block.Lines().At(0).Start)
	for _, anchor := range anchorTag.FindAllString(raw, -1) {
		r.cite(first, anchor)
	}
	p := &passage{marks: covering}
	for i, line := range strings.Split(visibleHTML(raw), "\n") {
		p.add(line+" ", first+i)
	}
	if strings.TrimSpace(unseenHTML.ReplaceAllString(raw, "")) == "" {
		return covering | bracketedMarks(p.text.String())
	}
	r.passages = append(r.passages, p)
	return 0
}

// visibleHTML keeps the text and the line breaks of HTML, and turns a mark's comment into its bracketed form.
func visibleHTML(raw string) string {
	lines := strings.Split(unseenHTML.ReplaceAllStringFunc(markComment.ReplaceAllString(raw, " ($1)"), func(tag string) string {
		return " " + strings.Repeat("\n", strings.Count(tag, "\n"))
	}), "\n")
	for i, line := range lines {
		lines[i] = oddSpaces.Replace(html.UnescapeString(line)) // &#10; begins no line of the file
	}
	return strings.Join(lines, "\n")
}

func (r *reader) readPassage(block ast.Node, covering marks) *passage {
	p := &passage{marks: covering, section: strings.Join(r.headings[:], " | ")}
	if block.Lines().Len() > 0 {
		p.add("", r.lineAt(block.Lines().At(0).Start))
	}
	r.readInlines(block, p)
	r.passages = append(r.passages, p)
	return p
}

func (r *reader) readInlines(parent ast.Node, p *passage) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch inline := node.(type) {
		case *ast.Text:
			words := util.ResolveEntityNames(util.ResolveNumericReferences(util.UnescapePunctuations(inline.Segment.Value(r.source))))
			p.add(string(words), r.lineAt(inline.Segment.Start))
			if inline.SoftLineBreak() || inline.HardLineBreak() {
				p.add(" ", p.lastLine())
			}
		case *ast.CodeSpan:
			p.code = append(p.code, codeSpan{p.text.Len(), r.plain(inline)})
			p.add(codeMark, p.lastLine())
		case *ast.Link:
			r.readInlines(inline, p)
			r.link(p, string(inline.Destination)+" "+string(inline.Title)+" "+r.plain(inline))
		case *ast.AutoLink:
			r.link(p, string(inline.URL(r.source)))
		case *extast.FootnoteLink:
			p.citeHere(r.footnotes[inline.Index])
		case *ast.RawHTML:
			raw := string(inline.Segments.Value(r.source))
			r.link(p, anchorTag.FindString(raw))
			p.add(visibleHTML(raw), p.lastLine())
		default:
			r.readInlines(node, p)
		}
	}
}

func (r *reader) link(p *passage, target string) {
	r.cite(p.lastLine(), target)
	p.citeHere(target)
}

func (r *reader) plain(parent ast.Node) string {
	if words, ok := parent.(*ast.Text); ok {
		return string(words.Segment.Value(r.source))
	}
	var all strings.Builder
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		all.WriteString(r.plain(node))
	}
	return all.String()
}
