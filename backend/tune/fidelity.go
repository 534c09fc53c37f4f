package tune

import (
	"context"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
)

const (
	// fidelityTokens gives the mean divergence to about a fifth.
	fidelityTokens = 1024
	// fidelityLaunches is what one judging takes: both arms timed, and the candidate scored.
	// The first also launches the reference, whose predictions are then kept.
	fidelityLaunches = 3
)

// fidelityAmong is a recipe's fidelity for some of its arms. The control stands in for a reference that is not among them.
func fidelityAmong(asked *record.Fidelity, arms []record.Arm) *record.Fidelity {
	if asked == nil || asked.Model != "" || slices.Contains(names(arms), asked.Reference) {
		return asked
	}
	return &record.Fidelity{Reference: arms[0].Name, Tokens: asked.Tokens}
}

// scoringLaunches counts the launches that stages have made beside their waves.
func (c *climber) scoringLaunches() int {
	stages := lo.CountBy(c.report.Stages, func(stage Stage) bool { return stage.Kind == Fidelity })
	return stages + min(stages, 1)
}

// searchLaunches is what the most launches leave for the search, now that the lossy values are judged.
func (c *climber) searchLaunches() int {
	later := 1 + 2*fullWaves // the winner's proof and confirmation
	if c.fidelitySeconds > 0 {
		later += fidelityLaunches
	}
	return min(c.Space.MostLaunches()-fixedLaunches, mostLaunches-c.launches()-later)
}

// withinMaxKLD is the Admit of a tuning with MaxKLD. The divergence is a lower
// bound, so the upper end of its interval is what must stay within the limit.
func (c *climber) withinMaxKLD(ctx context.Context, control, candidate record.Arm) (refusal string, err error) {
	if refusal, judged := c.judged[candidate.Name]; judged {
		return refusal, nil
	}
	defer func() { c.judged[candidate.Name] = refusal }()
	seconds := c.spare() + c.fidelitySeconds
	if seconds <= 0 || c.launches()+fidelityLaunches+1+2*fewestWaves > mostLaunches {
		return "there was no time or launch left to measure what it loses.", nil
	}
	plan := c.unchecked(control, candidate)
	plan.Fidelity = &record.Fidelity{Reference: control.Name, Tokens: fidelityTokens}
	ended, err := c.measure(ctx, Stage{Kind: Fidelity, Name: "fidelity"}, plan, duration(seconds))
	if err != nil {
		return "", err
	}
	scored, _ := lo.Find(analysis.FidelityOf(ended.runs), func(f analysis.Fidelity) bool { return f.Arm == candidate.Name })
	switch violation := ended.violation(candidate.Name); {
	case violation != "":
		return violation, nil
	case scored.KLDMeanHigh == nil && len(scored.Limits) > 0:
		return scored.Limits[0].Text, nil
	case scored.KLDMeanHigh == nil:
		return "the budget ended before its fidelity was measured.", nil
	}
	figure := fmt.Sprintf("its mean KL divergence from the defaults is %.2g (up to %.2g) on the likeliest tokens, against --max-kld %g.",
		*scored.KLDMean, *scored.KLDMeanHigh, c.MaxKLD)
	if *scored.KLDMeanHigh > c.MaxKLD {
		return figure, nil
	}
	c.fidelitySeconds = slack * ended.seconds
	c.limit("lossy", "%s changes the answers: %s That is a lower bound.", candidate.Name, figure)
	return "", nil
}
