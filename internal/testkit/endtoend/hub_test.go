//go:build linux

package endtoend

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/samber/lo"

	"assay/internal/testkit"
)

// The Hub names its refusals in X-Error-Code, redirects a renamed repository within itself,
// and describes a large file in the redirect to its storage host.
func TestAModelIsDownloadedFromAStandInForTheHub(t *testing.T) {
	content, u := lo.Must(os.ReadFile(testkit.TinyModel(t))), newUser(t)
	var cut atomic.Bool
	var resumedAt atomic.Value
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token reached the storage host")
		}
		if cut.CompareAndSwap(false, true) {
			w.Header().Set("Content-Length", fmt.Sprint(len(content)))
			_, _ = w.Write(content[:1<<20])
			return
		}
		resumedAt.Store(r.Header.Get("Range"))
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	}))
	defer storage.Close()
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		refuse := func(status int, code string) {
			w.Header().Set("X-Error-Code", code)
			w.WriteHeader(status)
		}
		switch repository, file, _ := strings.Cut(r.URL.Path, "/resolve/main/"); {
		case repository == "/o/old":
			http.Redirect(w, r, "/o/gated/resolve/main/"+file, http.StatusTemporaryRedirect)
		case repository != "/o/gated":
			refuse(http.StatusUnauthorized, "RepoNotFound")
		case r.Header.Get("Authorization") != "Bearer hf_accepted":
			refuse(http.StatusUnauthorized, "GatedRepo")
		case file != "m.gguf":
			refuse(http.StatusNotFound, "EntryNotFound")
		default:
			w.Header().Set("X-Repo-Commit", strings.Repeat("c", 40))
			w.Header().Set("X-Linked-Etag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
			w.Header().Set("X-Linked-Size", fmt.Sprint(len(content)))
			http.Redirect(w, r, storage.URL+"/blob?signature=x", http.StatusFound)
		}
	}))
	defer hub.Close()
	for name, value := range map[string]string{"HF_ENDPOINT": hub.URL, "HF_HUB_OFFLINE": "", "HF_HOME": t.TempDir(), "HF_TOKEN": ""} {
		t.Setenv(name, value)
	}
	recipe := func(model string) string {
		return u.write("r.toml", fmt.Sprintf("name = 'n'\n[engine]\nkind = 'llama.cpp'\nmodel = %q\ncommand = %q\nargs = ['-t', '1']\n"+
			"[workload]\nsuite = 'suite.jsonl'\nmax_tokens = 8\n[gates]\ncanary_repeats = 0\n", model, testkit.Program(t, "llama-server")))
	}
	refused := func(model, why string) {
		t.Helper()
		output, err := u.command("run", recipe(model)).CombinedOutput()
		if err == nil || !strings.Contains(strings.Join(strings.Fields(string(output)), " "), why) {
			t.Errorf("%s: %v, without %q:\n%s", model, err, why, output)
		}
	}

	refused("hf:o/gated/m.gguf", "set HF_TOKEN")
	t.Setenv("HF_TOKEN", "hf_accepted")
	refused("hf:o/missing/m.gguf", "misspelled")
	refused("hf:o/gated/other.gguf", "the Hub has no")
	if run := u.results(0, "run", recipe("hf:o/old/m.gguf")).Runs[0]; run.Metrics["ttft_ms"].Median == nil {
		t.Errorf("the run is %+v", run)
	}
	if kept, _ := os.ReadFile(filepath.Join(u.home, "models", "o", "old", "m.gguf")); !bytes.Equal(kept, content) {
		t.Errorf("kept %d bytes of %d", len(kept), len(content))
	}
	if got := resumedAt.Load(); got != "bytes=1048576-" {
		t.Errorf("after the cut, it asked for %q", got)
	}

	// Whoever reproduces it has no such file, and gets it from the Hub only after agreeing.
	bundle, other := filepath.Join(u.dir, "shared.zip"), newUser(t)
	u.run(0, "export", "last", "-o", bundle)
	fetched := filepath.Join(other.home, "models", "o", "old", "m.gguf")
	engine := []string{"reproduce", bundle, "--command", testkit.Program(t, "llama-server")}
	shown, _ := other.run(0, append(engine, "--dry-run")...)
	if _, err := os.Stat(fetched); err == nil {
		t.Error("a dry run downloaded the model")
	}
	wantAll(t, strings.Join(strings.Fields(shown), " "), "hf:o/old/m.gguf is fetched")
	beside, _ := other.run(0, append(engine, "--yes")...)
	if kept, _ := os.ReadFile(fetched); !bytes.Equal(kept, content) || strings.Contains(beside, "model file") {
		t.Errorf("the reproduction kept %d bytes of %d, and says:\n%s", len(kept), len(content), beside)
	}
	wantAll(t, beside, "Measured here")
}
