package analysis

import (
	"fmt"

	"github.com/samber/lo"

	"assay/backend/analysis/internal/phrase"
	"assay/backend/record"
)

const (
	limitTurnsByLaunch = "turns-by-launch"
	limitNotIdle       = "not-idle"
)

// sharingLimits are those of a run whose plan asks for turns by prompt.
func sharingLimits(turns *record.Turns) Limits {
	var limits Limits
	switch {
	case turns == nil:
	case turns.Fallback != "":
		limits.Add(limitTurnsByLaunch, "The arms took turns by launch, not by prompt: %s.", turns.Fallback)
	case turns.Disturbed():
		load := fmt.Sprintf("it used %.0f%% of a CPU core", lo.FromPtr(turns.IdleCPUPct))
		if turns.OthersDevicePct != nil {
			load += fmt.Sprintf(", and other processes %.0f%% of the device", *turns.OthersDevicePct)
		}
		limits.Add(limitNotIdle, "The engine of %s may have been working during this arm's turns: %s.", phrase.List(turns.With), load)
	}
	return limits
}
