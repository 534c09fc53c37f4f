package userfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/samber/lo"
)

func TestWritingKeepsTheLinkAndTheModeAndFailsWhole(t *testing.T) {
	path, link := filepath.Join(t.TempDir(), "file"), filepath.Join(t.TempDir(), "link")
	lo.Must0(os.WriteFile(path, []byte("old"), 0o600))
	lo.Must0(os.Symlink(path, link))
	writing := func(text string, err error) error {
		return Write(link, func(w io.Writer) error {
			lo.Must(io.WriteString(w, text))
			return err
		})
	}
	lo.Must0(writing("new", nil))
	damaged := errors.New("history is damaged")
	if err := writing("half", damaged); !errors.Is(err, damaged) {
		t.Errorf("another's error became %v", err)
	}
	if text, mode := string(lo.Must(os.ReadFile(path))), lo.Must(os.Stat(path)).Mode(); text != "new" || mode != 0o600 {
		t.Errorf("the file holds %q, with mode %v", text, mode)
	}
}

func TestAFullDiskNamesTheUsersFileAndTheFix(t *testing.T) {
	text := unwritable("results.zip", &fs.PathError{Op: "write", Path: ".results.zip1", Err: syscall.ENOSPC}).Error()
	if !strings.HasPrefix(text, "results.zip: ") || !strings.Contains(text, "free some") || strings.Contains(text, "zip1") {
		t.Errorf("got %s", text)
	}
}
