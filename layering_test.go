package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// rows is the layout, from the bottom up. A package imports only from the rows below its own.
var rows = [][]string{
	{"internal", "build"},
	{"backend/record"},
	{"backend/adapter"},
	{"backend/analysis"},
	{"backend/recipe", "backend/model", "hardware"},
	{"backend/engine", "backend/store", "backend/present"},
	{"backend/lab", "backend/bundle", "backend/importer", "backend/report"},
	{"backend/tune", "backend/patch"},
	{"backend/service"},
	{"frontend"},
	{"app"},
	{".", "build/bench"},
}

// testSupport holds the fakes and fixtures. It may import any row, and must never reach the product.
const testSupport = "internal/testkit"

func within(pkg, folder string) bool { return pkg == folder || strings.HasPrefix(pkg, folder+"/") }

// place returns the entry of rows that holds pkg. Helpers that several of backend's packages share have none.
func place(pkg string) (entry string, row int) {
	for row, entries := range slices.Backward(rows) {
		for _, entry := range entries {
			if within(pkg, entry) {
				return entry, row
			}
		}
	}
	return "", -1
}

// productImports maps each package to those of this module that it imports, under any build tags.
func productImports(t *testing.T) map[string][]string {
	imports := map[string][]string{}
	err := fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name()[0] == '.' || entry.Name() == "node_modules" || entry.Name() == "testdata"):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		found := imports[path.Dir(name)]
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			if own, ok := strings.CutPrefix(imported, "assay/"); ok && !slices.Contains(found, own) {
				found = append(found, own)
			}
		}
		imports[path.Dir(name)] = found
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return imports
}

// reach lists what pkg imports, directly or through helpers, so that no helper smuggles a row in.
func reach(imports map[string][]string, pkg string) []string {
	reached := slices.Clone(imports[pkg])
	for _, imported := range imports[pkg] {
		if _, row := place(imported); row < 0 {
			reached = append(reached, reach(imports, imported)...)
		}
	}
	return reached
}

func TestPackagesImportOnlyFromTheRowsBelow(t *testing.T) {
	imports := productImports(t)
	if !slices.Contains(imports["."], "app") {
		t.Fatalf("main's imports were not read: %v", imports["."])
	}
	for pkg := range imports {
		if within(pkg, testSupport) {
			continue
		}
		entry, row := place(pkg)
		if row < 0 {
			if !within(pkg, "backend/internal") {
				t.Errorf("%s has no row in the layout", pkg)
			}
			continue
		}
		for _, imported := range reach(imports, pkg) {
			if other, otherRow := place(imported); other != entry && otherRow >= row {
				t.Errorf("%s imports %s, which is not in a row below it", pkg, imported)
			}
			if entry != "build/bench" && within(imported, testSupport) {
				t.Errorf("%s imports %s, which is for tests only", pkg, imported)
			}
		}
	}
}

// Commands and handlers parse, call the service and render. They may name the lab's
// news and previews, but never hold a store or a lab, or what launches and installs.
func TestOnlyTheServiceReachesBelowCommandsAndPages(t *testing.T) {
	forbidden := regexp.MustCompile(`\bstore\.[A-Z]\w*|\blab\.(New|Lab)\b|\btune\.(Run|Load|List)\(|\bengine\.(Start|Flags)\(`)
	commands, _ := fs.Glob(os.DirFS("."), "app/*.go")
	handlers, _ := fs.Glob(os.DirFS("."), "frontend/*.go")
	if len(commands) == 0 || len(handlers) == 0 {
		t.Fatal("no source was found")
	}
	for _, name := range append(commands, handlers...) {
		source, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, use := range forbidden.FindAllString(string(source), -1) {
			if !strings.HasSuffix(name, "_test.go") {
				t.Errorf("%s uses %s: give backend/service a method for that", name, use)
			}
		}
	}
}
