package findings

import (
	"fmt"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/internal/phrase"
	"assay/internal/format"
)

// shortfall says why a comparison has no change, or no interval of its own.
func (c contest) shortfall(one Comparison) analysis.Limits {
	var limits analysis.Limits
	label, _, _ := analysis.Explain(one.Metric)
	switch {
	case one.ChangePct == nil:
		limits.Add(analysis.LimitUnmeasured, "Not measured: the change (the two sides have no value of %s to compare here).", label)
	case one.CILowPct == nil && one.Workload != nil && (one.Pairs > 1 || len(one.PairChangesPct) > 1):
		limits.Add(analysis.LimitTooNoisy, "No interval: at this noise and with so few launches, it would be too wide to say anything.")
	case one.CILowPct == nil:
		limits.Add(analysis.LimitSingleLaunch, "With one launch on a side there is no interval: the spread over prompts is not one.")
	case one.Pairs == 1:
		limits.Add(analysis.LimitSingleLaunch, "One launch cannot show the noise between launches: the interval is that of %d visits, widened by an assumed %.1f%% for each launch.",
			len(one.PairChangesPct), 100*typicalNoise)
	}
	if one.DecidedAt != nil {
		limits.Add(analysis.LimitDecidingDepth, "This is the change at %s, which decides. Each level has a verdict of its own.", analysis.LevelLabel(*one.DecidedAt))
	}
	return limits
}

// caveats are the limits of the comparison itself.
func (c contest) caveats() analysis.Limits {
	var limits analysis.Limits
	major := lo.FilterMap(c.differences, func(d Difference, _ int) (string, bool) {
		return fmt.Sprintf("%s (%s against %s)", d.Field, d.Candidate, d.Control), d.Major
	})
	limits.AddIf(len(major) > 0, analysis.LimitDiffers, "More than the engine's settings differs: %s.", strings.Join(major, "; "))
	causes := c.unweighedLoss()
	limits.AddIf(len(causes) > 0, analysis.LimitNoFidelity, "This is speed alone: %s, and what that does to the answers has no figure. "+
		"[fidelity] in a recipe, or bench --quality, measures it.", phrase.List(causes))
	var failed, mixed []string
	for _, s := range []side{c.control, c.candidate} {
		if s.failures() > 0 {
			failed = append(failed, fmt.Sprintf("%d of %s of %s", s.failures(), format.Count(len(s.runs), "launch"), s.name))
		}
		if c.paired {
			continue
		}
		if n := len(lo.UniqBy(s.identified(), ConfigKey)); n > 1 {
			mixed = append(mixed, fmt.Sprintf("%s holds %d configurations", s.name, n))
		}
	}
	limits.AddIf(len(failed) > 0, analysis.LimitSurvivors, "%s had failures. An arm cannot win on the requests that survived.", phrase.List(failed))
	limits.AddIf(c.control.uncounted() != c.candidate.uncounted(), analysis.LimitEstimated,
		"Only one side's engine counts its tokens; the other's rates take each chunk for one. No rate gets a verdict.")
	limits.AddIf(len(mixed) > 0, analysis.LimitMixed, "%s, which are averaged as if they were one.", phrase.List(mixed))
	limits.AddIf(c.attached(), analysis.LimitAttached, "An attached server counts as one launch, however many waves visit it: this holds for those two processes only.")
	limits.AddIf(c.look.early(), analysis.LimitStoppedEarly,
		"Stopped at the planned look after %d of at most %d waves. The interval allows for that; the change itself can be a little flattered.", c.look.waves, c.look.most)
	limits.AddIf(!c.paired, analysis.LimitNotInterleaved, "These runs were not interleaved: whatever else changed between them, such as heat or other load, is in the difference.")
	return limits
}
