package app

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"assay/backend/recipe"
	"assay/internal/testkit"
)

var codeBlock = regexp.MustCompile("(?s)```(\\w*)\n(.*?)```")

// anchors are the names that GitHub gives a page's headings.
func anchors(markdown string) (names []string) {
	dropped := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(codeBlock.ReplaceAllString(markdown, ""), -1) {
		names = append(names, strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return names
}

func TestTheManualsLinksResolveAndTheReadmeListsEveryPage(t *testing.T) {
	readme, pages := filepath.Join(testkit.Root(), "README.md"), filesUnder(t, "docs", ".md")
	link := regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]+))?\)`)
	var listed []string
	for _, path := range append(pages, readme) {
		for _, match := range link.FindAllStringSubmatch(codeBlock.ReplaceAllString(readText(t, path), ""), -1) {
			target, anchor := path, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			if _, err := os.Stat(target); err != nil || anchor != "" && !slices.Contains(anchors(readText(t, target)), anchor) {
				t.Errorf("%s: the link %s leads nowhere", path, match[0][1:])
			}
			if path == readme {
				listed = append(listed, target)
			}
		}
	}
	for _, path := range pages {
		if !slices.Contains(listed, path) {
			t.Errorf("README.md has no link to %s", path)
		}
	}
}

func TestTheGuidesRecipesParse(t *testing.T) {
	var recipes int
	for _, block := range codeBlock.FindAllStringSubmatch(readText(t, filepath.Join(testkit.Root(), "docs/guides.md")), -1) {
		if block[1] != "toml" {
			continue
		}
		recipes++
		if plan, err := recipe.Parse(block[2], "/lab/guide.toml"); err != nil || len(plan.Arms) != 2 {
			t.Errorf("%v, or not two arms, in:\n%s", err, block[2])
		}
	}
	if recipes == 0 {
		t.Error("the guides have no recipe")
	}
}
