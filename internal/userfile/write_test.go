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
)

func TestAFailedWriteNamesTheUsersFileAndTheFix(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "results.zip")
	err := Write(path, func(io.Writer) error {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return err
		}
		return &fs.PathError{Op: "write", Path: filepath.Join(dir, entries[0].Name()), Err: syscall.ENOSPC}
	})
	if text := err.Error(); !strings.HasPrefix(text, path+": ") || !strings.Contains(text, "fix: free some space") || strings.Contains(text, ".assay-") {
		t.Errorf("got %s", text)
	}
	other := errors.New("history is damaged")
	if err := Write(path, func(io.Writer) error { return other }); !errors.Is(err, other) || err.Error() != other.Error() {
		t.Errorf("another's error became %v", err)
	}
}
