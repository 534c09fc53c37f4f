// Package home lays out the folder where Assay keeps a user's data.
package home

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/adrg/xdg"

	"assay/internal/fault"
)

// Dir is the absolute path of a home.
type Dir string

// Find returns the home that the flag, ASSAY_HOME or the XDG data folder
// names, in that order. It creates nothing.
func Find(flag string) (Dir, error) {
	path, err := filepath.Abs(cmp.Or(flag, os.Getenv("ASSAY_HOME"), string(Default())))
	return Dir(path), err
}

// Default is the home in the XDG data folder.
func Default() Dir { return Dir(filepath.Join(xdg.DataHome, "assay")) }

// Create makes the home if it is missing, readable by its owner alone.
func (d Dir) Create() error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return &fault.Input{
			File:    string(d),
			Problem: fmt.Sprintf("cannot create Assay's home: %v", err),
			Fix:     "give a writable folder with --home or ASSAY_HOME",
		}
	}
	return nil
}

// Database is the history file.
func (d Dir) Database() string { return d.join("history.db") }

// Models holds downloaded and converted models.
func (d Dir) Models() string { return d.join("models") }

// Engines holds the engines that set-up installed.
func (d Dir) Engines() string { return d.join("engines") }

// Recipes holds the recipes and suites made in the editor.
func (d Dir) Recipes() string { return d.join("recipes") }

// Drafts holds the editor's unsaved work.
func (d Dir) Drafts() string { return d.join("drafts") }

// Cache holds what can be computed again, such as file hashes.
func (d Dir) Cache() string { return d.join("cache") }

// Locks holds the lock files by which processes on one home see each other.
func (d Dir) Locks() string { return d.join("locks") }

// QueueLog holds what detached commands print.
func (d Dir) QueueLog() string { return d.join("queue.log") }

// Redactions lists, one a line, the words that no export may contain.
func (d Dir) Redactions() string { return d.join("redact.txt") }

func (d Dir) join(name string) string { return filepath.Join(string(d), name) }
