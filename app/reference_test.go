package app

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"assay/backend/analysis"
	"assay/backend/recipe"
	"assay/internal/testkit"
)

// page is a Markdown page of docs/reference.
type page struct{ strings.Builder }

func newPage(title, about string) *page {
	p := &page{}
	fmt.Fprintf(p, "<!-- Written by \"make generate\" from the code's tables. Do not edit. -->\n# %s\n\n%s\n", title, about)
	return p
}

func (p *page) section(title, about string) {
	fmt.Fprintf(p, "\n## %s\n", title)
	if about != "" {
		fmt.Fprintf(p, "\n%s\n", about)
	}
}

func (p *page) table(headings ...string) {
	p.WriteString("\n")
	p.row(headings...)
	p.WriteString(strings.Repeat("|---", len(headings)) + "|\n")
}

func (p *page) row(cells ...string) {
	for _, cell := range cells {
		fmt.Fprintf(p, "| %s ", strings.ReplaceAll(cell, "|", `\|`))
	}
	p.WriteString("|\n")
}

func code[S ~string](text S) string { return "`" + string(text) + "`" }

func commandsPage(t *testing.T) *page {
	p := newPage("Commands", "[Scripting](../scripting.md) explains IDs, exit statuses and the JSON.")
	p.table("command", "does")
	names := []string{""}
	for _, build := range commands {
		command := build(&cli{})
		p.row(fmt.Sprintf("[`%s`](#assay-%[1]s)", command.Name()), command.Short)
		names = append(names, command.Name())
		for _, sub := range command.Commands() {
			names = append(names, command.Name()+" "+sub.Name())
		}
	}
	for _, name := range names {
		help, _ := runBench(t, 0, append(strings.Fields(name), "--help")...)
		help, _, _ = strings.Cut(help, "\nGlobal Flags:")
		// The table above lists the commands, and every one of them takes --help.
		help = regexp.MustCompile(`(?m)^Available Commands:\n(.+\n)+\n|^ +-h, --help .*\n|^Use "assay.*\n`).ReplaceAllString(help, "")
		help = strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(help), "Flags:"))
		p.section(strings.TrimSpace("assay "+name), "```\n"+help+"\n```")
	}
	return p
}

func keysPage() *page {
	p := newPage("Recipe keys", "[Recipes](../recipes.md) shows them in use. A key that ends in `_s` takes seconds, or text such as `\"2h30m\"`.")
	for _, table := range recipe.KeyTables {
		p.section(table.Heading, table.About)
		p.table("key", "default", "meaning")
		for _, key := range table.Keys {
			p.row(code(key.Name), key.Default, key.About)
		}
	}
	return p
}

func metricsPage() *page {
	p := newPage("Metrics and lanes", "[How numbers are measured](../metrics.md) has the edge cases, and the figures of a whole run.")
	p.section("Metrics", "")
	p.table("JSON name", "shown as", "unit", "better", "definition")
	for _, metric := range analysis.MetricSpecs {
		better := "higher"
		if metric.LowerIsBetter {
			better = "lower"
		}
		p.row(code(metric.Name), metric.Label, metric.Unit, better, metric.Definition)
	}
	p.section("Lanes", "")
	p.table("lane", "measures", "judged by", "default suite", "its own keys")
	for _, lane := range analysis.Lanes {
		var keys []string
		for _, key := range lane.Keys {
			keys = append(keys, code(key))
		}
		p.row(code(lane.Name), lane.Hint, code(lane.Headline), code(cmp.Or(lane.Suite, "everyday")), strings.Join(keys, ", "))
	}
	return p
}

func limitsPage() *page {
	p := newPage("Limits", "A limit says what a number does not establish. Its `code` is stable, and its `text` has the run's own figures.")
	for _, group := range analysis.LimitGroups {
		p.section(group.Title, "")
		p.table("code", "when")
		for _, limit := range group.Limits {
			p.row(code(limit.Code), limit.When)
		}
	}
	return p
}

func TestReferenceIsCurrent(t *testing.T) {
	for name, p := range map[string]*page{
		"commands.md": commandsPage(t), "keys.md": keysPage(), "metrics.md": metricsPage(), "limits.md": limitsPage(),
	} {
		path := filepath.Join(testkit.Root(), "docs/reference", name)
		if *update {
			if err := os.WriteFile(path, []byte(p.String()), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if written := readText(t, path); written != p.String() {
			t.Errorf("docs/reference/%s is stale; run make generate:\n%s", name, gocmp.Diff(written, p.String()))
		}
	}
}

// A code is a constant named limitX, or the first argument of a method named limit.
func TestReferenceHasEveryLimitThatTheCodeGives(t *testing.T) {
	given := regexp.MustCompile(`(?:\b[lL]imit[A-Z]\w* += |\.limit\()"([a-z-]+)"`)
	var inSource, listed []string
	for _, path := range filesUnder(t, "backend", ".go") {
		for _, match := range given.FindAllStringSubmatch(readText(t, path), -1) {
			inSource = append(inSource, match[1])
		}
	}
	for _, group := range analysis.LimitGroups {
		for _, limit := range group.Limits {
			listed = append(listed, limit.Code)
		}
	}
	slices.Sort(inSource)
	slices.Sort(listed)
	if diff := gocmp.Diff(slices.Compact(inSource), listed); diff != "" {
		t.Errorf("analysis.LimitGroups lacks (-) or has too many (+):\n%s", diff)
	}
}

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// filesUnder lists the files with an ending in a folder of the repository, tests aside.
func filesUnder(t *testing.T, folder, ending string) (paths []string) {
	t.Helper()
	err := filepath.WalkDir(filepath.Join(testkit.Root(), folder), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ending) && !strings.HasSuffix(path, "_test.go") {
			paths = append(paths, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return paths
}
