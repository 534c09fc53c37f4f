package post

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// linkable is a figure without a link, and the one finding that fits it.
type linkable struct {
	passage *passage
	number  number
	address string
}

// edit replaces markdown[from:to].
type edit struct {
	from, to int
	text     string
}

// Link returns the post with a link on each figure that just one finding fits, and the check of that.
func Link(name, markdown string, load Loader) (string, Report, error) {
	c, err := newChecker(name, markdown, load)
	if err != nil {
		return "", Report{}, err
	}
	edits := lo.Map(c.linkable, func(l linkable, _ int) edit { return l.edit(markdown) })
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Compare(a.from, b.from) })
	var linked strings.Builder
	done := 0
	for _, e := range edits {
		linked.WriteString(markdown[done:e.from] + e.text)
		done = e.to
	}
	linked.WriteString(markdown[done:])
	report, err := Check(name, linked.String(), load)
	report.Linked = len(edits)
	return linked.String(), report, err
}

// edit makes the figure a link, or sharpens the link that it has. Where neither can be done, it adds a comment.
func (l linkable) edit(markdown string) edit {
	p, n := l.passage, l.number
	from, to := p.at[n.start], p.at[n.end-1]+1
	if markdown[from:to] != string(p.prose[n.start:n.end]) || strings.Contains(markdown[from:to], "\n") {
		from, to = p.at[n.digitsAt], p.at[n.start+len(n.digits)-1]+1 // markup parts it from its unit
	}
	id, key, _ := strings.Cut(l.address, "/")
	// Only a fragment can take the key, and still lead where it did.
	if end := linkEnd.FindString(markdown[to:]); n.aloneInLink && strings.HasSuffix(end, "#"+id+")") {
		return edit{to + len(end) - 1, to + len(end) - 1, "/" + key}
	}
	if n.inLink || p.rawHTML || from > 0 && strings.ContainsRune(`![]\`, rune(markdown[from-1])) {
		return edit{to, to, "<!-- assay: " + l.address + " -->"}
	}
	return edit{from, to, "[" + markdown[from:to] + "](#" + l.address + ")"}
}

// linkEnd is the rest of an inline link's text, and its address.
var linkEnd = regexp.MustCompile(`^[^\[\]]{0,200}\]\([^\s()]*\)`)
