package tomldoc

import (
	"errors"
	"fmt"
	"regexp"
	"sort"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"assay/internal/fault"
)

const (
	// maxDepth bounds the nesting of keys and values, and so every recursion over a tree.
	maxDepth  = 32
	maxValues = 500_000
)

type builder struct {
	source     string
	lineStarts []int
	values     int
	problem    *fault.Input
}

// Parse returns the root table of source. An error is a *fault.Input without a File.
func Parse(source string) (*Node, error) {
	b := &builder{source: source, lineStarts: []int{0}}
	for i := range len(source) {
		if source[i] == '\n' {
			b.lineStarts = append(b.lineStarts, i+1)
		}
	}
	root := &Node{Kind: Table, Line: 1, form: header}
	section := root
	var parser unstable.Parser
	parser.Reset([]byte(source))
	for b.problem == nil && parser.NextExpression() {
		if expression := parser.Expression(); expression.Kind == unstable.KeyValue {
			section.end = b.keyValue(section, expression, 0)
		} else {
			section = b.section(root, expression)
		}
	}
	if syntax, ok := errors.AsType[*unstable.ParserError](parser.Error()); ok {
		offset := len(source)
		if len(syntax.Highlight) > 0 {
			offset = int(parser.Range(syntax.Highlight).Offset)
		}
		b.syntaxError(offset, syntax.Message, max(section.end, root.end))
	}
	if b.problem != nil {
		return nil, b.problem
	}
	return root, nil
}

func (b *builder) line(offset int) int { return sort.SearchInts(b.lineStarts, offset+1) }

func (b *builder) fail(offset int, problem, fix string) {
	if b.problem == nil {
		b.problem = &fault.Input{Line: b.line(offset), Problem: problem, Fix: fix}
	}
}

func (b *builder) twice(offset int, first *Node) {
	b.fail(offset, fmt.Sprintf("%q is given twice, first on line %d", first.Key, first.Line), "keep one of the two")
}

// keys returns the parts of a dotted key, and the bytes that they span.
func (b *builder) keys(expression *unstable.Node) (parts []string, start, end int) {
	for it := expression.Key(); it.Next(); {
		key := it.Node()
		if parts == nil {
			start = int(key.Raw.Offset)
		}
		parts, end = append(parts, string(key.Data)), int(key.Raw.Offset+key.Raw.Length)
	}
	if len(parts) > maxDepth {
		b.fail(start, "the key has too many parts", "nest fewer tables")
		parts = parts[:1]
	}
	return parts, start, end
}

// section opens the table of a [header] or [[header]].
func (b *builder) section(root *Node, expression *unstable.Node) *Node {
	parts, start, end := b.keys(expression)
	line, table := b.line(start), root
	for _, part := range parts[:len(parts)-1] {
		next := table.Get(part)
		switch {
		case next == nil:
			next = table.add(&Node{Kind: Table, Key: part, Line: line, form: implicit})
		case next.form == inline:
			b.twice(start, next)
		case next.Kind == Array:
			next = next.Children[len(next.Children)-1]
		}
		table = next
	}
	key := parts[len(parts)-1]
	kind := Table
	if expression.Kind == unstable.ArrayTable {
		kind = Array
	}
	node := table.Get(key)
	if node == nil {
		node = table.add(&Node{Kind: kind, Key: key, Line: line, form: implicit})
	} else if node.Kind != kind || node.form != implicit {
		b.twice(start, node)
		b.problem.Fix += fmt.Sprintf(", or write every one as [[%s]] if they form a list", key)
	}
	if kind == Array {
		node = node.add(&Node{Kind: Table})
	}
	node.form, node.Line, node.entry, node.end = header, line, b.lineStarts[line-1], end
	return node
}

// keyValue adds an entry to table and returns the offset of its end.
func (b *builder) keyValue(table *Node, expression *unstable.Node, depth int) int {
	parts, start, keyEnd := b.keys(expression)
	for _, part := range parts[:len(parts)-1] {
		next := table.Get(part)
		if next == nil {
			next = table.add(&Node{Kind: Table, Key: part, Line: b.line(start), form: dotted})
		} else if next.form != dotted {
			b.twice(start, next)
		}
		table = next
	}
	equals := b.skip(keyEnd)
	node := b.value(expression.Value(), b.skip(equals+1), depth)
	node.Key, node.Line, node.entry = parts[len(parts)-1], b.line(start), start
	if first := table.Get(node.Key); first != nil {
		b.twice(start, first)
	}
	table.add(node)
	return node.end
}

