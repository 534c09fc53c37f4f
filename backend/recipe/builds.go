package recipe

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/builds"
	"assay/internal/fault"
	"assay/internal/home"
	"assay/internal/tomldoc"
)

func (r *reader) build(node *tomldoc.Node) string {
	build := r.scalar(node)
	if builds.IsPath(build) {
		return r.path(build)
	}
	return build
}

// CrossBuilds returns each arm once for each build. A program's path starts at the working folder.
func CrossBuilds(arms []record.Arm, names []string) ([]record.Arm, error) {
	if len(names) == 0 {
		return arms, nil
	}
	refuse := func(problem, fix string) error { return &fault.Input{Key: "--engine", Problem: problem, Fix: fix} }
	if len(lo.Uniq(lo.Compact(names))) < len(names) || len(arms)*len(names) > maxArms {
		return nil, refuse("a build is empty or named twice, or there are too many", "write it as --engine b8646,b9222")
	}
	var crossed []record.Arm
	for _, arm := range arms {
		if arm.Engine.URL != "" {
			return nil, refuse("a build cannot take the place of a server that is already running", "remove the url")
		}
		for _, name := range names {
			varied := arm
			varied.Engine.Build, varied.Engine.EngineSHA256 = name, ""
			if builds.IsPath(name) {
				varied.Engine.Build, _ = filepath.Abs(home.Expand(name)) // what has no path is not found later
			}
			if len(names) > 1 {
				varied.Name = strings.TrimSpace(lo.Ternary(len(arms) > 1, arm.Name, "") + " " + name)
			}
			crossed = append(crossed, varied)
		}
	}
	return crossed, nil
}

// WithBuilds runs a plan's arms on other builds. A plan of one arm that had one launch gets waves to tell them apart.
func WithBuilds(plan record.Plan, names []string) (_ record.Plan, err error) {
	if len(names) == 0 {
		return plan, nil
	}
	before := plan.Arms
	if plan.Arms, err = CrossBuilds(plan.Arms, names); err != nil {
		return plan, err
	}
	if len(before) == 1 && len(names) > 1 {
		plan.Turns = cmp.Or(plan.Turns, record.AutoTurns)
		if plan.Waves == 1 {
			plan.Waves, plan.AutoWaves = defaultMaxWaves, true
		}
	}
	if asked := plan.Fidelity; asked != nil {
		_, i, found := lo.FindIndexOf(before, func(arm record.Arm) bool { return arm.Name == asked.Reference })
		if plan.Fidelity = new(*asked); found {
			plan.Fidelity.Reference = plan.Arms[i*len(names)].Name
		}
	}
	plan.Recipe, err = Source(plan)
	return plan, err
}
