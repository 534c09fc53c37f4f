package redact

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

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

// WriteList replaces the home's redaction list.
func WriteList(h home.Dir, list string) error {
	if len(list) > maxListBytes {
		return &fault.Input{File: h.Redactions(), Problem: "the redaction list is over 256 KiB", Fix: "list only the words that are private"}
	}
	list = strings.TrimSpace(strings.ReplaceAll(list, "\r\n", "\n")) + "\n"
	return userfile.Write(h.Redactions(), func(w io.Writer) error {
		_, err := io.WriteString(w, list)
		return err
	})
}

// Words returns a list's entries: its lines, but for blank ones and comments.
func Words(list string) []string {
	var words []string
	for line := range strings.Lines(list) {
		if word := strings.TrimSpace(line); word != "" && !strings.HasPrefix(word, "#") {
			words = append(words, word)
		}
	}
	return words
}