var scalarKinds = map[unstable.Kind]Kind{unstable.Integer: Integer, unstable.Float: Float, unstable.Bool: Bool}

func (b *builder) value(from *unstable.Node, start, depth int) *Node {
	node := &Node{Kind: String, Line: b.line(start), entry: start, start: start}
	if b.values++; b.values > maxValues {
		b.fail(start, fmt.Sprintf("the file has more than the limit of %d values", maxValues), "check that it is the right file")
	}
	if from.Kind != unstable.Array && from.Kind != unstable.InlineTable {
		if kind, ok := scalarKinds[from.Kind]; ok {
			node.Kind = kind
		}
		node.Text = string(from.Data)
		node.end = start + max(int(from.Raw.Length), len(from.Data))
		return node
	}
	if depth > maxDepth {
		b.fail(start, "the value is nested too deeply", "nest fewer lists and tables")
	}
	node.Kind = Table
	if from.Kind == unstable.Array {
		node.Kind = Array
	}
	at := start + 1
	for it := from.Children(); b.problem == nil && it.Next(); {
		if node.Kind == Table {
			at = b.keyValue(node, it.Node(), depth+1)
		} else {
			at = node.add(b.value(it.Node(), b.skip(at), depth+1)).end
		}
	}
	node.end = b.skip(at) + 1
	return node
}

func (b *builder) skip(at int) int { return skipFiller(b.source, at) }

// skipFiller passes blanks, commas and comments.
func skipFiller(source string, at int) int {
	for at < len(source) {
		switch source[at] {
		case ' ', '\t', '\r', '\n', ',':
			at++
		case '#':
			at = lineEnd(source, at)
		default:
			return at
		}
	}
	return len(source)
}

func lineStart(source string, at int) int { return strings.LastIndexByte(source[:at], '\n') + 1 }

func lineEnd(source string, at int) int {
	if length := strings.IndexByte(source[at:], '\n'); length >= 0 {
		return at + length
	}
	return len(source)
}

// slips are the usual causes of a syntax error, by the look of its line.
var slips = []struct {
	looks *regexp.Regexp
	fix   string
}{
	{regexp.MustCompile(`[=\[,]\s*[“”„‘’]|[“”’]\s*$`), `replace the curly quotes with straight ones (")`},
	{regexp.MustCompile("[\u00a0\u200b]"), "replace the non-breaking or invisible space with a plain one"},
	{regexp.MustCompile(`"[^"]*\\[^"\\nt]`), `put text with backslashes in single quotes: 'C:\models\m.gguf'`},
	{regexp.MustCompile(`^[^"#]*("[^"]*"[^"#]*)*"[^"]*$`), `close the text with "`},
	{regexp.MustCompile("^```"), "remove the Markdown fence (```) around the text"},
	{regexp.MustCompile(`^\s*(;|//)`), "start a comment with #"},
	{regexp.MustCompile(`^\s*[\w-]+\s*:`), "write key = value, with = in place of the colon"},
	{regexp.MustCompile(`=\s*(True|False|TRUE|FALSE)\s*$`), "write true and false in lower case"},
	{regexp.MustCompile(`^[^=]*=\s*(#.*)?$`), "give the key a value, or remove the line"},
	{regexp.MustCompile(`^[^=]*=\s*\d+,\d+\s*$`), "write a decimal point as . and a list as [1, 2]"},
	{regexp.MustCompile(`^[^=]*=\s*[^\s"'\[{]`), `put text in quotes: key = "text"`},
	{regexp.MustCompile(`^\s*\[[^\]]*$`), "close the header with ]"},
}

// syntaxError explains an error at offset, in the statement after lastGood.
func (b *builder) syntaxError(offset int, message string, lastGood int) {
	offset = min(offset, len(strings.TrimRight(b.source, " \t\n")))
	line := b.source[lineStart(b.source, offset):lineEnd(b.source, offset)]
	fix := "write each line as key = value or [table], with text in quotes and commas between the items of a list"
	if lastGood > 0 {
		lastGood = lineEnd(b.source, lastGood)
	}
	if opened := b.line(b.skip(lastGood)); opened < b.line(offset) {
		fix = fmt.Sprintf("check the commas, quotes and closing bracket of the value that starts on line %d", opened)
	}
	for _, slip := range slips {
		if slip.looks.MatchString(line) {
			fix = slip.fix
			break
		}
	}
	b.fail(offset, "this is not valid TOML: "+message, fix)
}
