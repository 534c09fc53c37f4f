// Package tomldoc reads TOML into a tree that knows where each value stands,
// for errors that name the line and for edits that leave the rest of the text,
// its comments and its order as they are.
package tomldoc

import (
	"strconv"
	"strings"

	"assay/internal/suggest"
)

// Kind is the type of a value.
type Kind int

// The kinds. A date counts as a String.
const (
	Table Kind = iota
	Array
	String
	Integer
	Float
	Bool
)

// form is how a node is written.
type form int

const (
	inline   form = iota // a value after "=" or in an array
	header               // a table under [name] or [[name]]; also the root
	dotted               // a table made by a key such as env.NAME
	implicit             // a table or array that exists only through headers below it
)

// Node is a value. Its methods accept nil, which stands for an absent one.
type Node struct {
	Kind     Kind
	Key      string // in its table
	Line     int
	Text     string // a string's content; any other scalar as written
	Children []*Node

	form   form
	parent *Node
	byKey  map[string]*Node
	// Byte offsets. For a header table, entry is its "[" and end is that of its last entry.
	entry, start, end int
}

// Get returns a table's value under exactly this key.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	return n.byKey[key]
}

// Field is Get that forgives letter case and separators.
func (n *Node) Field(key string) *Node {
	if exact := n.Get(key); exact != nil || n == nil || n.Kind != Table {
		return exact
	}
	key = suggest.Fold(key)
	for _, child := range n.Children {
		if suggest.Fold(child.Key) == key {
			return child
		}
	}
	return nil
}

// Items returns an array's elements. Any other value is a list of itself.
func (n *Node) Items() []*Node {
	switch {
	case n == nil:
		return nil
	case n.Kind == Array:
		return n.Children
	}
	return []*Node{n}
}

// Entries returns a table's values in the order of the text.
func (n *Node) Entries() []*Node {
	if n == nil || n.Kind != Table {
		return nil
	}
	return n.Children
}

// Scalar reports whether n is a single value.
func (n *Node) Scalar() bool { return n != nil && n.Kind != Table && n.Kind != Array }

// String returns a scalar as a command line would have it, and "" for anything else.
func (n *Node) String() string {
	switch {
	case n == nil:
		return ""
	case n.Kind == Integer || n.Kind == Float:
		return strings.ReplaceAll(n.Text, "_", "")
	}
	return n.Text
}

// Strings returns the String of each of Items.
func (n *Node) Strings() []string {
	var texts []string
	for _, item := range n.Items() {
		texts = append(texts, item.String())
	}
	return texts
}

// Value returns n as encoding/json would decode it, so numbers are float64.
func (n *Node) Value() any {
	switch n.Kind {
	case Table:
		table := map[string]any{}
		for _, child := range n.Children {
			table[child.Key] = child.Value()
		}
		return table
	case Array:
		list := make([]any, len(n.Children))
		for i, child := range n.Children {
			list[i] = child.Value()
		}
		return list
	case Bool:
		return n.Text == "true"
	case Integer, Float:
		if number, ok := n.Number(); ok {
			return number
		}
	case String:
	}
	return n.Text
}

// Number returns the finite number that n holds, in quotes or not.
func (n *Node) Number() (float64, bool) {
	text := strings.TrimSpace(n.String())
	if n != nil && n.Kind == Integer {
		whole, err := strconv.ParseInt(text, 0, 64)
		return float64(whole), err == nil
	}
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil && number-number == 0
}

// Path names n by its keys and indexes, such as "arms.1.args".
func (n *Node) Path() string {
	if n == nil || n.parent == nil {
		return ""
	}
	step := n.Key
	if n.parent.Kind == Array {
		step = strconv.Itoa(n.index())
	}
	return strings.TrimPrefix(n.parent.Path()+"."+step, ".")
}

func (n *Node) index() int {
	for i, sibling := range n.parent.Children {
		if sibling == n {
			return i
		}
	}
	return -1
}

func (n *Node) add(child *Node) *Node {
	child.parent = n
	n.Children = append(n.Children, child)
	if n.Kind == Table {
		if n.byKey == nil {
			n.byKey = map[string]*Node{}
		}
		n.byKey[child.Key] = child
	}
	return child
}
