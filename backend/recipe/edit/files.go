package edit

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/fsnotify/fsnotify"
	"github.com/samber/lo"

	"assay/backend/recipe"
	"assay/internal/fault"
	"assay/internal/home"
	"assay/internal/userfile"
)

// ErrChanged says that a file is no longer the one that an edit began from.
var ErrChanged = errors.New("the file was changed outside Assay")

// Saved is a file as it is on disk. A missing file is the zero value.
type Saved struct {
	Text     string
	Revision string
}

// Read reads a file of at most maxBytes.
func Read(path string, maxBytes int64) (Saved, error) {
	text, err := userfile.ReadText(path, maxBytes)
	if problem, ok := errors.AsType[*fault.Input](err); ok && problem.NotFound {
		return Saved{}, nil
	} else if err != nil {
		return Saved{}, err
	}
	return Saved{text, digest(text)}, nil
}

func digest(text string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(text))) }

// Write saves text over the revision base of a file, and over no other. It
// keeps the file's line ends, so that version control sees only the edit.
func Write(path, text, base string, maxBytes int64) error {
	saved, err := Read(path, maxBytes)
	switch {
	case err != nil:
		return err
	case saved.Revision != "" && saved.Text == text:
		return nil
	case saved.Revision != base:
		return ErrChanged
	}
	if raw, _ := os.ReadFile(path); bytes.Contains(raw, []byte("\r\n")) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return write(path, text)
}

func write(path, text string) error {
	_ = os.MkdirAll(filepath.Dir(path), 0o700) // the write below says what is wrong
	return userfile.Write(path, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

// AwaitChange returns once the recipe at path is no longer at a revision, or with ctx's error.
func AwaitChange(ctx context.Context, path, revision string) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	defer watcher.Close()
	// Editors replace a file by renaming another over it, so it is the folder that is watched.
	// One that cannot be watched holds no file yet; saving still checks.
	_ = watcher.Add(filepath.Dir(path))
	if target, err := filepath.EvalSymlinks(path); err == nil {
		_ = watcher.Add(filepath.Dir(target))
	}
	const settle = 100 * time.Millisecond // for a writer that truncates first
	check := time.After(0)
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-watcher.Errors:
		case <-watcher.Events:
			if check == nil {
				check = time.After(settle)
			}
		case <-check:
			if saved, _ := Read(path, recipe.MaxBytes); saved.Revision != revision {
				return nil
			}
			check = nil
		}
	}
}

// Draft is a recipe's text in the editor.
type Draft struct {
	Path   string `json:"path"`
	Source string `json:"source"`
	// Base is the revision of the file that the text began from; empty for a new one.
	Base string `json:"base"`
}

// Unsaved reports whether the text differs from the file that it began from.
func (d Draft) Unsaved() bool { return digest(d.Source) != d.Base }

// Files is one home's recipes and drafts.
type Files struct{ Home home.Dir }

func (f Files) draftPath(path string) string {
	return filepath.Join(f.Home.Drafts(), digest(path)+".json")
}

func readDraft(file string) (draft Draft, ok bool) {
	raw, err := os.ReadFile(file)
	return draft, err == nil && json.Unmarshal(raw, &draft) == nil && draft.Path != ""
}

// Open returns the unsaved work on a recipe, or else its file.
func (f Files) Open(path string) (Draft, error) {
	if draft, ok := readDraft(f.draftPath(path)); ok {
		return draft, nil
	}
	saved, err := Read(path, recipe.MaxBytes)
	if err == nil && saved.Revision == "" {
		err = &fault.Input{File: path, Problem: "no such recipe", Fix: "check the path", NotFound: true}
	}
	return Draft{path, saved.Text, saved.Revision}, err
}

// Keep stores a draft so that it survives a restart, unless its file says the same.
func (f Files) Keep(draft Draft) error {
	if saved, _ := Read(draft.Path, recipe.MaxBytes); saved.Revision == digest(draft.Source) {
		return f.Discard(draft.Path)
	}
	raw, err := json.Marshal(draft)
	if err != nil {
		return err
	}
	return write(f.draftPath(draft.Path), string(raw))
}

// Discard forgets the unsaved work on a recipe.
func (f Files) Discard(path string) error {
	if err := os.Remove(f.draftPath(path)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// FreePath returns a path in folder, named after name, that no file or draft has.
func (f Files) FreePath(folder, name, extension string) string {
	const longest = 48
	parts := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	stem := cmp.Or(strings.TrimRight(lo.Substring(strings.Join(parts, "-"), 0, longest), "-"), "untitled")
	path := filepath.Join(folder, stem+extension)
	for n := 2; exists(path) || exists(f.draftPath(path)); n++ {
		path = filepath.Join(folder, fmt.Sprintf("%s-%d%s", stem, n, extension))
	}
	return path
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Entry is a recipe in a list.
type Entry struct {
	Path, Name, Question string
	Kind, Model          string
	Changed              time.Time
	Unsaved              bool
}

// List returns the home's recipes, the others that still exist, and those with unsaved work, latest first.
func (f Files) List(others []string) []Entry {
	paths := slices.Concat(FilesIn(f.Home.Recipes(), ".toml"), others)
	for _, file := range FilesIn(f.Home.Drafts(), ".json") {
		if draft, ok := readDraft(file); ok {
			paths = append(paths, draft.Path)
		}
	}
	var entries []Entry
	for _, path := range lo.Uniq(paths) {
		entry := Entry{Path: path, Name: filepath.Base(path), Unsaved: exists(f.draftPath(path))}
		latest := path
		if entry.Unsaved {
			latest = f.draftPath(path)
		}
		info, err := os.Stat(latest)
		if err != nil {
			continue
		}
		entry.Changed = info.ModTime()
		draft, _ := f.Open(path) // one that cannot be read is listed by its file's name
		if r, err := Open(draft.Source); err == nil && r.Has("", "prompts") {
			continue // a suite
		} else if err == nil {
			entry.Name, entry.Question = cmp.Or(r.Text("", "name"), entry.Name), r.Text("", "question")
			entry.Kind, entry.Model = r.Text("engine", "kind"), r.Text("engine", "model")
		}
		entries = append(entries, entry)
	}
	slices.SortFunc(entries, func(a, b Entry) int { return b.Changed.Compare(a.Changed) })
	return entries
}

// FilesIn returns the files of a folder that have one of the extensions.
func FilesIn(folder string, extensions ...string) []string {
	entries, _ := os.ReadDir(folder) // a missing folder holds none
	return lo.FilterMap(entries, func(entry fs.DirEntry, _ int) (string, bool) {
		return filepath.Join(folder, entry.Name()), slices.Contains(extensions, filepath.Ext(entry.Name()))
	})
}
