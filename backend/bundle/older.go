package bundle

import (
	"fmt"
	"regexp"
	"strings"
)

// An honest bundle of an older release differs from what this one derives wherever this one is more careful, or
// advises or words otherwise. That contradicts nothing, and cannot be checked either. A measured number, a change, a
// verdict and a status must still agree.
var (
	adviceAt   = regexp.MustCompile(`\.(?:settle_pct|waves_to_settle)$`)
	intervalAt = regexp.MustCompile(`\.ci_(?:low|high)_pct$`)
	remarksAt  = regexp.MustCompile(`\.(?:limits|limit_codes|gates|warnings)$`)
)

func (c *checker) olderFormulas() bool { return c.Formulas < c.CurrentFormulas }

// superseded reports whether a differing value is one that this version no longer states in that way.
func (c *checker) superseded(place string, claimed, recomputed any) bool {
	const sentence = 3 // spaces
	text, _ := claimed.(string)
	withheld := recomputed == nil || recomputed == ""
	return c.olderFormulas() && (adviceAt.MatchString(place) || remarksAt.MatchString(place) ||
		intervalAt.MatchString(place) && withheld || strings.Count(text, " ") >= sentence)
}

func (c *checker) noteSuperseded(Finding) { c.outdated++ }

func (c *checker) supersededNote() string {
	return fmt.Sprintf("Version %d of the formulas wrote %d limits, sentences, offers of waves or very wide intervals otherwise than "+
		"this version does. They were not checked; importing the bundle, or drawing its page again, gives today's.", c.Formulas, c.outdated)
}
