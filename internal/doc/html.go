package doc

import (
	"cmp"
	"context"
	_ "embed"
	"io"
	"slices"
	"strings"

	"github.com/a-h/templ"
)

// CSS styles every block. The app's pages link to it, and a file holds it.
//
//go:embed style.css
var CSS string

const nameAttribute = "data-name"

// Page is a page of the app that draws blocks.
type Page struct {
	// Address gives the page of a result.
	Address func(id string) string
	Slots   map[Slot]templ.Component
}

type (
	pageKey   struct{}
	nestedKey struct{}
)

// Draw writes blocks into the page.
func (p Page) Draw(blocks ...Block) templ.Component {
	return within(pageKey{}, p, drawAll(Filled(blocks...)))
}

// HTML writes the document as one file that has no script and loads nothing.
func (d Document) HTML() string {
	var out strings.Builder
	_ = d.file().Render(context.Background(), &out) // a Builder does not fail
	return out.String() + "\n"
}

func within(key, value any, content templ.Component) templ.Component {
	return templ.ComponentFunc(func(ctx context.Context, w io.Writer) error {
		return content.Render(context.WithValue(ctx, key, value), w)
	})
}

func drawAll(blocks []Block) templ.Component {
	var all []templ.Component
	for _, block := range blocks {
		all = append(all, block.html(), templ.Raw("\n"))
	}
	return templ.Join(all...)
}

func pageOf(ctx context.Context) Page {
	page, _ := ctx.Value(pageKey{}).(Page)
	return page
}

func inApp(ctx context.Context) bool { return ctx.Value(pageKey{}) != nil }

func inCard(ctx context.Context) bool { return ctx.Value(nestedKey{}) != nil }

func cardContent(blocks []Block) templ.Component { return within(nestedKey{}, true, drawAll(blocks)) }

func (s Span) href(ctx context.Context) string {
	switch {
	case !inApp(ctx):
		return s.inFile()
	case s.Link == "" || s.Style == Chip: // in the app, a chip's sentence is its hint
		return ""
	case s.Link[0] == '/' || s.Link[0] == '#':
		return s.Link
	}
	return pageOf(ctx).Address(s.Link)
}

var spanClasses = map[Style]string{
	Bold: "strong", Muted: "muted", Code: "mono", Gain: "good strong", Loss: "bad strong",
	Chip: "chip", Badge: "badge", Aside: "aside",
}

func (s Span) attributes() templ.OrderedAttributes {
	code := ""
	if s.Label != "" {
		code = s.Text
	}
	class := strings.TrimSpace(spanClasses[s.Style] + " " + string(s.Tone))
	return attributes("class", class, "title", s.Hint, "data-limit", code)
}

func (s Span) shown() string { return cmp.Or(s.Label, s.Text) }

// HTML draws the text's spans with no space between them.
func (t Text) HTML() templ.Component {
	var all []templ.Component
	for _, span := range t {
		all = append(all, span.html())
	}
	return templ.Join(all...)
}

// attributes takes names and values in turn, and leaves out those without a value.
func attributes(pairs ...string) templ.OrderedAttributes {
	var all templ.OrderedAttributes
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			all = append(all, templ.KeyValue[string, any]{Key: pair[0], Value: pair[1]})
		}
	}
	return all
}

func (p Paragraph) attributes() templ.OrderedAttributes {
	class := ""
	if p.Headline {
		class = "headline-sentence"
	}
	return attributes("id", p.Anchor, nameAttribute, p.Name, "class", class)
}

func (t Table) cellAttributes(row Row, i int) templ.OrderedAttributes {
	name := ""
	if row.Name != "" {
		name = row.Name + ", " + t.Columns[i].Title
	}
	return attributes("class", t.Columns[i].class(), nameAttribute, name)
}

func (c Column) class() string {
	switch {
	case c.Plot && c.Numeric:
		return "bars"
	case c.Plot:
		return "forest"
	case c.Numeric:
		return "num"
	}
	return ""
}

// opensGroup says that the row at this index is the first of its group.
func (t Table) opensGroup(i int) bool {
	return t.Rows[i].Group != nil && (i == 0 || !slices.Equal(t.Rows[i].Group, t.Rows[i-1].Group))
}

var noticeIcons = map[Tone]string{Info: "info", Good: "check", Warn: "alert", Bad: "alert"}
