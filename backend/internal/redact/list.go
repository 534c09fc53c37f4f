package redact

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"assay/internal/fault"
	"assay/internal/home"
	"assay/internal/userfile"
)

const maxListBytes = 256 << 10

// ReadList returns the text of the home's redaction list, empty if there is none.
func ReadList(h home.Dir) (string, error) {
	if _, err := os.Lstat(h.Redactions()); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return userfile.ReadText(h.Redactions(), maxListBytes)
}

// writeList replaces the home's redaction list.
func writeList(h home.Dir, list string) error {
	if len(list) > maxListBytes {
		return &fault.Input{File: h.Redactions(), Problem: "the redaction list is over 256 KiB", Fix: "list only the words that are private"}
	}
	list = strings.TrimSpace(userfile.LineFeeds(list)) + "\n"
	return userfile.Write(h.Redactions(), func(w io.Writer) error {
		_, err := io.WriteString(w, list)
		return err
	})
}

// editing keeps two pages' edits from crossing.
var editing sync.Mutex

// EditList makes the change from one text of the list to another, and keeps the entries that neither has.
func EditList(h home.Dir, from, to string) error {
	editing.Lock()
	defer editing.Unlock()
	saved, err := ReadList(h)
	if err != nil {
		return err
	}
	seen := Words(from + "\n" + to)
	for _, word := range Words(saved) {
		if !slices.Contains(seen, word) {
			to = strings.TrimSpace(to) + "\n" + word
		}
	}
	return writeList(h, to)
}

// Words returns a list's entries: its lines, but for blank ones and comments.
func Words(list string) []string {
	var words []string
	seen := map[string]bool{}
	for line := range strings.Lines(list) {
		if word := strings.TrimSpace(line); word != "" && !strings.HasPrefix(word, "#") && !seen[word] {
			seen[word] = true
			words = append(words, word)
		}
	}
	return words
}
