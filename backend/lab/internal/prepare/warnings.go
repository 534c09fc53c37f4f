package prepare

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"assay/backend/record"
)

// Warnings is what may spoil a launch on these devices, as far as can be seen before it.
func (p Preparer) Warnings(plan record.Plan, arm *Arm, named []string) []string {
	if arm.Engine.URL != "" {
		return nil
	}
	var warnings []string
	if fit := p.Fit(plan, arm, named); fit.Warns() {
		warnings = append(warnings, fmt.Sprintf("%s: %s", arm.Model.Name, fit))
	}
	for _, flag := range lo.Intersect(arm.Engine.Args, []string{"--temp", "--temperature"}) {
		warnings = append(warnings, flag+" has no effect: each request sets its own sampling. Set temperature under [workload] instead.")
	}
	used := DeviceIDs(arm.Expected(p.Machine(), named))
	for _, advice := range p.Machine().Advice {
		if slices.Contains(used, advice.Device) {
			warnings = append(warnings, advice.Problem+" "+advice.Fix)
		}
	}
	return warnings
}
