package bundle

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"

	"assay/internal/doc"
	"assay/internal/prefix"
)

var digits = regexp.MustCompile(`\d+(?:[.,]\d+)*`)

// comparePage names an edit as closely as it can: by the name of a cell or
// sentence, else by a chart's label, else by the line.
func (c *checker) comparePage(claimed, recomputed []byte) {
	if c.PageChecked = bytes.Equal(claimed, recomputed); c.PageChecked {
		return
	}
	if c.Formulas != c.CurrentFormulas {
		c.excused[pageFile]++ // another release's page has other tables and sentences, which are no other numbers
		return
	}
	before := c.found[pageFile]
	gotNamed, gotRest := doc.Read(claimed)
	wantNamed, wantRest := doc.Read(recomputed)
	c.compareMembers(pageFile, "", "", byName(gotNamed), byName(wantNamed), c.unexplained)

	sameLayout := slices.EqualFunc(gotRest, wantRest, func(got, want string) bool {
		return digits.ReplaceAllString(got, "0") == digits.ReplaceAllString(want, "0")
	})
	for i := 0; sameLayout && i < len(wantRest); i++ {
		if gotRest[i] != wantRest[i] {
			got, want := shownApart(gotRest[i], wantRest[i])
			c.differs(Finding{File: pageFile, Place: fmt.Sprintf("the text after %.40q", wantRest[max(i-1, 0)]), Claimed: got, Recomputed: want})
		}
	}
	if c.found[pageFile] == before {
		finding := firstDifference(claimed, recomputed)
		finding.File = pageFile
		c.unexplained(finding)
	}
}

func byName(statements []doc.Statement) map[string]any {
	texts, seen := map[string]any{}, map[string]int{}
	for _, statement := range statements {
		name := statement.Name
		if seen[name]++; seen[name] > 1 {
			name = fmt.Sprintf("%s #%d", name, seen[name])
		}
		texts[name] = statement.Text
	}
	return texts
}

func firstDifference(claimed, recomputed []byte) Finding {
	const reach = 40
	at := prefix.Common(claimed, recomputed)
	around := func(text []byte) string { return show(clip(string(text[max(at-reach, 0):min(at+reach, len(text))]))) }
	return Finding{Place: fmt.Sprintf("line %d", 1+bytes.Count(claimed[:at], []byte("\n"))), Claimed: around(claimed), Recomputed: around(recomputed)}
}
