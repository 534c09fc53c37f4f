package analysis

import (
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/samber/lo"
)

// noiseStretch is how many characters are judged together.
const noiseStretch = 128

// The scripts that need telling apart. Any other goes by its block of 256 characters.
const (
	latinScript  = 'a'
	greekScript  = 'α'
	symbolScript = '$'
	hanScript    = '字' // with kana and Hangul
)

// jumble counts what sets a stretch of noise apart from text.
type jumble struct {
	scripts, marks []rune // the distinct ones
	text           []rune
	// jumps are changes of script inside a word. Odd ones are those that no language makes.
	jumps, oddJumps int
	// Counts of characters. Broken ones are bytes that are none.
	broken, spaces, lower, punctuation, symbols int
}

// noisy says whether any stretch of the text is a jumble of scripts or symbols, as broken kernels write.
func noisy(text string) bool {
	for stretch := range slices.Chunk([]rune(text), noiseStretch) {
		if readJumble(stretch).noisy() {
			return true
		}
	}
	return false
}

func readJumble(stretch []rune) jumble {
	j := jumble{text: stretch}
	var before rune
	for _, r := range stretch {
		script := scriptOf(r)
		if script != 0 && before != 0 && script != before {
			j.jumps++
			if !adjoin(before, script) {
				j.oddJumps++
			}
		}
		before = script
		if script != 0 && !slices.Contains(j.scripts, script) {
			j.scripts = append(j.scripts, script)
		}
		j.count(r)
	}
	return j
}

func (j *jumble) count(r rune) {
	switch {
	case r == utf8.RuneError:
		j.broken++
	case unicode.IsSpace(r):
		j.spaces++
	case 'a' <= r && r <= 'z':
		j.lower++
	case unicode.IsPunct(r) || unicode.IsSymbol(r):
		j.symbols++
		if r < utf8.RuneSelf {
			j.punctuation++
		}
		if !slices.Contains(j.marks, r) {
			j.marks = append(j.marks, r)
		}
	}
}

// noisy asks for more jumps the fewer scripts there are. A list of greetings has many scripts, but
// parts them by spaces. Chinese has Latin words without spaces, but not at every other character.
func (j jumble) noisy() bool {
	languages := len(lo.Without(j.scripts, greekScript, symbolScript))
	mixed := len(j.scripts) >= 5 && j.jumps >= 12 || languages >= 3 && j.jumps >= 24 || j.jumps >= 48 || j.oddJumps >= 8
	// Code and regular expressions have words or spaces. Rules, tables and lists of numbers have few kinds of mark.
	soup := j.symbols >= noiseStretch*2/5 && j.punctuation >= noiseStretch/5 && len(j.marks) >= 12 &&
		j.spaces <= 3 && j.lower <= noiseStretch/10 && j.pairs() >= noiseStretch*3/4
	return mixed || soup || j.broken >= noiseStretch/4
}

// pairs counts the distinct pairs of neighbours. Text with a pattern has few.
func (j jumble) pairs() int {
	seen := map[[2]rune]bool{}
	for i, r := range j.text[1:] {
		seen[[2]rune{j.text[i], r}] = true
	}
	return len(seen)
}

// adjoin says whether real text puts two scripts side by side: formulas do, and languages that use no spaces.
func adjoin(a, b rune) bool {
	free := func(script rune) bool {
		const thaiAndLao, myanmar, khmer = 0x0eff, 0x10ff, 0x17ff
		return slices.Contains([]rune{symbolScript, greekScript, hanScript, thaiAndLao, myanmar, khmer}, script)
	}
	return free(a) || free(b)
}

// scriptOf is one letter that stands for a character's script, or 0 for what belongs to any text.
func scriptOf(r rune) rune {
	switch {
	case r < utf8.RuneSelf && !unicode.IsLetter(r):
		return 0
	case unicode.Is(unicode.Latin, r):
		return latinScript
	case unicode.Is(unicode.Greek, r):
		return greekScript
	case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul):
		return hanScript
	case unicode.IsSymbol(r):
		return symbolScript
	case unicode.In(r, unicode.Common, unicode.Inherited):
		return 0
	}
	return r | 0xff
}
