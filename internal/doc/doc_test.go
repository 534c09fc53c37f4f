package doc

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"
)

func TestTheTerminalAlignsWrapsAndObeysNoText(t *testing.T) {
	steering := "a\x1b[2J\u009bb"
	got := Terminal{Width: 16}.Render(
		Heading{Text: steering},
		Facts{{Label: Words("why"), Text: Words("one two three four")}},
		Table{Columns: []Column{{Title: "Arm"}, {Title: "Rate", Unit: "t/s", Numeric: true}},
			Rows: []Row{{Cells: []Text{Words("größer\n" + steering), Words("9.5")}}}},
		Table{},
		Verbatim(steering+"\nnext"))
	want := "ab\n  why  one two\n       three\n       four\n\nArm        Rate, t/s\ngrößer ab        9.5\n\n  ab\n  next\n"
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if got := (Terminal{Color: true}).Render(Paragraph{Text: Text{{Text: "worse", Style: Loss}}}); got != "\x1b[31mworse\x1b[0m\n" {
		t.Errorf("a loss is %q", got)
	}
}

func TestDetailIsOnPagesAndInAVerboseTerminalOnly(t *testing.T) {
	table := NewTable("Arm", "#Rate")
	table.Add(Words("shown"), Text{{Text: "9.5"}, {Text: "<svg></svg>", Style: Graphic}})
	table.Rows = append(table.Rows, Row{Cells: []Text{Words("minor row"), Words("1")}, Detail: true})
	d := Document{Title: "A <b>", Blocks: []Block{
		table,
		Folded{Summary: "folded", Blocks: []Block{Verbatim("<i>inside")}},
		Section{Title: "hollow", Blocks: []Block{Table{}, Detail{nil}}},
		Actions{{Label: "Press", Link: "/somewhere"}},
	}}
	var page strings.Builder
	if err := (Page{}).Draw(d.Blocks...).Render(t.Context(), &page); err != nil {
		t.Fatal(err)
	}
	all := []string{"shown", "minor row", "inside", "<svg>", "Press", "hollow", "<i>", "<b>"}
	for medium, c := range map[string]struct {
		text string
		want []string
	}{
		"terminal": {Terminal{}.Render(d.Blocks...), []string{"shown"}},
		"verbose":  {Terminal{Verbose: true}.Render(d.Blocks...), []string{"shown", "minor row", "inside", "<i>"}},
		"markdown": {d.Markdown(), []string{"shown", "minor row", "inside", "<i>"}}, // in a block of code
		"file":     {d.HTML(), []string{"shown", "minor row", "inside", "<svg>"}},
		"page":     {page.String(), []string{"shown", "minor row", "inside", "<svg>", "Press"}},
	} {
		_, body, isFile := strings.Cut(c.text, "</style>")
		if !isFile {
			body = c.text
		}
		got := lo.Filter(all, func(text string, _ int) bool { return strings.Contains(body, text) })
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: %s", medium, diff)
		}
	}
}
