package post

import (
	"fmt"
	"regexp"
	"strings"

	"assay/internal/fault"
)

// MaxBytes is the size of the largest post that is checked.
const MaxBytes = 4 << 20

var (
	opensBlock = regexp.MustCompile(`^\s*(?:$|[|#]|[-*+]\s|\d+[.)]\s|\[\^)`)
	nesting    = regexp.MustCompile(`^[\s>+*-]*`)
)

// checkSize also refuses a thicket of markup: the time to parse a paragraph
// can grow with its length times the number of its brackets and stars.
func checkSize(name, markdown string) error {
	const budget = 1e9
	if strings.TrimSpace(markdown) == "" {
		return &fault.Input{File: name, Problem: "the post is empty", Fix: "check that it is the right file"}
	}
	if len(markdown) > MaxBytes {
		problem := fmt.Sprintf("the post is larger than %d MiB", MaxBytes>>20)
		return &fault.Input{File: name, Problem: problem, Fix: "split it, and check each part"}
	}
	var spent, length, markup int64
	fenced := false
	for i, line := range strings.Split(markdown, "\n") {
		if trimmed := strings.TrimSpace(line); strings.HasPrefix(trimmed, "```") || strings.HasPrefix(trimmed, "~~~") {
			fenced = !fenced
		}
		if fenced || opensBlock.MatchString(line) {
			spent, length, markup = spent+length*markup, 0, 0
		}
		length += int64(len(line))
		markup += int64(len(nesting.FindString(line)))
		for _, mark := range "[*_|" {
			markup += int64(strings.Count(line, string(mark)))
		}
		if spent+length*markup > budget {
			return &fault.Input{
				File: name, Line: i + 1, Problem: "the post has too much markup in too long paragraphs",
				Fix: "break them up, or put logs in a code block",
			}
		}
	}
	return nil
}
