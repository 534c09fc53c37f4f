// Package doc is a small model of a text with tables and charts. Package present lays a
// result out as one Document, and the renderers here draw any Document: for a terminal,
// as Markdown, and as HTML in a page of the app or a file of its own.
// All text in it is escaped on the way out.
package doc

import (
	"slices"

	"github.com/a-h/templ"

	"assay/internal/chart"
)

// Document is a whole text. A terminal shows the ID beside the title.
type Document struct {
	Title, ID, About string
	Blocks           []Block
}

// Block is a part of a document. One with nothing in it is not drawn.
type Block interface {
	markdown(*markdownWriter)
	html() templ.Component
	terminal(*terminalWriter)
}

// Heading begins a part at Level 2 or below.
type Heading struct {
	Level        int
	Text, Anchor string
}

// Paragraph is running text. Name, if set, says what it states, in words that
// outlast a change of layout; Read finds it again by that name.
type Paragraph struct {
	Text         Text
	Name, Anchor string
	// Headline sets it large, as a result's answer.
	Headline bool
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

// Stats is a row of large figures.
type Stats []Stat

// Stat is one large figure. Note explains it, or says why it is unknown, and is detail in a terminal.
type Stat struct {
	Label       string
	Value, More Text
	Unit, Note  string
}

func (s Stats) facts(notes bool) Facts {
	var facts Facts
	for _, stat := range s {
		text := Join(" ", stat.Value, Said(stat.Unit), stat.More)
		if notes {
			text = Join(" · ", text, Styled(Muted, stat.Note))
		}
		facts = append(facts, Fact{Styled(Muted, stat.Label), text})
	}
	return facts
}

// Limits says in a line what numbers hold for. On a page, a click opens the List.
type Limits struct {
	Facts string
	Chips Text
	List  Facts
	// Spelled says that the document spells the limits out further on, so a terminal leaves the chips out.
	Spelled bool
}

// Line is the facts, then the chips.
func (l Limits) Line() Text { return Join(" · ", Styled(Muted, l.Facts), l.Chips) }

// Verbatim is foreign text whose lines are kept, such as an engine's error.
type Verbatim string

// Snippet is lines to copy, such as a command. It needs an Anchor.
type Snippet struct{ Title, Text, Anchor string }

// Charts stand side by side. Only HTML draws them.
type Charts []chart.Figure

// Actions are buttons in the app. A terminal prints those that have a Command.
type Actions []Action

// Action opens Link, or sends Fields to Post, or copies the text at the address Copy.
type Action struct {
	Label, Icon      string
	Link, Post, Copy string
	Fields           map[string]string
	Command          string
}

// Slot is where a page of the app puts something of its own, such as a form.
type Slot string

// Section is a titled part: a card on a page. About is detail in a terminal.
type Section struct {
	Title, About, Anchor string
	Blocks               []Block
}

// Titled is a section without an anchor.
func Titled(title, about string, blocks ...Block) Section {
	return Section{Title: title, About: about, Blocks: blocks}
}

// Notice sets blocks apart, in a tone.
type Notice struct {
	Tone   Tone
	Blocks []Block
}

// Group is blocks in a row, as one.
type Group []Block

// Grid puts blocks side by side, as far as a page is wide enough.
type Grid []Block

// Detail is blocks that a terminal shows only when it is verbose.
type Detail []Block

// Folded is detail that a page shows on a click.
type Folded struct {
	Summary string
	Blocks  []Block
	Open    bool
}

// Map returns blocks with change applied to each, the innermost first. Nil drops a block.
func Map(blocks []Block, change func(Block) Block) []Block {
	var changed []Block
	for _, block := range blocks {
		switch b := block.(type) {
		case Section:
			b.Blocks = Map(b.Blocks, change)
			block = b
		case Notice:
			b.Blocks = Map(b.Blocks, change)
			block = b
		case Folded:
			b.Blocks = Map(b.Blocks, change)
			block = b
		case Group:
			block = Group(Map(b, change))
		case Grid:
			block = Grid(Map(b, change))
		case Detail:
			block = Detail(Map(b, change))
		}
		if block = change(block); block != nil {
			changed = append(changed, block)
		}
	}
	return changed
}

// Filled drops the blocks that have nothing to show, and the parts that hold only such blocks.
func Filled(blocks ...Block) []Block {
	return Map(blocks, func(block Block) Block {
		if charts, ok := block.(Charts); ok {
			block = slices.DeleteFunc(slices.Clone(charts), chart.Figure.Empty)
		}
		if table, ok := block.(Table); ok {
			block = table.withoutBlankColumns()
		}
		if size(block) == 0 {
			return nil
		}
		return block
	})
}

func size(block Block) int {
	switch b := block.(type) {
	case nil:
		return 0
	case Paragraph:
		return len(b.Lead + b.Text.String())
	case List:
		return len(b)
	case Facts:
		return len(b)
	case Stats:
		return len(b)
	case Limits:
		return len(b.Line()) + len(b.List)
	case Verbatim:
		return len(b)
	case Snippet:
		return len(b.Text)
	case Table:
		return len(b.Rows) * len(b.Columns)
	case Charts:
		return len(b)
	case Actions:
		return len(b)
	case Section:
		return len(b.Blocks)
	case Notice:
		return len(b.Blocks)
	case Folded:
		return len(b.Blocks)
	case Group:
		return len(b)
	case Grid:
		return len(b)
	case Detail:
		return len(b)
	}
	return 1
}
