package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// rows is the layout, from the bottom up. A package imports only from the rows below its own.
var rows = [][]string{
	{"backend/record"},
	{"backend/analysis", "backend/recipe", "backend/model", "hardware"},
	{"backend/engine", "backend/store"},
	{"backend/lab", "backend/bundle", "backend/importer", "backend/report"},
	{"backend/tune"},
	{"frontend"},
	{"app"},
	{".", "bench"},
}

// testOnly holds the fakes and fixtures, which must never reach the product.
var testOnly = []string{"internal/testkit", "internal/scripted"}

func within(pkg, folder string) bool { return pkg == folder || strings.HasPrefix(pkg, folder+"/") }

// place returns the entry of rows that holds pkg. Helpers have none.
func place(pkg string) (entry string, row int) {
	for row, entries := range rows {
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
		entry, row := place(pkg)
		if row < 0 {
			if !slices.Contains(strings.Split(pkg, "/"), "internal") && pkg != "build" {
				t.Errorf("%s has no row in the layout", pkg)
			}
			continue
		}
		for _, imported := range reach(imports, pkg) {
			if other, otherRow := place(imported); other != entry && otherRow >= row {
				t.Errorf("%s imports %s, which is not in a row below it", pkg, imported)
			}
			if entry != "bench" && slices.ContainsFunc(testOnly, func(folder string) bool { return within(imported, folder) }) {
				t.Errorf("%s imports %s, which is for tests only", pkg, imported)
			}
		}
	}
}
