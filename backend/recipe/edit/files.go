package edit

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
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

// Files is one home's recipes and drafts.
type Files struct{ Home home.Dir }

// FreePath returns a path in folder, named after name, that no file or draft has.
func (f Files) FreePath(folder, name, extension string) string {
	const longest = 48
	parts := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	stem := cmp.Or(strings.TrimRight(lo.Substring(strings.Join(parts, "-"), 0, longest), "-"), "untitled")
	path := filepath.Join(folder, stem+extension)
	drafts := f.drafts()
	for n := 2; exists(path) || drafts[path] != nil; n++ {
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
	drafts := f.drafts()
	var entries []Entry
	for _, path := range lo.Union(FilesIn(f.Home.Recipes(), ".toml"), others, lo.Keys(drafts)) {
		draft, unsaved := lo.First(drafts[path])
		if !unsaved {
			info, err := os.Stat(path)
			if err != nil {
				continue
			}
			saved, _ := Read(path, recipe.MaxBytes) // one that cannot be read is listed by its file's name
			draft.Source, draft.Changed = saved.Text, info.ModTime()
		}
		entry := Entry{Path: path, Name: filepath.Base(path), Changed: draft.Changed, Unsaved: unsaved}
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
