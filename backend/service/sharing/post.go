package sharing

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"

	"assay/backend/analysis/findings"
	"assay/backend/bundle"
	"assay/backend/report/post"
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
	sharer *Sharer
	unread []string // paths of bundles, opened only when history lacks an ID
	sets   []findings.Set
	notes  []string
}

// PostChecker returns one that knows history alone.
func (s *Sharer) PostChecker() *PostChecker { return &PostChecker{sharer: s} }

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
	markdown, err := userfile.ReadPiped(path, post.MaxBytes)
	if err != nil {
		return CheckedPost{}, err
	}
	c.addFolder(filepath.Dir(path))
	return c.Check(path, markdown)
}

// LinkFile adds links to the post at path, and checks what it then is. The file keeps its line ends.
func (c *PostChecker) LinkFile(path string) (CheckedPost, error) {
	markdown, err := userfile.ReadText(path, post.MaxBytes)
	if err != nil {
		return CheckedPost{}, err
	}
	c.addFolder(filepath.Dir(path))
	linked, checked, err := c.Link(path, markdown)
	if err != nil || checked.Linked == 0 {
		return checked, err
	}
	raw, err := os.ReadFile(path)
	if err != nil {
		return checked, err
	}
	if bytes.ContainsRune(raw, '\r') {
		linked = strings.ReplaceAll(linked, "\n", "\r\n")
	}
	return checked, userfile.Write(path, func(w io.Writer) error {
		_, err := io.WriteString(w, linked)
		return err
	})
}

func (c *PostChecker) addFolder(dir string) {
	entries, _ := os.ReadDir(dir) // a folder that cannot be listed offers no bundle
	for _, entry := range entries {
		if strings.EqualFold(filepath.Ext(entry.Name()), ".zip") {
			c.unread = append(c.unread, filepath.Join(dir, entry.Name()))
		}
	}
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
	report, err := post.Check(name, userfile.LineFeeds(markdown), c.load)
	return CheckedPost{report, report.OK(), c.notes}, err
}

// Link returns a post's text with a link on each figure that just one finding fits, and the check of that.
func (c *PostChecker) Link(name, markdown string) (string, CheckedPost, error) {
	linked, report, err := post.Link(name, userfile.LineFeeds(markdown), c.load)
	return linked, CheckedPost{report, report.OK(), c.notes}, err
}

// load looks in history, then in each bundle.
func (c *PostChecker) load(id string) (findings.Set, error) {
	set, err := c.fromHistory(id)
	if len(fault.Inputs(err)) == 0 {
		return set, err
	}
	for i := 0; i < len(c.sets) || len(c.unread) > 0; {
		if i == len(c.sets) {
			c.add(bundle.Open(c.unread[0]))
			c.unread = c.unread[1:]
			continue
		}
		if cited := c.sets[i].Only(id); len(cited.Runs) > 0 {
			return c.sets[i].Only(cited.Runs[0].Experiment), nil
		}
		i++
	}
	return set, err
}

func (c *PostChecker) fromHistory(id string) (findings.Set, error) {
	experiment, err := c.sharer.history.ExperimentOf(id)
	if err != nil {
		return findings.Set{}, err
	}
	export, err := c.sharer.PrepareExport(ExportRequest{IDs: []string{experiment.ID}})
	if err != nil {
		return findings.Set{}, err
	}
	return export.Set, nil
}
