package post

import (
	"regexp"
	"strings"
)

var (
	frontMatter = regexp.MustCompile(`(?s)\A(?:---[ \t]*\n[\w"#].*?\n(?:---|\.\.\.)|\+\+\+[ \t]*\n.*?\n\+\+\+)[ \t]*(?:\n|\z)`)
	frontKey    = regexp.MustCompile(`^"?([\w-]+)"?\s*[:=]`)
)

// splitFrontMatter returns the values that readers get to see, and the post
// with blank lines in place of its front matter.
func splitFrontMatter(markdown string) (shown []*passage, body string) {
	front := frontMatter.FindString(markdown)
	lines := strings.Split(front, "\n")
	if front == "" || !frontKey.MatchString(lines[1]) && !strings.HasPrefix(lines[1], "#") {
		return nil, markdown
	}
	var current *passage
	for i, line := range lines {
		if key := frontKey.FindStringSubmatch(line); key != nil {
			current, line = nil, line[len(key[0]):]
			if name := strings.ToLower(key[1]); name == "title" || name == "summary" || name == "description" {
				current = &passage{}
				shown = append(shown, current)
			}
		}
		if current != nil {
			current.add(visibleHTML(line)+" ", i+1)
		}
	}
	return shown, strings.Repeat("\n", len(lines)-1) + markdown[len(front):]
}
