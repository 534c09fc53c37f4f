package model

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"assay/internal/home"
)

func TestARepositoryGivesTheFileOfAQuantization(t *testing.T) {
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/api/models/o/r" {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write([]byte(`{"siblings": [{"rfilename": "README.md"}, {"rfilename": "mmproj-Q8_0.gguf"},
			{"rfilename": "m-Q4_K_M.gguf"},
			{"rfilename": "Q8_0/m-Q8_0-00002-of-00002.gguf"}, {"rfilename": "Q8_0/m-Q8_0-00001-of-00002.gguf"}]}`))
	}))
	defer hub.Close()
	t.Setenv("HF_ENDPOINT", hub.URL)
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	t.Setenv("HF_HUB_OFFLINE", "")
	library := NewLibrary(home.Dir(t.TempDir()))
	local := library.downloadPath(hubFile{"o/here", "h.q5_0.gguf"})
	if err := os.MkdirAll(filepath.Dir(local), 0o700); err != nil || os.WriteFile(local, nil, 0o600) != nil {
		t.Fatal("cannot plant a model")
	}
	for text, want := range map[string]string{
		"o/r":         "hf:o/r/m-Q4_K_M.gguf",
		"hf:o/r:q8_0": "hf:o/r/Q8_0/m-Q8_0-00001-of-00002.gguf",
		"o/here":      "hf:o/here/h.q5_0.gguf",
		"o/r:Q2_K":    "has no GGUF file of Q2_K",
		"o/missing":   "the Hub has no",
		"nonsense":    "does not name a repository",
	} {
		got, err := library.InRepository(t.Context(), text, "")
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestARepositoryGivesTheFileThatLlamaCppTakes(t *testing.T) {
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	t.Setenv("HF_HUB_OFFLINE", "")
	for _, test := range []struct{ listing, tag, want string }{
		{"eagle3-m-BF16.gguf eagle3-m-Q8_0.gguf m-MXFP4.gguf", "", "m-MXFP4.gguf"},
		{"m-BF16.gguf m-Q8_0.gguf", "", "m-Q8_0.gguf"},
		{"dflash-m-Q4_K_M.gguf dspark-m-Q4_K_M.gguf m-Q8_0.gguf m.Q4_K_M.gguf", "", "m.Q4_K_M.gguf"},
		{"m-mtp-Q8_0.gguf z/m-Q8_0-00001-of-00002.gguf", ":q8_0", "z/m-Q8_0-00001-of-00002.gguf"},
		{"m-MTP-Q4_K_M.gguf", "", "m-MTP-Q4_K_M.gguf"},
		{"imatrix/m-Q4_K_M.gguf m-Q8_0.gguf", "", "imatrix/m-Q4_K_M.gguf"},
		{"m-IQ4_XS.gguf", ":Q4_XS", "m-IQ4_XS.gguf"},
		{"m-Q8_0.gguf mtp-m-Q4_0.gguf", ":Q4_0", ""},
	} {
		hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			names := strings.ReplaceAll(test.listing, " ", `"}, {"rfilename": "`)
			_, _ = w.Write([]byte(`{"siblings": [{"rfilename": "` + names + `"}]}`))
		}))
		t.Setenv("HF_ENDPOINT", hub.URL)
		ref, err := NewLibrary(home.Dir(t.TempDir())).InRepository(t.Context(), "o/r"+test.tag, "")
		if got := strings.TrimPrefix(ref, "hf:o/r/"); got != test.want || (err != nil) != (got == "") {
			t.Errorf("%+v: got %q, %v", test, got, err)
		}
		hub.Close()
	}
}
