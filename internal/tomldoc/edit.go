package tomldoc

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
)

// ErrLayout is the error of an edit that the way the text is laid out does not allow.
var ErrLayout = errors.New("the text is laid out in a way that cannot be changed from here")

// Document is TOML text under edit. An edit touches only the bytes that it
// must. After one fails, the text stays as it was and the rest do nothing.
//
// A path is the exact keys, and the indexes of arrays, that lead to a value.
type Document struct {
	source string
	root   *Node
	err    error
}

// Open parses source for editing.
func Open(source string) (*Document, error) {
	root, err := Parse(source)
	return &Document{source: source, root: root}, err
}

// Source returns the text, and the error of the first edit that failed.
func (d *Document) Source() (string, error) { return d.source, d.err }

// At returns the value at path, or nil. It is valid until the next edit.
func (d *Document) At(path ...string) *Node {
	node := d.root
	for _, step := range path {
		node = node.step(step)
	}
	return node
}

func (n *Node) step(step string) *Node {
	if n == nil || n.Kind != Array {
		return n.Get(step)
	}
	if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(n.Children) {
		return n.Children[i]
	}
	return nil
}

// Spell returns path with each key as the text spells it; see Field.
func (d *Document) Spell(path ...string) []string {
	spelled, node := slices.Clone(path), d.root
	for i, step := range path {
		if field := node.Field(step); field != nil {
			spelled[i] = field.Key
		}
		node = node.step(spelled[i])
	}
	return slices.Clip(spelled)
}

// Written returns a value as the text has it, or as Encode would if it is spread over lines of its own.
func (d *Document) Written(node *Node) string {
	if node.form != inline {
		return Encode(node.Value())
	}
	return d.source[node.start:node.end]
}

func (d *Document) replace(start, end int, text string) {
	if d.err != nil {
		return
	}
	source := d.source[:start] + text + d.source[end:]
	if root, err := Parse(source); err != nil {
		d.err = ErrLayout
	} else {
		d.source, d.root = source, root
	}
}

// Set gives path a value, written as by Encode. Missing tables on the way are made inline.
func (d *Document) Set(path []string, value string) {
	if node := d.At(path...); node != nil && node.form == inline {
		d.replace(node.start, node.end, value)
		return
	}
	d.Delete(path)
	known := len(path) - 1
	for d.At(path[:known]...) == nil {
		known--
	}
	for _, key := range slices.Backward(path[known+1:]) {
		value = "{ " + Key(key) + " = " + value + " }"
	}
	d.addEntry(d.At(path[:known]...), Key(path[known])+" = "+value)
}

func (d *Document) addEntry(table *Node, entry string) {
	after := table.end
	if table.form == dotted {
		after = table.lastByte()
	}
	for ; table.form == dotted; table = table.parent {
		entry = Key(table.Key) + "." + entry
	}
	switch {
	case table.Kind != Table:
		d.err = cmp.Or(d.err, ErrLayout)
	case table.form == implicit:
		d.AddSection("["+table.Path()+"]\n"+entry, table)
	case table.form == inline && len(table.Children) == 0:
		d.replace(table.start, table.end, "{ "+entry+" }")
	case table.form == inline:
		end := lastByteOf(table.Children)
		d.replace(end, end, ", "+entry)
	case after == 0:
		d.replace(0, 0, entry+"\n")
	default:
		end := lineEnd(d.source, after)
		d.replace(end, end, "\n"+entry)
	}
}

// lastByte is the end of the last thing written for n.
func (n *Node) lastByte() int { return max(n.end, lastByteOf(n.Children)) }

func lastByteOf(nodes []*Node) (end int) {
	for _, node := range nodes {
		end = max(end, node.lastByte())
	}
	return end
}

// Delete removes the value at path, if there is one. A comment beside a key stays.
func (d *Document) Delete(path []string) {
	for node := d.At(path...); node != nil && d.err == nil; node = d.At(path...) {
		for node.form == dotted || node.form == implicit {
			node = node.Children[len(node.Children)-1]
		}
		isItem := len(path) > 0 && d.At(path[:len(path)-1]...).Kind == Array
		if node.form == header {
			d.deleteSection(node)
		} else {
			d.deleteInline(node)
		}
		if isItem {
			return // the next item now has this index
		}
	}
}

func (d *Document) deleteInline(node *Node) {
	start, end := node.entry, node.end
	before := strings.TrimRight(d.source[:start], " \t")
	after := strings.TrimLeft(d.source[end:], " \t")
	if rest, hasComma := strings.CutPrefix(after, ","); hasComma {
		after = strings.TrimLeft(rest, " \t")
	} else if strings.HasSuffix(before, ",") {
		d.replace(len(before)-1, end, "")
		return
	}
	end = len(d.source) - len(after)
	if endsLine := after == "" || after[0] == '\n'; endsLine {
		start = len(before)
		if before == "" || strings.HasSuffix(before, "\n") {
			end = min(end+1, len(d.source))
		}
	}
	d.replace(start, end, "")
}

// SetItems replaces count items of the array at path, from index on, with values. New items
// that start a row go on a line of their own if the array's items are on several.
func (d *Document) SetItems(path []string, index, count int, startsRow bool, values ...string) {
	item := func(i int) []string { return append(slices.Clip(path), strconv.Itoa(i)) }
	switch array := d.At(path...); {
	case array == nil:
		d.Set(path, "[]")
	case array.Kind != Array:
		d.Set(path, "["+d.Written(array)+"]")
	}
	if d.err != nil || index < 0 || index+count > len(d.At(path...).Children) {
		d.err = cmp.Or(d.err, ErrLayout)
		return
	}
	for ; count > 0 && len(values) > 0; index, count, values = index+1, count-1, values[1:] {
		d.Set(item(index), values[0])
		startsRow = false
	}
	for range count {
		d.Delete(item(index))
	}
	if len(values) > 0 {
		d.insertItems(d.At(path...), index, startsRow, strings.Join(values, ", "))
	}
}

func (d *Document) insertItems(array *Node, index int, startsRow bool, text string) {
	switch {
	case array.form != inline:
		d.err = cmp.Or(d.err, ErrLayout)
	case len(array.Children) == 0:
		d.replace(array.start+1, array.start+1, text)
	case index == 0:
		d.replace(array.Children[0].start, array.Children[0].start, text+", ")
	default:
		previous := array.Children[index-1]
		end := lineEnd(d.source, previous.end)
		if !startsRow || index < len(array.Children) || end >= array.end {
			d.replace(previous.end, previous.end, ", "+text)
			return
		}
		line := d.source[lineStart(d.source, previous.start):end]
		indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
		rest := strings.TrimPrefix(strings.TrimSpace(d.source[previous.end:end]), ",")
		if strings.HasPrefix(rest, "#") {
			rest = " " + rest
		}
		d.replace(previous.end, end, ","+rest+"\n"+cmp.Or(indent, "  ")+text+",")
	}
}
