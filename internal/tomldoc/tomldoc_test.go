package tomldoc

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pelletier/go-toml/v2"
)

func TestEditsTouchOnlyWhatTheyMust(t *testing.T) {
	path := func(dotted string) []string { return strings.Split(dotted, ".") }
	set := func(at, value string) func(*Document) { return func(d *Document) { d.Set(path(at), value) } }
	remove := func(at string) func(*Document) { return func(d *Document) { d.Delete(path(at)) } }
	items := func(index, count int, values ...string) func(*Document) {
		return func(d *Document) { d.SetItems(path("a"), index, count, true, values...) }
	}
	const arms = "# one\n[[a]]\nn = 1 # first\n[a.env]\nX = 1\n\n# two\n[[a]]\nn = 2\n# below\n\n[z]\n"
	for _, c := range []struct {
		before string
		edit   func(*Document)
		after  string
	}{
		{"a   = 1  # why\n", set("a", "22"), "a   = 22  # why\n"},
		{"[t]\na = 1 # why\n\n# next\n[u]", set("t.b", "2"), "[t]\na = 1 # why\nb = 2\n\n# next\n[u]"},
		{"[t]", set("a", "1"), "a = 1\n[t]"},
		{"[t]", set("t.env.-x", "1"), "[t]\nenv = { \"-x\" = 1 }"},
		{"e = { A = 1 }", set("e.B", "2"), "e = { A = 1, B = 2 }"},
		{"e.A = 1\nz = 0", set("e.B", "2"), "e.A = 1\ne.B = 2\nz = 0"},
		{"[s.args]\nx = 1\n", set("s.m", "2"), "[s]\nm = 2\n\n[s.args]\nx = 1\n"},
		{"a = 1\nb = 2\nc = 3 # why\n", func(d *Document) { remove("a")(d); remove("c")(d) }, "b = 2\n# why\n"},
		{"e = { A = 1, B = 2, C = 3 }", func(d *Document) { remove("e.A")(d); remove("e.C")(d) }, "e = { B = 2 }"},
		{"e.A = 1\nz = 0\ne.B = 2\n", remove("e"), "z = 0\n"},
		{"a = [\n  1, 2, # why\n  3, 4,\n]", items(2, 2), "a = [\n  1, 2, # why\n]"},
		{"a = [\n  1, 2 # why\n]", items(2, 0, "3", "4"), "a = [\n  1, 2, # why\n  3, 4,\n]"},
		{"a = [\n  1, # why\n  3,\n]", items(0, 1, "1", "2"), "a = [\n  1, 2, # why\n  3,\n]"},
		{"a = 'x'", items(1, 0, "2"), "a = ['x', 2]"},
		{arms, func(d *Document) { d.SwapItems("a", 0) }, "# two\n[[a]]\nn = 2\n# below\n\n# one\n[[a]]\nn = 1 # first\n[a.env]\nX = 1\n\n[z]\n"},
		{arms, remove("a.0"), "# two\n[[a]]\nn = 2\n# below\n\n[z]\n"},
		{"[[a]]\nn = 1", func(d *Document) { d.CopyItem("a", 0) }, "[[a]]\nn = 1\n\n[[a]]\nn = 1\n"},
		{"a = [{ n = 1 }]", func(d *Document) { d.AddTable("a", []Pair{{"n", 2}}); d.SwapItems("a", 0) }, "a = [{ n = 2 }, { n = 1 }]"},
	} {
		d, err := Open(c.before)
		if err != nil {
			t.Fatal(err)
		}
		c.edit(d)
		if got, err := d.Source(); got != c.after || err != nil {
			t.Errorf("%q\n got %q (%v)\nwant %q", c.before, got, err, c.after)
		}
	}
}

func TestDeletingAScatteredSectionSparesWhatLiesBetween(t *testing.T) {
	const source = "[[a]]\n[other]\nkeep = 1\n[a.env]\n"
	d, _ := Open(source)
	d.Delete([]string{"a", "0"})
	if got, err := d.Source(); got != source || err == nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzParseAgreesWithTheLibrary(f *testing.F) {
	f.Add("a.b = [1, [2.5, {c = 'x', d.e = true}], # c\n]\n[[t]]\n[t.u]\n\"k\" = \"\"\"\nx\\n\"\"\"\n[[t]]\nd = 1979-05-27")
	f.Add("[a.b]\n[a]\nc.d = 0x10\n[a.c.e]")
	f.Fuzz(func(t *testing.T, source string) {
		root, err := Parse(source)
		var document map[string]any
		if err != nil || toml.Unmarshal([]byte(source), &document) != nil {
			return
		}
		if len(root.Children) != len(document) {
			t.Fatalf("got %d keys, want %d", len(root.Children), len(document))
		}
		checkSpans(t, &Document{source: source, root: root}, root)
	})
}

// checkSpans parses each value's own bytes again, since every edit relies on them.
func checkSpans(t *testing.T, d *Document, node *Node) {
	if node.form == inline {
		again, err := Parse("v = " + d.Written(node))
		if err != nil || !cmp.Equal(again.Get("v").Value(), node.Value()) {
			t.Fatalf("%s spans %q: %v", node.Path(), d.Written(node), err)
		}
	}
	for _, child := range node.Children {
		checkSpans(t, d, child)
	}
}

func FuzzEncodeKeepsText(f *testing.F) {
	f.Add("it's \"C:\\x\"\n\x7f")
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "?")
		root, err := Parse(Key(text) + " = " + Encode(text))
		if err != nil || root.Get(text).String() != text {
			t.Fatalf("%q became %s: %v", text, Encode(text), err)
		}
	})
}
