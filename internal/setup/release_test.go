//go:build unix

package setup

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// GitHub redirects an asset to a storage host. Its API has no digest for an older asset, and a low rate limit.
func TestReleaseFromAStandInForGitHub(t *testing.T) {
	archive := archiveOf(t, "llama/llama-server")
	asset, _ := releaseAsset(9300)
	listing := func(digest string) string {
		return fmt.Sprintf(`{"tag_name": "b1", "assets": [{"id": 1, "name": %q, "state": "uploaded", "digest": %s}]}`, asset, digest)
	}
	const unchecked = "GitHub gave no SHA-256"
	for name, test := range map[string]struct {
		status         int
		facts, failure string
		gone, checked  bool
	}{
		"a digest":       {status: 200, facts: listing(fmt.Sprintf(`"sha256:%x"`, sha256.Sum256(archive))), checked: true},
		"another digest": {status: 200, facts: listing(fmt.Sprintf(`"sha256:%x"`, sha256.Sum256(nil))), checked: true, failure: "SHA-256"},
		"no digest":      {status: 200, facts: listing("null")},
		"rate limit":     {status: 403, facts: `{"message": "API rate limit exceeded"}`},
		"no release":     {status: 404, facts: `{"message": "Not Found", "status": "404"}`, gone: true, failure: "404"},
	} {
		t.Run(name, func(t *testing.T) {
			h := machine(t, nil, nil, [32]byte{})
			var cut, resumed atomic.Bool
			storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if test.checked && cut.CompareAndSwap(false, true) {
					w.Header().Set("Content-Length", fmt.Sprint(len(archive)))
					_, _ = w.Write(archive[:len(archive)/2])
					return
				}
				resumed.Store(r.Header.Get("Range") != "")
				http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(archive))
			}))
			defer storage.Close()
			github := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				switch {
				case r.URL.Path == "/repos/o/r/releases/tags/b9300":
					w.WriteHeader(test.status)
					_, _ = fmt.Fprint(w, test.facts)
				case r.URL.Path == "/o/r/releases/download/b9300/"+asset && !test.gone:
					http.Redirect(w, r, storage.URL+"/1?signature=x", http.StatusFound)
				default:
					http.NotFound(w, r)
				}
			}))
			defer github.Close()
			releaseFiles, releaseFacts = github.URL+"/o/r/releases/download/", github.URL+"/repos/o/r/releases/"

			var log strings.Builder
			_, err := Get(t.Context(), h, "b9300", &log)
			if (err != nil) != (test.failure != "") || !strings.Contains(fmt.Sprint(err), test.failure) {
				t.Errorf("got %v, want %q", err, test.failure)
			}
			if strings.Contains(log.String(), unchecked) == test.checked || resumed.Load() != test.checked {
				t.Errorf("resumed: %v; the log is:\n%s", resumed.Load(), &log)
			}
		})
	}
}
