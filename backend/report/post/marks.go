package post

import (
	"regexp"
	"strings"
	"unicode"
)

// marks is a set of things that the writer says about a figure.
type marks uint8

const (
	markSetting marks = 1 << iota
	markExternal
	markInconclusive
	markDiagnostic
	markRetracted

	// An exemption needs no source. An admission needs one, and owns up to its weakness.
	exemptions = markSetting | markExternal
	admissions = markInconclusive | markDiagnostic | markRetracted
)

var (
	markWords = map[string]marks{
		"setting": markSetting, "external": markExternal, "inconclusive": markInconclusive, "retracted": markRetracted,
		"diagnostic": markDiagnostic, "failed": markDiagnostic, "cancelled": markDiagnostic,
		"interrupted": markDiagnostic, "running": markDiagnostic,
	}
	brackets = regexp.MustCompile(`\(([^()]{1,300})\)|\[([^\[\]]{1,300})\]`)
)

// marksIn reads "inconclusive, diagnostic" and "external: their blog". A mark's
// word must stand alone between commas, so "(an external GPU)" marks nothing.
func marksIn(words string) marks {
	var found marks
	for _, part := range strings.FieldsFunc(words, func(r rune) bool { return strings.ContainsRune(",;:", r) }) {
		word := strings.TrimFunc(part, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		found |= markWords[strings.ToLower(word)]
	}
	return found
}

func bracketedMarks(text string) marks {
	var found marks
	for _, bracketed := range brackets.FindAllString(text, -1) {
		found |= marksIn(bracketed)
	}
	return found
}
