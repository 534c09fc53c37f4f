package view

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/internal/fault"
)

// unknownFigure is what package format writes for a missing value.
const unknownFigure = "unknown"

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
	"overlap":               "repeats its input",
	"unchecked-output":      "output unchecked",
	"profiler":              "profiler on",
	"cpu-fallback":          "fell back to CPU",
	"imported":              "another tool's figure",
}

func limitLabel(code string) string {
	return cmp.Or(limitLabels[code], strings.ReplaceAll(code, "-", " "))
}

// limitTone keeps the limits that nearly every number has grey, so that the others stand out.
func limitTone(code string) string {
	switch code {
	case "workload", "decode-only", "single-launch", "imported":
		return "plain"
	default:
		return "warn"
	}
}

func limitCodes(limits []analysis.Limit) []string {
	return lo.UniqMap(limits, func(limit analysis.Limit, _ int) string { return limit.Code })
}

func withoutFix(input *fault.Input) string {
	bare := *input
	bare.Fix = ""
	return bare.Error()
}
