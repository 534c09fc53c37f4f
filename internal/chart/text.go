package chart

import (
	"html"
	"strings"
	"unicode"
)

// escape makes any string safe as XML text or as an attribute. XML has no way
// to write most control characters, so they become spaces.
func escape(text string) string {
	return html.EscapeString(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r == 0xFFFE || r == 0xFFFF {
			return ' '
		}
		return r
	}, text))
}

// Width estimates how wide text will be. The reader's font is unknown, so it errs on the wide side.
func (f Font) Width(text string) float64 {
	width := 0.0
	for _, r := range text {
		width += f.advance(r)
	}
	return width
}

func (f Font) advance(r rune) float64 {
	const firstWideRune = 0x2E80
	em := 0.6
	switch {
	case r >= firstWideRune, strings.ContainsRune("mwMW%@…", r):
		em = 0.98
	case strings.ContainsRune(" .,:;'!|ijlI", r):
		em = 0.3
	case strings.ContainsRune("ftr()[]/-", r):
		em = 0.4
	case unicode.IsUpper(r):
		em = 0.72
	case unicode.IsDigit(r):
		em = 0.64
	}
	if f.Bold {
		em *= 1.06
	}
	return em * f.Size
}

// split cuts text where it outgrows width, after one character at least.
func (f Font) split(text string, width float64) (head, rest string) {
	used := 0.0
	for i, r := range text {
		if used += f.advance(r); used > width && i > 0 {
			return text[:i], text[i:]
		}
	}
	return text, ""
}

func (f Font) shorten(text string) string {
	if f.MaxWidth <= 0 || f.Width(text) <= f.MaxWidth {
		return text
	}
	head, _ := f.split(text, f.MaxWidth-f.advance('…'))
	return head + "…"
}

func (f Font) wrap(text string, width float64) []string {
	var lines []string
	rest := strings.Join(strings.Fields(text), " ")
	for rest != "" {
		head, tail := f.split(rest, width)
		if space := strings.LastIndexByte(head, ' '); tail != "" && tail[0] != ' ' && space > 0 {
			head, tail = head[:space], rest[space:]
		}
		lines = append(lines, head)
		rest = strings.TrimPrefix(tail, " ")
	}
	return lines
}
