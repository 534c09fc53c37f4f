// Package doc is a small model of a text with tables and charts, written as
// Markdown, as one HTML file or for a terminal. All text in it is escaped on the way out.
package doc

import (
	"slices"
	"strings"
)

// Document is a whole text.
type Document struct {
	Title  string
	Blocks []Block
}

// Block is a heading, paragraph, list, table or chart.
type Block interface {
	markdown(*markdownWriter)
	html(*htmlWriter)
	terminal(*terminalWriter)
}

// Style is how a Span is set.
type Style string

// The styles. Gain and Loss have the same weight.
const (
	Plain Style = ""
	Bold  Style = "bold"
	Muted Style = "muted"
	Code  Style = "code"
	Chip  Style = "chip"
	Gain  Style = "gain"
	Loss  Style = "loss"
	// Mark is for the post checker: Markdown holds it as a comment, and HTML not at all.
	Mark Style = "mark"
)

// Span is a stretch of text. Link is an anchor in the document, or with a
// leading "./" a file beside it.
type Span struct {
	Text  string
	Style Style
	Link  string
}

// Text is a line of spans.
type Text []Span

// Words is plain text.
func Words(text string) Text { return Text{{Text: text}} }

// String is the text as a reader sees it, without styles.
func (t Text) String() string {
	var out strings.Builder
	for _, span := range t {
		if span.Style != Mark {
			out.WriteString(span.Text)
		}
	}
	return out.String()
}

// Heading begins a section at Level 2 or below.
type Heading struct {
	Level        int
	Text, Anchor string
}

// Paragraph is running text. Claim, if set, names what it states, in words that
// outlast a change of layout; Read finds it again by that name.
type Paragraph struct {
	Text          Text
	Claim, Anchor string
	// Lead stands before it in a terminal, where later lines are indented as far.
	Lead string
}

// List is a bulleted list.
type List []Paragraph

// Facts is a list of texts, each beside its label.
type Facts []Fact

// Fact is one line of Facts.
type Fact struct{ Label, Text Text }

func (f Facts) list() List {
	var list List
	for _, fact := range f {
		list = append(list, Paragraph{Text: slices.Concat(fact.Label, Words(": "), fact.Text)})
	}
	return list
}

// Verbatim is foreign text whose lines are kept, such as an engine's error.
type Verbatim string

// Table is a grid. Each cell is a claim, named by its row and column.
type Table struct {
	Columns []Column
	Rows    []Row
}

// Column heads a column of a Table.
type Column struct {
	Title, Unit string
	Numeric     bool
}

// Head is the column's title with its unit.
func (c Column) Head() string {
	if c.Unit == "" {
		return c.Title
	}
	return c.Title + ", " + c.Unit
}

// Row is one cell for each column.
type Row struct {
	Claim, Anchor string
	Cells         []Text
}

// Marks tells the post checker what the next block admits to. HTML leaves it out.
type Marks []string

// Chart is trusted SVG markup. Markdown leaves it out.
type Chart string

// Folded is blocks that show on a click.
type Folded struct {
	Summary string
	Blocks  []Block
	Open    bool
}
