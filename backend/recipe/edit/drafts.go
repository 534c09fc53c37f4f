package edit

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"assay/backend/recipe"
	"assay/internal/fault"
)

// Draft is a recipe's text in the editor.
type Draft struct {
	Path   string `json:"path"`
	Source string `json:"source"`
	// Base is the revision of the file that the text began from; empty for a new one.
	Base string `json:"base"`
	// Kept names the stored copy that the text carries on; empty if there is none. A page
	// replaces or discards only that one, so two pages on one recipe each keep their own.
	Kept string `json:"kept"`
	// Left holds the text as it was under each engine kind or lane that the form has switched away from.
	Left map[string]string `json:"left,omitempty"`
}

// Unsaved reports whether the text differs from the file that it began from.
func (d Draft) Unsaved() bool { return digest(d.Source) != d.Base }

// KeptDraft is unsaved work as it is stored.
type KeptDraft struct {
	Draft
	Changed time.Time `json:"-"`
}

func (f Files) draftFile(name string) string {
	return filepath.Join(f.Home.Drafts(), filepath.Base(name)+".json")
}

// drafts returns the unsaved work by recipe, the latest first. A file that cannot be read is none.
func (f Files) drafts() map[string][]KeptDraft {
	var all []KeptDraft
	for _, file := range FilesIn(f.Home.Drafts(), ".json") {
		var draft KeptDraft
		raw, _ := os.ReadFile(file)
		info, err := os.Stat(file)
		if err == nil && json.Unmarshal(raw, &draft) == nil && draft.Path != "" {
			draft.Kept, draft.Changed = strings.TrimSuffix(info.Name(), ".json"), info.ModTime()
			all = append(all, draft)
		}
	}
	slices.SortFunc(all, func(a, b KeptDraft) int { return b.Changed.Compare(a.Changed) })
	return lo.GroupBy(all, func(draft KeptDraft) string { return draft.Path })
}

// Drafts returns the unsaved work on one recipe, the latest first.
func (f Files) Drafts(path string) []KeptDraft { return f.drafts()[path] }

// Open returns the draft of a recipe that is kept under a name, or else its latest, or else its file.
func (f Files) Open(path, kept string) (Draft, error) {
	if drafts := f.Drafts(path); len(drafts) > 0 {
		return lo.FindOrElse(drafts, drafts[0], func(draft KeptDraft) bool { return draft.Kept == kept }).Draft, nil
	}
	saved, err := Read(path, recipe.MaxBytes)
	if err == nil && saved.Revision == "" {
		err = &fault.Input{File: path, Problem: "no such recipe", Fix: "check the path", NotFound: true}
	}
	return Draft{Path: path, Source: saved.Text, Base: saved.Revision}, err
}

// Keep stores a draft so that it survives a restart, unless its file says the same.
func (f Files) Keep(draft *Draft) error {
	if saved, _ := Read(draft.Path, recipe.MaxBytes); saved.Revision == digest(draft.Source) {
		return f.Discard(draft)
	}
	raw, err := json.Marshal(draft)
	if err != nil {
		return err
	}
	// A name that follows from the text is never that of other work.
	name := digest(draft.Path + "\n" + draft.Source)
	if err := write(f.draftFile(name), string(raw)); err != nil || name == draft.Kept {
		return err
	}
	err = f.Discard(draft)
	draft.Kept = name
	return err
}

// Discard forgets the stored copy of a draft.
func (f Files) Discard(draft *Draft) error {
	if draft.Kept == "" {
		return nil
	}
	if err := os.Remove(f.draftFile(draft.Kept)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	draft.Kept = ""
	return nil
}
