package bundle

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/stat/distuv"
)

// An honest bundle of an older release differs from what this one derives wherever this one is more careful, or
// advises or words otherwise. That contradicts nothing, and cannot be checked either. A measured number, a change and
// a status must still agree, and so must a verdict at the same confidence.
var (
	adviceAt   = regexp.MustCompile(`\.(?:settle_pct|waves_to_settle)$`)
	intervalAt = regexp.MustCompile(`\.ci_(?:low|high)_pct$`)
	remarksAt  = regexp.MustCompile(`\.(?:limits|limit_codes|gates|warnings)$`)
	// newerRow matches the rows that version 3 added: the whole request's comparison, and a level's held-out work.
	newerRow = regexp.MustCompile(`, wall_tok_s, [^\]]*\]$|\.levels\[[^\]]* #2\]$`)
)

func (c *checker) olderFormulas() bool { return c.Formulas < c.CurrentFormulas }

// superseded reports whether a differing value is one that this version no longer states in that way.
func (c *checker) superseded(place string, claimed, recomputed any) bool {
	const sentence = 3 // spaces
	text, _ := claimed.(string)
	return c.olderFormulas() && (adviceAt.MatchString(place) || remarksAt.MatchString(place) ||
		intervalAt.MatchString(place) && blank(recomputed) || blank(claimed) || strings.Count(text, " ") >= sentence)
}

func blank(value any) bool { return value == nil || value == "" }

// addedSince says that a row which the bundle lacks is one that its formulas did not have.
func (c *checker) addedSince(f Finding) bool {
	return c.Formulas < 3 && f.Claimed == "nothing" && newerRow.MatchString(f.Place)
}

// atTodaysConfidence takes a comparison that older formulas judged at another confidence, since they shared the
// error rate otherwise. If its interval and verdict fit today's, it returns the comparison with today's in their place.
func (c *checker) atTodaysConfidence(claimed, today map[string]any) map[string]any {
	then, _ := claimed["confidence"].(float64)
	now, _ := today["confidence"].(float64)
	if !c.olderFormulas() || then == now || min(then, now) < 0.95 || max(then, now) >= 1 {
		return claimed
	}
	if !blank(claimed["ci_low_pct"]) && !blank(today["ci_low_pct"]) {
		// The ratio of two t-intervals' widths lies between that at one degree of freedom and that at very many.
		ratio := func(freedom float64) float64 {
			t := distuv.StudentsT{Sigma: 1, Nu: freedom}
			return t.Quantile((1+then)/2) / t.Quantile((1+now)/2)
		}
		few, many := ratio(1), ratio(1e6)
		for _, end := range []string{"ci_low_pct", "ci_high_pct"} {
			share := (logOf(claimed, end) - logOf(today, "change_pct")) / (logOf(today, end) - logOf(today, "change_pct"))
			if !(share > 0.999*min(few, many) && share < 1.001*max(few, many)) {
				return claimed
			}
		}
	}
	restated := []string{"confidence", "ci_low_pct", "ci_high_pct"}
	excludesZero := logOf(claimed, "ci_low_pct")*logOf(claimed, "ci_high_pct") > 0
	if verdict := claimed["verdict"]; verdict == "inconclusive" ||
		today["verdict"] == "inconclusive" && (verdict == "equivalent" || excludesZero) {
		restated = append(restated, "verdict")
	}
	c.outdated++
	return lo.Assign(claimed, lo.PickByKeys(today, restated))
}

func logOf(comparison map[string]any, key string) float64 {
	pct, _ := comparison[key].(float64)
	return math.Log1p(pct / 100)
}

func (c *checker) supersededNote() string {
	return fmt.Sprintf("Version %d of the formulas wrote %d limits, sentences, offers of waves or intervals otherwise than "+
		"this version does. They were not checked in full; importing the bundle, or drawing its page again, gives today's.", c.Formulas, c.outdated)
}
