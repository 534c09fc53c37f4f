package doc

import (
	"testing"

	"github.com/google/go-cmp/cmp"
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
