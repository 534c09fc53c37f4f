package suite

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"
)

// phrases is the stuff of a generated text. In a sentence, a capital letter
// between braces stands for one of its choices, and {N} for a number.
type phrases struct {
	sentences []string
	choices   map[byte][]string
}

// dice makes the same choices for the same seed.
type dice struct {
	random *rand.PCG // its sequence, unlike that of rand.Rand's methods, is fixed for ever
}

func newDice(seed string) dice {
	sum := sha256.Sum256([]byte(seed))
	return dice{rand.NewPCG(binary.BigEndian.Uint64(sum[:]), binary.BigEndian.Uint64(sum[8:]))}
}

func (d dice) pick(n int) int { return int(d.random.Uint64()>>33) % n }

func (d dice) oneOf(options []string) string { return options[d.pick(len(options))] }

func (d dice) sentence(from phrases) string { return d.expand(d.oneOf(from.sentences), from) }

func (d dice) expand(pattern string, from phrases) string {
	var text strings.Builder
	for {
		before, after, found := strings.Cut(pattern, "{")
		text.WriteString(before)
		if !found {
			return text.String()
		}
		switch options := from.choices[after[0]]; {
		case options == nil:
			fmt.Fprint(&text, 2+d.pick(58))
		case text.Len() == 0:
			text.WriteString(d.oneOf(options))
		default:
			text.WriteString(strings.ToLower(d.oneOf(options)))
		}
		pattern = after[len("X}"):]
	}
}

// passage is whole sentences, at least one, to about that many bytes.
func (d dice) passage(from phrases, separator string, bytes int) string {
	var text strings.Builder
	text.WriteString(d.sentence(from))
	for next := d.sentence(from); text.Len()+len(next)/2 < bytes; next = d.sentence(from) {
		text.WriteString(separator + next)
	}
	return text.String()
}
