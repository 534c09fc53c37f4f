package app

import (
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"golang.org/x/term"

	"assay/internal/doc"
	"assay/internal/format"
)

// widest bounds a paragraph, which is hard to read across a wide terminal.
const widest = 110

// show writes blocks.
func (c *cli) show(blocks ...doc.Block) {
	_, _ = io.WriteString(c.stdout, c.terminal().Render(blocks...))
}

// print writes a document under its title.
func (c *cli) print(document doc.Document) {
	_, _ = io.WriteString(c.stdout, c.terminal().Document(document))
}

// terminal wraps lines and colours them only on a real one, so that a pipe can search for a sentence.
func (c *cli) terminal() doc.Terminal {
	width, isTerminal := terminalWidth(c.stdout)
	color := isTerminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return doc.Terminal{Width: min(width, widest), Color: color, Verbose: c.verbose}
}

// say writes a line that holds users' or engines' text, which must not steer the terminal.
func (c *cli) say(text string, args ...any) { c.printf("%s", format.Plain(fmt.Sprintf(text, args...))) }

// lines writes a text of several lines, each indented.
func (c *cli) lines(indent, text string) {
	for line := range strings.Lines(text) {
		c.say("%s%s", indent, strings.TrimRight(line, "\r\n"))
	}
}

// paragraph wraps text after a lead-in, and indents later lines as far.
func (c *cli) paragraph(lead, text string) {
	c.show(doc.Paragraph{Text: doc.Words(text), Lead: lead})
}

func terminalWidth(w io.Writer) (columns int, isTerminal bool) {
	file, ok := w.(*os.File)
	if !ok {
		return 0, false
	}
	columns, _, err := term.GetSize(int(file.Fd()))
	return columns, err == nil && columns > 0
}

var oneLine = strings.NewReplacer("\t", " ", "\n", " ")

// table aligns rows of text in columns.
type table struct{ writer *tabwriter.Writer }

func (c *cli) table(header ...string) table {
	t := table{tabwriter.NewWriter(c.stdout, 0, 0, 2, ' ', 0)}
	if len(header) > 0 {
		t.row(header...)
	}
	return t
}

func (t table) row(cells ...string) {
	plain := make([]string, len(cells))
	for i, cell := range cells {
		plain[i] = oneLine.Replace(format.Plain(cell))
	}
	_, _ = fmt.Fprintln(t.writer, strings.Join(plain, "\t"))
}

func (t table) flush() { _ = t.writer.Flush() }

func clip(text string, runes int) string {
	if all := []rune(text); len(all) > runes {
		return string(all[:max(runes-1, 0)]) + "…"
	}
	return text
}
