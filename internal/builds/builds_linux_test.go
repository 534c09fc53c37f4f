package builds

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/internal/fault"
	"assay/internal/home"
)

// compile builds a program that prints what its library and its backend say, as a CMake build of ggml lays them out.
func compile(t *testing.T, tree string, version int, link string) string {
	t.Helper()
	script := fmt.Sprintf(`mkdir -p bin src && touch CMakeCache.txt
echo 'int kernel(void) { return %[1]d; }' | cc -shared -fPIC -xc - -o src/libkernel.so
echo %[1]d > bin/libggml-cpu.so
echo 'int printf(const char *, ...), kernel(void); int main(void) { printf("%%d", kernel()); }' |
	cc -xc - -o bin/server -Lsrc -lkernel %s`, version, link)
	build := exec.Command("sh", "-ec", script)
	build.Dir = tree
	if said, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	return filepath.Join(tree, "bin", "server")
}

func keep(t *testing.T, store Store, name, program string) (Build, string) {
	t.Helper()
	kept, formerAs, err := store.Keep(t.Context(), name, lo.Must(Survey(t.Context(), program)))
	if err != nil {
		t.Fatal(err)
	}
	return kept, formerAs
}

func newStore(t *testing.T) Store {
	return Store{home.Dir(filepath.Join(t.TempDir(), "a user's home"))}
}

func says(program string) string {
	said, _ := exec.Command(program).CombinedOutput()
	return string(said)
}

func TestARebuildInPlaceDoesNotChangeAKeptBuild(t *testing.T) {
	for name, link := range map[string]string{
		"RUNPATH": `-Wl,--enable-new-dtags,-rpath,"$PWD/src"`,
		"RPATH":   `-Wl,--disable-new-dtags,-rpath,"$PWD/src"`,
		"ORIGIN":  `-Wl,--disable-new-dtags,-rpath,'$ORIGIN/../src'`,
	} {
		t.Run(name, func(t *testing.T) {
			store, tree := newStore(t), t.TempDir()
			kept, _ := keep(t, store, "base", compile(t, tree, 1, link))
			program := compile(t, tree, 2, link)
			if says(kept.Program) != "1" || says(program) != "2" || len(kept.Files) != 3 {
				t.Errorf(
					"the kept build says %q and the new one %q; its files are %+v",
					says(kept.Program),
					says(program),
					kept.Files,
				)
			}
			own := filepath.Join(filepath.Dir(kept.Program), "bin", "libkernel.so")
			if stray, found := kept.Stray([]string{own, "/usr/lib/libc.so.6"}); found {
				t.Errorf("%s is taken for a stray", stray)
			}
			if _, found := kept.Stray([]string{filepath.Join(tree, "src", "libkernel.so")}); !found {
				t.Error("the rebuilt library passes for the kept one")
			}
		})
	}
}

func TestEqualFilesAreStoredOnceAndGoWithTheirLastBuild(t *testing.T) {
	const link = `-Wl,-rpath,"$PWD/src"`
	store, tree := newStore(t), t.TempDir()
	stored := func() int { return len(lo.Must(os.ReadDir(store.path("files")))) }
	keep(t, store, "base", compile(t, tree, 1, link))
	_, formerAs := keep(t, store, "base", compile(t, tree, 2, link))
	if former, err := store.Named(
		formerAs,
	); formerAs != "base.1" || err != nil || says(former.Program) != "1" ||
		stored() != 5 {
		t.Fatalf("the former is %q (%v), and %d files are stored", formerAs, err, stored())
	}
	lo.Must0(store.Remove(t.Context(), "base.1"))
	if all := store.List(); len(all) != 1 || says(all[0].Program) != "2" || stored() != 3 {
		t.Errorf("left: %+v, and %d files", all, stored())
	}
	for _, name := range []string{"../base", "b9222", "", "bass"} {
		if _, err := store.Named(
			name,
		); len(fault.Inputs(err)) != 1 ||
			len(fault.Inputs(store.Remove(t.Context(), name))) != 1 {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestEqualFilesFromAnotherTreeAreRebuiltThere(t *testing.T) {
	store := newStore(t)
	for range 2 {
		program := filepath.Join(t.TempDir(), "server")
		lo.Must0(os.WriteFile(program, []byte("#!/bin/sh\n"), 0o700))
		if kept, formerAs := keep(t, store, "base", program); kept.From != program || formerAs != "" {
			t.Errorf("kept from %s, not %s; the former is %q", kept.From, program, formerAs)
		}
	}
}

func TestAKeptScriptTakesItsSiblingsAndNoticesWhatItLeftBehind(t *testing.T) {
	store, tree, elsewhere := newStore(t), t.TempDir(), filepath.Join(t.TempDir(), "engine")
	write := func(path, text string) { lo.Must0(os.WriteFile(path, []byte(text), 0o700)) }
	write(elsewhere, "#!/bin/sh\n")
	write(filepath.Join(tree, "settings"), "old")
	write(filepath.Join(tree, "run"), "#!/bin/sh\ncat \"$(dirname \"$0\")/settings\"\nexec "+elsewhere+"\n")
	kept, _ := keep(t, store, "base", filepath.Join(tree, "run"))
	write(filepath.Join(tree, "settings"), "new")
	if err := kept.CheckOutside(t.Context()); err != nil || says(kept.Program) != "old" {
		t.Errorf("it says %q; %v", says(kept.Program), err)
	}
	write(elsewhere, "#!/bin/sh\n# rebuilt\n")
	if err := kept.CheckOutside(t.Context()); err == nil || !strings.Contains(err.Error(), elsewhere) {
		t.Errorf("after a rebuild of what it starts: %v", err)
	}
}
