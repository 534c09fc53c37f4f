package sharing

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"assay/backend/bundle"
	"assay/internal/fault"
	"assay/internal/userfile"
)

var sha256Digits = regexp.MustCompile(`^[0-9a-f]{64}$`)

func (s *Sharer) pagesFolder() string { return filepath.Join(s.ws.Home.Cache(), "pages") }

// Verify checks an uploaded bundle. If its page cannot be checked, the page is drawn again and kept for RedrawnPage.
func (s *Sharer) Verify(name string, r io.ReaderAt, size int64) (v bundle.Verification, redrawn bool, err error) {
	b, err := bundle.Read(name, r, size)
	if err != nil {
		return v, false, err
	}
	if v = b.Verification; v.PageChecked || len(b.Set.Runs) == 0 {
		return v, false, nil
	}
	if err := os.MkdirAll(s.pagesFolder(), 0o700); err != nil {
		return v, false, err
	}
	s.forgetOldPages()
	return v, true, userfile.Write(filepath.Join(s.pagesFolder(), v.SHA256+".html"), b.DrawPage)
}

// forgetOldPages only tidies, so a page that it cannot remove is no error.
func (s *Sharer) forgetOldPages() {
	entries, _ := os.ReadDir(s.pagesFolder())
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > 24*time.Hour {
			_ = os.Remove(filepath.Join(s.pagesFolder(), entry.Name()))
		}
	}
}

// RedrawnPage writes the page that Verify drew for the bundle with this hash.
func (s *Sharer) RedrawnPage(w io.Writer, sha256 string) error {
	gone := &fault.Input{Problem: "that page is no longer kept", Fix: "verify the bundle again", NotFound: true}
	if !sha256Digits.MatchString(sha256) {
		return gone
	}
	page, err := os.Open(filepath.Join(s.pagesFolder(), sha256+".html"))
	if err != nil {
		return gone
	}
	defer page.Close()
	_, err = io.Copy(w, page)
	return err
}
