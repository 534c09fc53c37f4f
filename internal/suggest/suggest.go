// Package suggest finds the word that a misspelled one was meant to be.
package suggest

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

var separators = strings.NewReplacer("_", "", "-", "", " ", "", ".", "", "\u00a0", "")

// Fold makes spellings equal that differ only in letter case and separators,
// such as "Held out", "heldOut" and "held_out".
func Fold(word string) string { return separators.Replace(strings.ToLower(word)) }

// Closest returns the known word that word most likely stands for, or "".
func Closest(word string, known []string) string {
	const longestWord = 100
	if word = Fold(word); len(word) > longestWord {
		return ""
	}
	best, least := "", len(word)/3+1
	for _, candidate := range known {
		if distance := Distance(word, candidate); distance < least {
			best, least = candidate, distance
		}
	}
	for _, candidate := range known {
		if best == "" && len(word) >= 4 && strings.Contains(Fold(candidate), word) {
			best = candidate
		}
	}
	return best
}

// Distance counts the typing slips between two folded words. Two neighbouring
// letters in the wrong order are one slip.
func Distance(a, b string) int {
	a, b = Fold(a), Fold(b)
	distance := levenshtein.ComputeDistance(a, b)
	for i := 1; distance == 2 && i < len(a); i++ {
		if a[:i-1]+a[i:i+1]+a[i-1:i]+a[i+1:] == b {
			return 1
		}
	}
	return distance
}
