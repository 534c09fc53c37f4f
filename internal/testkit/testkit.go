// Package testkit gives tests real programs, a tiny model and Assay's own
// binary. Only tests import it.
package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// Root returns the repository's root folder.
func Root() string { return root }

// root is found before any test changes folder, and not by this file's name, which -trimpath hides.
var root = func() string {
	dir, _ := os.Getwd()
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}()

// Program returns the path of a program such as llama-server, ollama or
// chromium: the one on PATH, else the one that `make test` installed. Without
// it the test is skipped, or fails when ASSAY_REQUIRE_TOOLS is 1.
func Program(t testing.TB, name string) string {
	t.Helper()
	candidates := []string{name, filepath.Join(Root(), ".tools", "bin", name)}
	if name == "chromium" {
		candidates = append(candidates, "chromium-browser", "google-chrome")
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	if os.Getenv("ASSAY_REQUIRE_TOOLS") == "1" {
		t.Fatalf("%s is not installed, and ASSAY_REQUIRE_TOOLS forbids skipping", name)
	}
	t.Skipf("%s is not installed; `make test` installs it", name)
	return ""
}

// Shared returns the path of a file in ../shared, the folder beside the
// repository for other people's captures and results, which their licences
// keep out of it. Without the folder the test is skipped. A file missing from it fails the test in CI.
func Shared(t testing.TB, relativePath string) string {
	t.Helper()
	folder := filepath.Join(Root(), "..", "shared")
	if _, err := os.Stat(folder); err != nil {
		t.Skip("../shared is not beside the repository")
	}
	path := filepath.Join(folder, relativePath)
	if _, err := os.Stat(path); err != nil && os.Getenv("CI") != "" {
		t.Fatalf("../shared lacks %s", relativePath)
	} else if err != nil {
		t.Skipf("../shared lacks %s", relativePath)
	}
	return path
}

// Binary returns the path of Assay built without a window.
func Binary(t testing.TB) string { return Build(t, ".", "assay", "") }

var built sync.Map // name to func() ([]byte, error)

// Build compiles a main package, given relative to the root, with the build
// tags and flags, and returns the program's path. Test processes share the result, so
// each program is linked once for each change to it.
func Build(t testing.TB, pkg, name, tags string, flags ...string) string {
	t.Helper()
	path := filepath.Join(Root(), ".tools", "test", name)
	build, _ := built.LoadOrStore(name, sync.OnceValues(func() ([]byte, error) { return compile(pkg, path, tags, flags) }))
	if output, err := build.(func() ([]byte, error))(); err != nil {
		t.Fatalf("building %s: %v\n%s", name, err, output)
	}
	return path
}

// startEnvironment is taken before any test changes HOME or PATH, which would cost Go its caches.
var (
	startEnvironment = os.Environ()
	goCommand, _     = exec.LookPath("go")
)

func compile(pkg, path, tags string, flags []string) ([]byte, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()
	command := exec.Command(goCommand, "build", "-tags", tags, "-ldflags", "-s -w", "-o", path)
	command.Args = append(append(command.Args, flags...), pkg)
	command.Dir, command.Env = Root(), startEnvironment
	return command.CombinedOutput()
}
