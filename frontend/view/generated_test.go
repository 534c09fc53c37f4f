package view

import (
	"bytes"
	"go/format"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/a-h/templ"
	"github.com/a-h/templ/generator"
	"github.com/a-h/templ/parser/v2"
	"github.com/samber/lo"
)

// templ's own command can check this too, but takes a minute to build.
func TestGeneratedCodeIsCurrent(t *testing.T) {
	for _, folder := range []string{".", "../../internal/doc"} {
		t.Chdir(folder)
		checkGenerated(t)
	}
}

func checkGenerated(t *testing.T) {
	sources := lo.Must(filepath.Glob("*.templ"))
	if generated := lo.Must(filepath.Glob("*_templ.go")); len(sources) == 0 || len(generated) != len(sources) {
		t.Errorf("%d templates, but %d generated files", len(sources), len(generated))
	}
	for _, source := range sources {
		var code bytes.Buffer
		lo.Must(generator.Generate(lo.Must(parser.Parse(source)), &code, generator.WithVersion(templ.Version()), generator.WithFileName(source)))
		committed, _ := os.ReadFile(strings.TrimSuffix(source, ".templ") + "_templ.go")
		if !bytes.Equal(committed, lo.Must(format.Source(code.Bytes()))) {
			t.Errorf("%s has changed: run make generate", source)
		}
	}
}
