package checkout

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"assay/backend/record"
)

func TestOnlyTheEnginesOwnCheckoutIsRecorded(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("no git")
	}
	tree := t.TempDir()
	write := func(name, text string, age time.Duration) string {
		path := filepath.Join(tree, name)
		lo.Must0(os.MkdirAll(filepath.Dir(path), 0o700))
		lo.Must0(os.WriteFile(path, []byte(text), 0o600))
		lo.Must0(os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
		return path
	}
	write("kernel.c", "slow\n", 3*time.Hour)
	for _, command := range []string{"init", "add kernel.c", "-c user.name=t -c user.email=t@example.com commit -m first"} {
		lo.Must(git(t.Context(), tree, strings.Fields(command)...))
	}
	commit := strings.TrimSpace(lo.Must(git(t.Context(), tree, "rev-parse", "HEAD")))
	program := write("build/bin/server", "", time.Hour)
	of := func(version string) (*record.Checkout, string) {
		return Of(t.Context(), record.Engine{Version: version, Binary: record.File{Path: program}})
	}

	if found, _ := of("b1-abcdef0"); found != nil {
		t.Errorf("a program that only lies in a repository has the checkout %v", found)
	}
	if found, diff := of("b1-" + commit[:8]); lo.FromPtr(found) != (record.Checkout{Commit: commit}) || diff != "" {
		t.Errorf("by its version: %+v, %q", found, diff)
	}
	write("build/CMakeCache.txt", "CMAKE_HOME_DIRECTORY:INTERNAL="+tree+"\n", 0)
	if found, _ := of("b1-abcdef0"); !lo.FromPtr(found).Stale {
		t.Errorf("built from another commit: %+v", found)
	}
	write("kernel.c", "fast\n", 2*time.Hour)
	if found, diff := of(""); found == nil || found.Stale || found.DiffSHA256 == "" || !strings.Contains(diff, "-slow\n+fast") {
		t.Errorf("edited, then built: %+v, %q", found, diff)
	}
	write("kernel.c", strings.Repeat("faster\n", maxDiff), 0)
	if found, diff := of(""); !lo.FromPtr(found).Stale || len(diff) > maxDiff+100 || !strings.HasSuffix(diff, "were cut]\n") {
		t.Errorf("built, then edited at length: %+v, %d bytes", found, len(diff))
	}
}
