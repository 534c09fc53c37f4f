package model

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// hub answers as huggingface.co does for large files: it describes them, and redirects to a storage host.
type hub struct {
	files    map[string][]byte // by OWNER/REPO/FILE
	token    string            // required, if set
	damage   bool
	requests atomic.Int32
}

func (h *hub) start(t *testing.T) {
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token reached the storage host")
		}
		content := h.files[r.URL.Query().Get("file")]
		if h.damage {
			content = bytes.Repeat([]byte("x"), len(content))
		}
		w.Header().Set("Etag", `"`+hashOf([]byte("the storage host's own hash"))+`"`)
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	}))
	t.Cleanup(storage.Close)
	mux := http.NewServeMux()
	mux.HandleFunc("/mirror/{owner}/{repo}/resolve/main/{file...}", func(w http.ResponseWriter, r *http.Request) {
		h.requests.Add(1)
		name := r.PathValue("owner") + "/" + r.PathValue("repo") + "/" + r.PathValue("file")
		switch content, ok := h.files[name]; {
		case h.token != "" && r.Header.Get("Authorization") != "Bearer "+h.token:
			w.WriteHeader(http.StatusUnauthorized)
		case !ok:
			http.NotFound(w, r)
		default:
			w.Header().Set("X-Linked-Etag", `"`+hashOf(content)+`"`)
			w.Header().Set("X-Linked-Size", strconv.Itoa(len(content)))
			http.Redirect(w, r, storage.URL+"?file="+strings.ReplaceAll(name, " ", "+"), http.StatusFound)
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	t.Setenv("HF_ENDPOINT", server.URL+"/mirror/")
	t.Setenv("HF_HUB_OFFLINE", "")
}

func TestDownloadOfShardsWithAToken(t *testing.T) {
	l, files := newLibrary(t), shardsOf(2)
	h := &hub{token: "secret", files: map[string][]byte{"o/r/Q8 0/" + shardName(0, 2): files[0], "o/r/Q8 0/" + shardName(1, 2): files[1]}}
	h.start(t)
	ref := "hf:o/r/Q8 0/" + shardName(0, 2)
	_, err := l.Get(t.Context(), ref, nil)
	expectInput(t, err, "HF_TOKEN")
	if _, ok := l.Peek(ref); ok {
		t.Error("Peek saw a model that is not there")
	}

	write(t, filepath.Join(hubHome(), "token"), []byte("secret\n"))
	var reports []string
	m, err := l.Get(t.Context(), ref, func(activity string, done, total int64) {
		reports = append(reports, fmt.Sprint(activity, " ", done, total))
	})
	if err != nil || len(m.Files) != 2 || m.Files[1].SHA256 != hashOf(files[1]) {
		t.Fatalf("got %+v, %v", m, err)
	}
	if want := fmt.Sprint("Downloading ", shardName(1, 2), " ", len(files[1]), len(files[1])); !strings.Contains(strings.Join(reports, "\n"), want) {
		t.Errorf("progress %q lacks %q", reports, want)
	}

	before := h.requests.Load()
	if mustGet(t, l, ref).SHA256 != m.SHA256 || h.requests.Load() != before {
		t.Error("a second Get did not use the first one's files")
	}
	_, err = l.Get(t.Context(), "hf:o/r/other.gguf", nil)
	expectInput(t, err, "the Hub has no hf:o/r/other.gguf")
}

func TestDownloadWithAWrongChecksumIsNotKept(t *testing.T) {
	l := newLibrary(t)
	(&hub{damage: true, files: map[string][]byte{"o/r/m.gguf": smallGGUF("m")}}).start(t)
	if _, err := l.Get(t.Context(), "hf:o/r/m.gguf", nil); err == nil || !strings.Contains(err.Error(), "SHA-256") {
		t.Errorf("got %v", err)
	}
	if left, _ := filepath.Glob(filepath.Join(l.home.Models(), "o", "r", "m.gguf*")); len(left) > 0 {
		t.Errorf("kept %v", left)
	}
}

// inHubCache lays a file out as huggingface_hub does.
func inHubCache(t *testing.T, f hubFile, commit string, content []byte) (snapshot string) {
	repository := filepath.Join(hubCache(), "models--"+strings.ReplaceAll(f.repository, "/", "--"))
	snapshot = filepath.Join(repository, "snapshots", commit, f.name)
	link(t, write(t, filepath.Join(repository, "blobs", hashOf(content)), content), snapshot)
	write(t, filepath.Join(repository, "refs", "main"), []byte(commit))
	return snapshot
}

func TestHubCacheIsUsedUnlessDamaged(t *testing.T) {
	l, file, content := newLibrary(t), hubFile{"o/r", "m.gguf"}, smallGGUF("new")
	inHubCache(t, file, "aaa", smallGGUF("old"))
	snapshot := inHubCache(t, file, "bbb", content)
	if m := mustGet(t, l, file.String()); m.Files[0].Path != snapshot || m.Name != "m" {
		t.Errorf("got %+v, want %s", m, snapshot)
	}
	write(t, snapshot, smallGGUF("bad"))
	(&hub{files: map[string][]byte{"o/r/m.gguf": content}}).start(t)
	if m := mustGet(t, l, file.String()); m.SHA256 != hashOf(content) {
		t.Errorf("got the damaged copy: %+v", m)
	}
}

func TestStarterComesFromTheFirstPublisherThatHasIt(t *testing.T) {
	l, content := newLibrary(t), smallGGUF("second")
	(&hub{files: map[string][]byte{
		starterPublishers[0].repository + "/" + starterName: []byte("<html>Please sign in"),
		starterPublishers[1].repository + "/" + starterName: content,
		starterPublishers[2].repository + "/" + starterName: smallGGUF("third"),
	}}).start(t)
	if m := mustGet(t, l, StarterRef); m.SHA256 != hashOf(content) {
		t.Errorf("got %+v", m)
	}
	t.Setenv("HF_HUB_OFFLINE", "1")
	inHubCache(t, starterPublishers[0], "aaa", smallGGUF("first"))
	if m := mustGet(t, l, StarterRef); m.SHA256 != hashOf(content) {
		t.Error("the starter model changed under the user's history")
	}
}

func TestStarterWithoutAConverterSaysWhatToInstall(t *testing.T) {
	l, h := newLibrary(t), &hub{files: map[string][]byte{}}
	for _, name := range starterSources {
		h.files[starterRepository+"/"+name] = []byte(name)
	}
	h.start(t)
	for _, name := range []string{"PATH", "MAMBA_EXE", "CONDA_EXE"} {
		t.Setenv(name, "")
	}
	if _, err := l.Get(t.Context(), StarterRef, nil); err == nil || !strings.Contains(err.Error(), "python3-venv") {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(l.downloadPath(hubFile{starterRepository, "model.safetensors"})); err != nil {
		t.Errorf("the next try would download the weights again: %v", err)
	}
}
