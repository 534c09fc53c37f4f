package view

import (
	"fmt"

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

// scriptWords lets the live view's script word and colour things as the templates do.
func scriptWords(devices map[string]string) map[string]any {
	return map[string]any{"limitLabels": present.LimitLabels, "plainLimits": present.RoutineLimits, "badgeTones": present.BadgeTones, "devices": devices}
}

func withoutFix(input *fault.Input) string {
	bare := *input
	bare.Fix = ""
	return bare.Error()
}
