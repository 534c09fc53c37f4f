package workspace

import (
	"io"
	"os"

	"assay/internal/fault"
	"assay/internal/home"
	"assay/internal/userfile"
)

// SaveFile writes a file that the user has agreed to replace, whole or not at all, and never over history.
func (w *Workspace) SaveFile(path string, write func(io.Writer) error) error {
	if err := NotHistory(w.Home, path); err != nil {
		return err
	}
	return userfile.Write(path, write)
}

// NotHistory refuses a path that is one of the history's own files.
func NotHistory(dir home.Dir, path string) error {
	target, err := os.Stat(path)
	if database, _ := os.Stat(dir.Database()); err == nil && os.SameFile(target, database) {
		return &fault.Input{File: path, Problem: "this file is Assay's history", Fix: "export to another file"}
	}
	return nil
}
