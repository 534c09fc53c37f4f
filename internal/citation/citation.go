// Package citation resolves the IDs that a post cites, offline: against
// history first, then against the bundles beside the post.
package citation

import (
	"io"
	"os"
	"path/filepath"
	"strings"

	"assay/backend/analysis"
	"assay/backend/bundle"
	"assay/backend/report/post"
	"assay/backend/store"
	"assay/internal/fault"
	"assay/internal/runset"
	"assay/internal/textfile"
)

// Checked is a post's report, and why any bundle beside it was passed over.
type Checked struct {
	post.Report
	OK    bool     `json:"ok"`
	Notes []string `json:"notes,omitempty"`
}

// Checker checks posts against history and the bundles that it is given.
type Checker struct {
	history *store.Store
	unread  []string // paths of bundles, opened only when history lacks an ID
	sets    []runset.Set
	notes   []string
}

// NewChecker returns a Checker that knows history alone.
func NewChecker(history *store.Store) *Checker { return &Checker{history: history} }

// AddBundle makes a bundle's runs citable, if it verifies.
func (c *Checker) AddBundle(name string, r io.ReaderAt, size int64) {
	c.add(bundle.Read(name, r, size))
}

func (c *Checker) add(b *bundle.Bundle, err error) {
	switch {
	case err != nil:
		problem, _, _ := strings.Cut(err.Error(), "\n")
		c.notes = append(c.notes, "Passed over "+problem)
	case b.Verification.Result == bundle.Inconsistent:
		c.notes = append(c.notes, "Passed over "+b.Verification.File+": it fails verification")
	default:
		c.sets = append(c.sets, b.Set)
	}
}

// CheckFile checks the post at path, with the zips in its folder.
func (c *Checker) CheckFile(path string) (Checked, error) {
	markdown, err := textfile.Read(path, post.MaxBytes)
	if err != nil {
		return Checked{}, err
	}
	entries, _ := os.ReadDir(filepath.Dir(path)) // a folder that cannot be listed offers no bundle
	for _, entry := range entries {
		if strings.EqualFold(filepath.Ext(entry.Name()), ".zip") {
			c.unread = append(c.unread, filepath.Join(filepath.Dir(path), entry.Name()))
		}
	}
	return c.Check(path, markdown)
}

// Check checks a post's text.
func (c *Checker) Check(name, markdown string) (Checked, error) {
	report, err := post.Check(name, markdown, c.resolve)
	return Checked{report, report.OK(), c.notes}, err
}

func (c *Checker) resolve(id string) (analysis.Results, error) {
	results, err := c.history.Results(id)
	if len(fault.Inputs(err)) == 0 {
		return results, err
	}
	for i := 0; i < len(c.sets) || len(c.unread) > 0; {
		if i == len(c.sets) {
			c.add(bundle.Open(c.unread[0]))
			c.unread = c.unread[1:]
			continue
		}
		if cited := c.sets[i].Only(id); len(cited.Runs) > 0 {
			return cited.Results(), nil
		}
		i++
	}
	return results, err
}
