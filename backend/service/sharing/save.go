package sharing

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"assay/backend/service/internal/workspace"
	"assay/internal/fault"
	"assay/internal/home"
	"assay/internal/userfile"
)

// SaveOutput writes the file of a command's -o. It replaces only an empty file,
// or one that is still as Assay wrote it, since a post gains its author's own words.
func SaveOutput(dir home.Dir, path string, write func(io.Writer) error) error {
	if err := checkOutput(dir, path); err != nil {
		return err
	}
	sum := sha256.New()
	if err := userfile.Write(path, func(w io.Writer) error { return write(io.MultiWriter(w, sum)) }); err != nil {
		return err
	}
	// Without this record the file is saved all the same, and is not replaced later.
	record := writtenRecord(dir, path)
	_ = os.MkdirAll(filepath.Dir(record), 0o700)
	_ = os.WriteFile(record, sum.Sum(nil), 0o600)
	return nil
}

// CheckOutput says why SaveOutput would refuse a path, before the work that fills it.
func (s *Sharer) CheckOutput(path string) error { return checkOutput(s.ws.Home, path) }

func checkOutput(dir home.Dir, path string) error {
	if err := workspace.NotHistory(dir, path); err != nil {
		return err
	}
	if info, _ := os.Stat(path); info == nil || !info.Mode().IsRegular() || info.Size() == 0 || writtenHere(dir, path) {
		return nil
	}
	return &fault.Input{
		File: path, Problem: "this file exists, and Assay did not write it or it was edited since",
		Fix: "name another file, or remove this one first",
	}
}

// writtenRecord is the file that holds the hash of what was last written to a path.
func writtenRecord(dir home.Dir, path string) string {
	absolute, _ := filepath.Abs(path) // without a working folder, nothing is written either
	return filepath.Join(dir.Cache(), "written", fmt.Sprintf("%.16x", sha256.Sum256([]byte(absolute))))
}

func writtenHere(dir home.Dir, path string) bool {
	written, err := os.ReadFile(writtenRecord(dir, path))
	if err != nil {
		return false
	}
	content, err := os.ReadFile(path)
	sum := sha256.Sum256(content)
	return err == nil && string(written) == string(sum[:])
}

// SaveFile writes a file whole or not at all, and never over the history.
func (s *Sharer) SaveFile(path string, write func(io.Writer) error) error {
	return s.ws.SaveFile(path, write)
}
