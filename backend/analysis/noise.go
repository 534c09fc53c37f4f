package analysis

import (
	"slices"
	"unicode"
	"unicode/utf8"
)

// A stretch of text is noise when it jumps between many scripts inside its words,
// as broken kernels make it do. A list of greetings has as many, but parts them by spaces.
const (
	noiseStretch = 128 // characters
	noiseScripts = 5
	noiseJumps   = 12
)

// noisy says whether any stretch of the text is a jumble of scripts and symbols, or of bytes that are no characters.
func noisy(text string) bool {
	var scripts []rune
	var read, jumps, broken int
	var before rune
	for _, r := range text {
		script := scriptOf(r)
		if script != 0 && before != 0 && script != before {
			jumps++
		}
		if before = script; script != 0 && !slices.Contains(scripts, script) {
			scripts = append(scripts, script)
		}
		if r == utf8.RuneError {
			broken++
		}
		if len(scripts) >= noiseScripts && jumps >= noiseJumps || broken >= noiseStretch/4 {
			return true
		}
		if read++; read%noiseStretch == 0 {
			scripts, jumps, broken = scripts[:0], 0, 0
		}
	}
	return false
}

// scriptOf is one letter that stands for a character's script, or 0 for what belongs to any text.
func scriptOf(r rune) rune {
	switch {
	case r < utf8.RuneSelf && !unicode.IsLetter(r):
		return 0
	case unicode.Is(unicode.Latin, r):
		return 'a'
	case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul):
		return '字'
	case unicode.IsSymbol(r):
		return '$'
	case unicode.In(r, unicode.Common, unicode.Inherited):
		return 0
	}
	return r | 0xff // the other scripts each lie within a block of 256
}
