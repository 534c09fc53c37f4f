package view

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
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
	"diagnostic": "warn", "unchecked": "warn", "waived": "warn", "interrupted": "warn",
	"failed": "bad", "worse": "bad", "retracted": "bad",
	"running": "info", "queued": "info", "equivalent": "info",
}

var noticeIcons = map[string]string{"info": "info", "good": "check", "warn": "alert", "bad": "alert"}

// limitLabels words the codes that do not read well as they are.
var limitLabels = map[string]string{
	"workload":              "this workload only",
	"single-launch":         "one launch",
	"cached":                "prompt cached",
	"warmed":                "prompt seen before",
	"token-count-estimated": "token count estimated",
	"unmeasured":            "partly unmeasured",
	"overlap":               "repeats its input",
	"unchecked-output":      "output unchecked",
	"profiler":              "profiler on",
	"cpu-fallback":          "fell back to CPU",
	"imported":              "another tool's figure",
}

func limitLabel(code string) string {
	return cmp.Or(limitLabels[code], strings.ReplaceAll(code, "-", " "))
}

// plainLimits, which nearly every number has, stay grey so that the others stand out.
var plainLimits = []string{"workload", "decode-only", "prefill-approximate", "single-launch", "unmeasured", "imported"}

func limitTone(code string) string {
	return lo.Ternary(lo.Contains(plainLimits, code), "plain", "warn")
}

// scriptWords lets the live view's script word and colour things as the templates do.
func scriptWords(devices map[string]string) map[string]any {
	return map[string]any{"limitLabels": limitLabels, "plainLimits": plainLimits, "badgeTones": badgeTones, "devices": devices}
}

func limitCodes(limits []analysis.Limit) []string {
	return lo.Uniq(lo.Map(limits, func(limit analysis.Limit, _ int) string { return limit.Code }))
}

func withoutFix(input *fault.Input) string {
	bare := *input
	bare.Fix = ""
	return bare.Error()
}
