package view

import (
	"fmt"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/present"
	"assay/internal/fault"
)

const armColours = 8

func armClass(index int) string {
	if index < 0 {
		return "arm-unknown"
	}
	return fmt.Sprintf("arm-%d", index%armColours)
}

var badgeTones = map[string]string{
	"valid": "good", "passed": "good", "better": "good", "finished": "good", "record": "good",
	"reproduced": "good", "other size": "warn", "not reproduced": "bad",
	"diagnostic": "warn", "unchecked": "warn", "waived": "warn", "interrupted": "warn",
	"failed": "bad", "worse": "bad", "retracted": "bad",
	"running": "info", "queued": "info", "equivalent": "info",
}

var noticeIcons = map[string]string{"info": "info", "good": "check", "warn": "alert", "bad": "alert"}

var verdictTones = map[analysis.Verdict]string{analysis.Better: "good", analysis.Worse: "bad"}

var badgeMeanings = map[string]string{
	"valid":        "It passed every check, and may be quoted.",
	"diagnostic":   "It finished, but a check failed or could not be made. It is compared, and must not be quoted.",
	"inconclusive": "The interval allows both a gain and a loss.",
	"equivalent":   "The whole interval lies within the margin.",
}

func limitTone(code string) string {
	if present.Routine(code) || code == "imported" {
		return "plain"
	}
	return "warn"
}

// scriptWords lets the live view's script word and colour things as the templates do.
func scriptWords(devices map[string]string) map[string]any {
	return map[string]any{"limitLabels": present.LimitLabels, "plainLimits": present.RoutineLimits, "badgeTones": badgeTones, "devices": devices}
}

func limitCodes(limits []analysis.Limit) []string {
	return lo.Uniq(lo.Map(limits, func(limit analysis.Limit, _ int) string { return limit.Code }))
}

func withoutFix(input *fault.Input) string {
	bare := *input
	bare.Fix = ""
	return bare.Error()
}
