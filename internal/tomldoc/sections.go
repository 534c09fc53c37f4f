package tomldoc

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// IsSection reports whether n is written under headers, not after "=".
func (n *Node) IsSection() bool { return n != nil && (n.form == header || n.form == implicit) }

// AddSection inserts text, which starts with a [header], above the first of the
// given sections that exists, or else at the end.
func (d *Document) AddSection(text string, above ...*Node) {
	at := len(d.source)
	for _, node := range above {
		for node != nil && node.form == implicit {
			node = node.Children[0]
		}
		if node.IsSection() {
			at = min(at, d.commentsAbove(node.entry))
		}
	}
	d.insertSection(at, text)
}

func (d *Document) insertSection(at int, text string) {
	start := len(strings.TrimRight(d.source[:at], "\n"))
	rest := strings.TrimLeft(d.source[at:], "\n")
	if text = strings.TrimRight(text, "\n") + "\n"; start > 0 {
		text = "\n\n" + text
	}
	if rest != "" {
		text += "\n"
	}
	d.replace(start, len(d.source)-len(rest), text)
}

func isComment(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "#") }

// commentsAbove returns the start of the comment lines that touch the line at offset.
func (d *Document) commentsAbove(offset int) int {
	for offset > 0 {
		previous := lineStart(d.source, offset-1)
		if !isComment(d.source[previous:offset]) || d.root.holds(previous) {
			break
		}
		offset = previous
	}
	return offset
}

// holds reports whether offset lies inside a value, where # starts no comment of a section's.
func (n *Node) holds(offset int) bool {
	if n.form == inline {
		return n.start < offset && offset < n.end
	}
	return slices.ContainsFunc(n.Children, func(child *Node) bool { return child.holds(offset) })
}

// span returns the bytes of an item or section, the latter with the comments that touch it.
func (d *Document) span(node *Node) (start, end int) {
	if node.form == inline {
		return node.start, node.end
	}
	start, end = d.commentsAbove(node.entry), lineEnd(d.source, node.lastByte())
	if d.root.hasOtherSection(node, start, end) {
		d.err = cmp.Or(d.err, ErrLayout)
	}
	below := end
	for below < len(d.source) && isComment(d.source[below+1:lineEnd(d.source, below+1)]) {
		below = lineEnd(d.source, below+1)
	}
	// Comments that also touch the next header are that section's.
	if below == len(d.source) || strings.TrimSpace(d.source[below+1:lineEnd(d.source, below+1)]) == "" {
		end = below
	}
	return start, end
}

// hasOtherSection reports whether a section that is no part of own starts between two offsets.
func (n *Node) hasOtherSection(own *Node, start, end int) bool {
	if n == own {
		return false
	}
	if n.form == header && n.parent != nil && start <= n.entry && n.entry < end {
		return true
	}
	return slices.ContainsFunc(n.Children, func(child *Node) bool { return child.hasOtherSection(own, start, end) })
}

func (d *Document) deleteSection(node *Node) {
	start, end := d.span(node)
	rest := strings.TrimLeft(d.source[end:], "\n")
	if rest == "" && start > 0 {
		d.replace(len(strings.TrimRight(d.source[:start], "\n")), len(d.source), "\n")
		return
	}
	d.replace(start, len(d.source)-len(rest), "")
}

// AddTable appends a table to the list of tables under a top-level key. A new list goes above the given sections.
func (d *Document) AddTable(key string, pairs []Pair, above ...*Node) {
	list, text := d.At(key), "[["+Key(key)+"]]\n"+Lines(pairs)
	switch {
	case list == nil:
		d.AddSection(text, above...)
	case list.Kind == Array && list.IsSection():
		_, end := d.span(list.Children[len(list.Children)-1])
		d.insertSection(end, text)
	default:
		d.SetItems([]string{key}, len(list.Items()), 0, true, Encode(pairs))
	}
}

func (d *Document) item(key string, index int) *Node {
	item := d.At(key, strconv.Itoa(index))
	if item == nil || d.At(key).Kind != Array {
		d.err = cmp.Or(d.err, ErrLayout)
	}
	return item
}

// CopyItem puts a copy of an item of a top-level list right after it.
func (d *Document) CopyItem(key string, index int) {
	item := d.item(key, index)
	if d.err != nil {
		return
	}
	if start, end := d.span(item); item.form == inline {
		d.insertItems(item.parent, index+1, true, d.source[start:end])
	} else {
		d.insertSection(end, d.source[start:end])
	}
}

// SwapItems exchanges an item of a top-level list, and its comments, with the next.
func (d *Document) SwapItems(key string, index int) {
	first, second := d.item(key, index), d.item(key, index+1)
	if d.err != nil {
		return
	}
	start1, end1 := d.span(first)
	start2, end2 := d.span(second)
	d.replace(start1, end2, d.source[start2:end2]+d.source[end1:start2]+d.source[start1:end1])
}
