package analysis

import (
	"slices"

	"github.com/samber/lo"

	"assay/backend/record"
)

// row is the part of the work that a comparison covers: a whole scope, one
// workload in it, or one level of the development work.
type row struct {
	scope    Scope
	workload *string
	level    *record.Level
}

// rowsOf lists the rows that any of the runs has, each scope before its parts.
func rowsOf(runs []Summary) []row {
	names := map[bool][]string{} // by whether they are held out
	var levels []record.Level
	for _, run := range runs {
		for _, workload := range run.Workloads {
			names[workload.HeldOut] = append(names[workload.HeldOut], workload.Name)
		}
		for _, level := range run.Levels {
			levels = append(levels, level.Level)
		}
	}
	scopeRows := func(scope Scope, names []string) []row {
		return append([]row{{scope: scope}}, lo.Map(lo.Uniq(names), func(name string, _ int) row { return row{scope: scope, workload: &name} })...)
	}
	rows := scopeRows(Development, names[false])
	if levels = lo.Uniq(levels); len(levels) > 1 {
		slices.SortFunc(levels, CompareLevels)
		for _, level := range levels {
			rows = append(rows, row{Development, new(LevelLabel(level)), &level})
		}
	}
	if len(names[true]) > 0 {
		rows = append(rows, scopeRows(HeldOut, names[true])...)
	}
	return rows
}

func (r row) covers(prompt promptKey) bool {
	switch {
	case prompt.heldOut != (r.scope == HeldOut):
		return false
	case r.level != nil:
		return prompt.level == *r.level
	}
	return r.workload == nil || prompt.workload == *r.workload
}

func (r row) workloadIn(run Summary) WorkloadSummary {
	found, _ := lo.Find(run.Workloads, func(w WorkloadSummary) bool {
		return w.Name == *r.workload && w.HeldOut == (r.scope == HeldOut)
	})
	return found
}

func (r row) metrics(run Summary) Metrics {
	switch {
	case r.level != nil:
		found, _ := lo.Find(run.Levels, func(level LevelSummary) bool { return level.Level == *r.level })
		return found.Metrics
	case r.workload != nil:
		return r.workloadIn(run).Metrics
	case r.scope == HeldOut:
		return run.HeldOut
	}
	return run.Metrics
}

// limits returns a run's limits, less those that only other workloads cause.
func (r row) limits(run Summary) []Limit {
	if r.workload == nil || r.level != nil {
		return run.Limits
	}
	general := lo.Reject(run.Limits, func(limit Limit, _ int) bool {
		return slices.ContainsFunc(run.Workloads, func(w WorkloadSummary) bool {
			return slices.ContainsFunc(w.Limits, func(l Limit) bool { return l.Code == limit.Code })
		})
	})
	return slices.Concat(r.workloadIn(run).Limits, general)
}

// promptKey names the same request in every launch of an experiment.
type promptKey struct {
	id, workload string
	variant      int
	heldOut      bool
	level        record.Level
}

func keyOf(r RequestResult) promptKey {
	return promptKey{r.ID, r.Workload, r.Variant, r.HeldOut, r.Level}
}
