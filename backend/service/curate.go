package service

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/samber/lo"

	"assay/backend/record"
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
func (s *Service) SetRemark(id string, remark Remark, text string) (runIDs []string, err error) {
	return s.curate(id, text, func(on *record.Curation) {
		*map[Remark]*string{Note: &on.Note, Negative: &on.Negative, Retracted: &on.Retracted}[remark] = text
	})
}

// Annotate replaces the note and the tags together.
func (s *Service) Annotate(id, note string, tags []string) error {
	_, err := s.curate(id, note+strings.Join(tags, ""), func(on *record.Curation) { on.Note, on.Tags = note, lo.Uniq(tags) })
	return err
}

// Tag adds tags to the runs that an ID names, or removes them.
func (s *Service) Tag(id string, tags []string, remove bool) (runIDs []string, err error) {
	tags = lo.Map(tags, func(tag string, _ int) string { return format.Line(tag) })
	if slices.Contains(tags, "") {
		return nil, &fault.Input{Problem: "a tag is empty", Fix: "give a word or two for each"}
	}
	return s.curate(id, strings.Join(tags, ""), func(on *record.Curation) {
		if remove {
			on.Tags = lo.Without(on.Tags, tags...)
		} else {
			on.Tags = lo.Union(on.Tags, tags)
		}
	})
}

func (s *Service) curate(id, text string, change func(*record.Curation)) (runIDs []string, err error) {
	if utf8.RuneCountInString(text) > maxRemarkChars {
		return nil, &fault.Input{Problem: fmt.Sprintf("the text is longer than %d characters", maxRemarkChars), Fix: "shorten it"}
	}
	selection, err := s.Select(id)
	if err != nil {
		return nil, err
	}
	return selection.RunIDs, s.store.Curate(selection.RunIDs, change)
}

// Delete takes what the IDs name out of history, for Restore to bring back within 30 days.
func (s *Service) Delete(ids ...string) (runIDs []string, err error) {
	selection, err := s.Select(ids...)
	if err != nil {
		return nil, err
	}
	return selection.RunIDs, s.store.Delete(selection.RunIDs)
}
