//go:build unix

package adapter

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"assay/internal/home"
)

func TestAnOldLemonadeSavesItsPortInACopy(t *testing.T) {
	theirs, l := t.TempDir(), Launch{Home: home.Dir(t.TempDir())}
	if err := os.CopyFS(theirs, fstest.MapFS{"config.json": {Data: []byte("mine")}, "bin/llama-server": {}}); err != nil {
		t.Fatal(err)
	}
	help := "--port PORT   Port number to serve on (overrides\n   config.json)"
	p := Program{Settings: Settings{Env: map[string]string{"LEMONADE_CACHE_DIR": theirs}}, Ask: func(string) string { return help }}
	for range 2 {
		added, err := lemonadePrepare(l, p)
		ours := added.Env["LEMONADE_CACHE_DIR"]
		copied, _ := os.ReadFile(filepath.Join(ours, "config.json"))
		if _, missing := os.Stat(filepath.Join(ours, "bin", "llama-server")); err != nil || missing != nil || string(copied) != "mine" {
			t.Fatalf("%v, %v, config %q", err, missing, copied)
		}
		if err := os.WriteFile(filepath.Join(ours, "config.json"), []byte("port 9"), 0o600); err != nil {
			t.Fatal(err)
		}
		if kept, _ := os.ReadFile(filepath.Join(theirs, "config.json")); string(kept) != "mine" {
			t.Fatalf("the user's settings became %q", kept)
		}
	}
	help = "--port PORT   Port number to serve on (runtime override)"
	if added, err := lemonadePrepare(l, p); err != nil || len(added.Env) > 0 {
		t.Errorf("a version that saves nothing got %v, %v", added.Env, err)
	}
}
