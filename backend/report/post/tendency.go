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
		"raises": rise, "raised": rise, "increases": rise, "grows": rise, "grew": rise, "rises": rise,
		"cuts": fall, "cut": fall, "reduces": fall, "reduced": fall, "lowers": fall, "lowered": fall, "drops": fall,
		"decreases": fall, "falls": fall, "shortens": fall, "shortened": fall,
		"slows": loss, "slow": loss, "slowed": loss, "slowing": loss, "hurts": loss, "hurt": loss, "degrades": loss,
		"degraded": loss, "worsens": loss, "regresses": loss, "costs": loss, "penalty": loss,
		"speeds": gain, "sped": gain, "speeding": gain, "accelerates": gain, "accelerated": gain, "boost": gain, "boosts": gain,
		"boosted": gain, "improve": gain, "fast": gain, "beats": gain, "outperforms": gain,
		"down": fall, "drop": fall, "dropped": fall, "reduction": fall,
	}
	wordAfter = regexp.MustCompile(`^\s*(?:as\s+)?([A-Za-z-]+)`)
	leadsUpTo = regexp.MustCompile(`(?:\b(by|of)\s+)?(?:(?:about|around|roughly|nearly|almost|some|up to|an?)\s+)*$`)
	word      = regexp.MustCompile(`[a-z-]+`)
	// counted is what follows the "2x" of "2x RTX 3090" or "2x 16 GB".
	counted = regexp.MustCompile(`^\s*(?:[A-Z]\w*|\d|gpus?\b|cards?\b)`)
)

// tendencyOf reads "16% slower", "slower by 16%" and "slows decoding down by 16%".
func tendencyOf(before, after string) tendency {
	if next := wordAfter.FindStringSubmatch(after); next != nil && tendencies[strings.ToLower(next[1])] != unsaid {
		return tendencies[strings.ToLower(next[1])]
	}
	const longest = 120
	before = strings.ToLower(before[max(len(before)-longest, 0):])
	lead := leadsUpTo.FindStringSubmatch(before)
	clauses := clauseBreak.Split(strings.TrimSuffix(before, lead[0]), -1)
	words := word.FindAllString(clauses[len(clauses)-1], -1)
	reach := 1
	if lead[1] == "by" {
		reach = 8
	}
	// The first wins, since the "up" of "sped up" says nothing of which way a time went.
	for _, word := range words[max(len(words)-reach, 0):] {
		if tendencies[word] != unsaid {
			return tendencies[word]
		}
	}
	return unsaid
}

// isRatio tells "9x faster" and "9x the speed" from "2x B70" and "ran it 3 times".
func isRatio(said tendency, figure, after string) bool {
	if strings.HasSuffix(figure, "times") {
		return said != unsaid || strings.HasPrefix(after, " the ") || strings.HasPrefix(after, " as ")
	}
	return said != unsaid || !counted.MatchString(after)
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
