package history

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/backend/tune"
	"assay/internal/fault"
	"assay/internal/format"
)

const maxRemarkChars = 20_000

// Remark is one of the texts that a user can put on a run.
type Remark string

// The remarks.
const (
	Note      Remark = "note"
	Negative  Remark = "negative"  // why the idea was closed
	Retracted Remark = "retracted" // why the run must never be a record
)

// SetRemark puts a text on the runs that an ID names. An empty one takes it back.
func (r *Reader) SetRemark(id string, remark Remark, text string) (runIDs []string, err error) {
	return r.curate(id, text, func(on *record.Curation) {
		*map[Remark]*string{Note: &on.Note, Negative: &on.Negative, Retracted: &on.Retracted}[remark] = text
	})
}

// Revise makes the changes of a form that showed one curation and now holds another.
// What was saved since the form was drawn stays.
func (r *Reader) Revise(id string, shown, typed record.Curation) error {
	removed, added := lo.Difference(shown.Tags, typed.Tags)
	text := typed.Note + typed.Negative + typed.Retracted + strings.Join(added, "")
	_, err := r.curate(id, text, func(on *record.Curation) {
		on.Note = revised(on.Note, shown.Note, typed.Note)
		on.Negative = revised(on.Negative, shown.Negative, typed.Negative)
		on.Retracted = revised(on.Retracted, shown.Retracted, typed.Retracted)
		on.Tags = lo.Union(lo.Without(on.Tags, removed...), added)
	})
	return err
}

// revised keeps both texts where the stored one has changed too. A browser changes a text's line ends.
func revised(stored, shown, typed string) string {
	same := func(a, b string) bool { return slices.Equal(strings.Fields(a), strings.Fields(b)) }
	switch {
	case typed == shown || same(stored, typed) && !same(stored, shown):
		return stored
	case same(stored, shown):
		return typed
	default:
		return strings.TrimSpace(stored + "\n\n" + typed)
	}
}

// Tag adds tags to the runs that an ID names, or removes them.
func (r *Reader) Tag(id string, tags []string, remove bool) (runIDs []string, err error) {
	tags = lo.Map(tags, func(tag string, _ int) string { return format.Line(tag) })
	if slices.Contains(tags, "") {
		return nil, &fault.Input{Problem: "a tag is empty", Fix: "give a word or two for each"}
	}
	return r.curate(id, strings.Join(tags, ""), func(on *record.Curation) {
		if remove {
			on.Tags = lo.Without(on.Tags, tags...)
		} else {
			on.Tags = lo.Union(on.Tags, tags)
		}
	})
}

func (r *Reader) curate(id, text string, change func(*record.Curation)) (runIDs []string, err error) {
	if utf8.RuneCountInString(text) > maxRemarkChars {
		return nil, &fault.Input{Problem: fmt.Sprintf("the text is longer than %d characters", maxRemarkChars), Fix: "shorten it"}
	}
	selection, err := r.Select(id)
	if err != nil {
		return nil, err
	}
	return selection.RunIDs, r.ws.Store.Curate(selection.RunIDs, change)
}

// Delete takes what the IDs name out of history, for Restore to bring back within 30 days.
func (r *Reader) Delete(ids ...string) (runIDs []string, err error) {
	if ids, err = r.withoutTunings(ids, tune.Report.Experiments); err != nil {
		return nil, err
	}
	selection, err := r.Select(ids...)
	if err != nil {
		return nil, err
	}
	return selection.RunIDs, r.ws.Store.Delete(selection.RunIDs)
}
