//go:build unix

package setup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/samber/lo"

	"assay/internal/builds"
	"assay/internal/fault"
	"assay/internal/home"
)

// machine has only the given programs, which are shell scripts, and a release server with the given archive.
func machine(t *testing.T, scripts map[string]string, archive []byte, sha [32]byte) home.Dir {
	bin := t.TempDir()
	for name, script := range scripts {
		if err := os.WriteFile(filepath.Join(bin, name), []byte(scriptStart+script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", bin)
	t.Setenv("MAMBA_EXE", "")
	t.Setenv("CONDA_EXE", "")
	asset, _ := releaseAsset(9300)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/facts/tags/b9300", "/facts/latest":
			fmt.Fprintf(w, `{"tag_name": "b9300", "assets": [{"name": "other", "digest": "sha256:0"}, {"name": %q, "digest": "sha256:%x"}]}`, asset, sha)
		case "/b9300/" + asset:
			_, _ = w.Write(archive)
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	releaseFiles, releaseFacts = server.URL+"/", server.URL+"/facts/"
	return home.Dir(filepath.Join(t.TempDir(), "a home"))
}

const scriptStart = `#!/bin/sh
PATH=/usr/bin:/bin
[ "$1" != search ] || exec echo '[{"version": "9222"}, {"version": "0.0.2301"}, {"version": "8646"}]'
server() { mkdir -p "$1" && printf '#!/bin/sh\necho %s\n' "$2" >"$1/llama-server" && chmod +x "$1/llama-server"; }
`

func archiveOf(t *testing.T, names ...string) []byte {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	writer := tar.NewWriter(zipped)
	const script = "#!/bin/sh\necho release\n"
	for _, name := range names {
		if err := writer.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(script))}); err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(writer, script)
	}
	_ = writer.WriteHeader(&tar.Header{Name: "llama/libllama.so", Typeflag: tar.TypeSymlink, Linkname: "libllama.so.0"})
	_, _ = writer.Close(), zipped.Close()
	return archive.Bytes()
}

func TestInstallOrder(t *testing.T) {
	const (
		mamba = `server "$5/bin" conda`
		pixi  = `[ "$1" = init ] || server "${3%/*}/.pixi/envs/default/bin" pixi`
		brew  = `if [ "$1" = install ]; then server "${0%/*}/keg/bin" brew; else echo "${0%/*}/keg"; fi`
	)
	archive := archiveOf(t, "llama/llama-server")
	for _, test := range []struct {
		scripts      map[string]string
		plan, engine string
	}{
		{map[string]string{"micromamba": mamba, "pixi": pixi, "brew": brew}, "Install conda-forge's llama.cpp with micromamba", "conda"},
		{map[string]string{"pixi": pixi, "brew": brew}, "Install conda-forge's llama.cpp with pixi", "pixi"},
		{map[string]string{"brew": brew}, "Install Homebrew's", "brew"},
		{nil, "Install llama.cpp's own release", "release"},
		{map[string]string{"conda": "exit 1"}, "If that fails: llama.cpp's own release", "release"},
		{map[string]string{"mamba": `server "$5/bin" "; exit 127"`}, "with mamba", "release"},
	} {
		h := machine(t, test.scripts, archive, sha256.Sum256(archive))
		if plan, err := EnginePlan(h); err != nil || !strings.Contains(plan, test.plan) {
			t.Errorf("plan %q, %v; want %q", plan, err, test.plan)
		}
		if err := InstallEngine(t.Context(), h, io.Discard); err != nil {
			t.Fatal(err)
		}
		output, err := exec.Command(filepath.Join(h.Engines(), "bin", "llama-server")).Output()
		if got := strings.TrimSpace(string(output)); err != nil || got != test.engine {
			t.Errorf("%s: installed %q, %v; want %q", test.plan, got, err, test.engine)
		}
		var log strings.Builder
		if err := InstallEngine(t.Context(), h, &log); err != nil || log.Len() > 0 {
			t.Errorf("a second installation did something: %v %s", err, &log)
		}
	}
}

func TestGetInstallsReleasesSideBySideAndTheNewestByDefault(t *testing.T) {
	archive := archiveOf(t, "llama/llama-server")
	h := machine(t, map[string]string{"micromamba": `server "$5/bin" "$9"`}, archive, sha256.Sum256(archive))
	says := func(program string) string { return strings.TrimSpace(string(lo.Must(exec.Command(program).Output()))) }
	usual := filepath.Join(h.Engines(), "bin", "llama-server")
	for _, step := range []struct{ asked, name, says, usual string }{
		{"8646", "b8646", "llama.cpp=8646", "llama.cpp=8646"},
		{"", "b9222", "llama.cpp=9222", "llama.cpp=9222"},
		{"b9300", "b9300", "release", "llama.cpp=9222"}, // conda-forge lacks it
	} {
		build, err := Get(t.Context(), h, step.asked, io.Discard)
		if err != nil || (builds.Store{Home: h}).ReleaseOf(build.Program) != step.name ||
			build.Name != step.name || says(build.Program) != step.says || says(usual) != step.usual {
			t.Fatalf("get %q: %+v, %v", step.asked, build, err)
		}
	}
	if between, err := Between(t.Context(), "b8000", "b9300"); !slices.Equal(between, []string{"b8646", "b9222"}) {
		t.Errorf("between: %v, %v", between, err)
	}
	if _, err := Get(t.Context(), h, "newest!", io.Discard); len(fault.Inputs(err)) != 1 {
		t.Errorf("a name that is no release: %v", err)
	}
}

func TestNoCUDA13BuildIsChosenBesideAPascalCard(t *testing.T) {
	if runtime.GOOS == "darwin" {
		t.Skip("no CUDA here")
	}
	const gtx1070, h100 = "0x1b81", "0x2330"
	for cards, want := range map[string]bool{gtx1070: true, h100: false, h100 + " " + gtx1070: true, "": true} {
		sys := t.TempDir()
		for _, card := range strings.Fields(cards) {
			files := fstest.MapFS{"vendor": {Data: []byte("0x10de\n")}, "class": {Data: []byte("0x030000\n")}, "device": {Data: []byte(card)}}
			if err := os.CopyFS(filepath.Join(sys, "bus", "pci", "devices", card), files); err != nil {
				t.Fatal(err)
			}
		}
		if got := condaPackages(sys, 9222); slices.Contains(got, "cuda-version<13") != want || got[0] != "llama.cpp=9222" {
			t.Errorf("cards %q: %v", cards, got)
		}
	}
}

func TestBadReleaseInstallsNothing(t *testing.T) {
	good := archiveOf(t, "llama/llama-server")
	for want, archive := range map[string][]byte{
		"SHA-256":          good,
		"unexpected EOF":   good[:len(good)-6],
		"no llama-server":  archiveOf(t, "llama/llama-cli"),
		"escapes from par": archiveOf(t, "../llama-server"),
	} {
		sha := sha256.Sum256(archive)
		if want == "SHA-256" {
			sha[0]++
		}
		h := machine(t, nil, archive, sha)
		if err := InstallEngine(t.Context(), h, io.Discard); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "fix:") {
			t.Errorf("got %v, want an error with %q and a fix", err, want)
		}
		if _, err := os.Lstat(filepath.Join(h.Engines(), "bin", "llama-server")); err == nil {
			t.Errorf("%s: an engine was installed", want)
		}
	}
}
