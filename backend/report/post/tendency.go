package post

import (
	"regexp"
	"strings"
)

// tendency is the direction that the words around a percentage give it.
type tendency int

const (
	unsaid tendency = iota
	gain
	loss
	rise
	fall
)

var (
	tendencies = map[string]tendency{
		"faster": gain, "quicker": gain, "better": gain, "gain": gain, "gains": gain, "gained": gain, "speedup": gain,
		"speed-up": gain, "improvement": gain, "improved": gain, "improves": gain, "sooner": gain,
		"slower": loss, "worse": loss, "loss": loss, "lost": loss, "loses": loss, "slowdown": loss, "regression": loss, "regressed": loss,
		"higher": rise, "more": rise, "longer": rise, "increase": rise, "increased": rise, "rose": rise, "up": rise,
		"lower": fall, "less": fall, "fewer": fall, "shorter": fall, "decrease": fall, "decreased": fall, "fell": fall,
		"down": fall, "drop": fall, "dropped": fall, "reduction": fall,
	}
	wordAfter  = regexp.MustCompile(`^\s*([A-Za-z-]+)`)
	wordBefore = regexp.MustCompile(`([A-Za-z-]+)\s+(?:(?:by|of)\s+)?(?:about\s+)?$`)
)

// tendencyOf reads "16% slower" and "slower by 16%".
func tendencyOf(before, after string) tendency {
	const reach = 40
	if word := wordAfter.FindStringSubmatch(after); word != nil && tendencies[strings.ToLower(word[1])] != unsaid {
		return tendencies[strings.ToLower(word[1])]
	}
	before = strings.ToLower(before[max(len(before)-reach, 0):])
	// "Sped up by" and "slowed down by" say nothing of which way a time went.
	if word := wordBefore.FindStringSubmatch(before); word != nil && !strings.Contains(before, "sped ") && !strings.Contains(before, "slowed ") {
		return tendencies[word[1]]
	}
	return unsaid
}

// allows reports whether a change can be described with this tendency.
func (t tendency) allows(change float64, lowerIsBetter bool) bool {
	switch t {
	case rise:
		return change >= 0
	case fall:
		return change <= 0
	case gain:
		return change == 0 || change > 0 != lowerIsBetter
	case loss:
		return change == 0 || change < 0 != lowerIsBetter
	default:
		return true
	}
}
