package service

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
	"assay/internal/format"
	"assay/internal/userfile"
)

// CheckedPost is a post's report, and why any bundle beside it was passed over.
type CheckedPost struct {
	post.Report
	OK    bool     `json:"ok"`
	Notes []string `json:"notes,omitempty"`
}

// PostChecker checks posts against history and the bundles that it is given.
type PostChecker struct {
	history *store.Store
	unread  []string // paths of bundles, opened only when history lacks an ID
	sets    []analysis.Set
	notes   []string
}

// PostChecker returns one that knows history alone.
func (s *Service) PostChecker() *PostChecker { return &PostChecker{history: s.store} }

// AddBundle makes a bundle's runs citable, if it verifies.
func (c *PostChecker) AddBundle(name string, r io.ReaderAt, size int64) {
	c.add(bundle.Read(name, r, size))
}

func (c *PostChecker) add(b *bundle.Bundle, err error) {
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
func (c *PostChecker) CheckFile(path string) (CheckedPost, error) {
	markdown, err := userfile.ReadText(path, post.MaxBytes)
	if err != nil {
		return CheckedPost{}, err
	}
	entries, _ := os.ReadDir(filepath.Dir(path)) // a folder that cannot be listed offers no bundle
	for _, entry := range entries {
		if strings.EqualFold(filepath.Ext(entry.Name()), ".zip") {
			c.unread = append(c.unread, filepath.Join(filepath.Dir(path), entry.Name()))
		}
	}
	return c.Check(path, markdown)
}

// CheckUpload checks a post that came as a file without a folder.
func (c *PostChecker) CheckUpload(name string, file *io.SectionReader) (CheckedPost, error) {
	if file.Size() > post.MaxBytes {
		problem := "the post is larger than " + format.Bytes(post.MaxBytes)
		return CheckedPost{}, &fault.Input{File: name, Problem: problem, Fix: "split it, and check each part"}
	}
	raw, err := io.ReadAll(file)
	if err != nil {
		return CheckedPost{}, err
	}
	markdown, err := userfile.Decode(raw)
	if err != nil {
		return CheckedPost{}, err
	}
	return c.Check(name, markdown)
}

// Check checks a post's text.
func (c *PostChecker) Check(name, markdown string) (CheckedPost, error) {
	report, err := post.Check(name, markdown, c.resolve)
	return CheckedPost{report, report.OK(), c.notes}, err
}

func (c *PostChecker) resolve(id string) (analysis.Results, error) {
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
