package findings

import (
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
)

// row is the part of the work that a figure covers: a whole scope, or one workload or level of it.
type row struct {
	scope    analysis.Scope
	workload *string
	level    *record.Level
	// at is the level of its requests. A scope of several levels is mixed, and has no figures of its own.
	at    record.Level
	mixed bool
	// indexes is shared by the rows of the same runs, and keyed by each run's first workload.
	indexes map[*analysis.WorkloadSummary]workloadIndex
}

// workloadIndex spares each row a search of every run's workloads.
type workloadIndex struct {
	places map[workloadKey]int
	codes  map[string]bool // of the limits that some workload causes
}

type workloadKey struct {
	name    string
	heldOut bool
}

func (r row) index(workloads []analysis.WorkloadSummary) workloadIndex {
	if len(workloads) == 0 {
		return workloadIndex{}
	}
	index, known := r.indexes[&workloads[0]]
	if !known {
		index = workloadIndex{map[workloadKey]int{}, map[string]bool{}}
		for i, w := range workloads {
			index.places[workloadKey{w.Name, w.HeldOut}] = i
			for _, limit := range w.Limits {
				index.codes[limit.Code] = true
			}
		}
		r.indexes[&workloads[0]] = index
	}
	return index
}

// rowsOf lists the rows that any of the runs has, each scope before its parts.
// The parts are its levels where there are several, since a workload would then mix them.
func rowsOf(runs []analysis.Summary) []row {
	levels, indexes := analysis.LevelsOf(runs...), map[*analysis.WorkloadSummary]workloadIndex{}
	var rows []row
	for _, scope := range []analysis.Scope{analysis.Development, analysis.HeldOut} {
		whole := row{scope: scope, at: lo.FirstOrEmpty(levels), mixed: len(levels) > 1}
		if !whole.foundIn(runs) {
			continue
		}
		rows = append(rows, whole)
		if !whole.mixed {
			for _, name := range workloadNames(runs, scope) {
				rows = append(rows, row{scope: scope, workload: &name, at: whole.at, indexes: indexes})
			}
			continue
		}
		for _, level := range levels {
			if part := (row{scope: scope, workload: new(analysis.LevelLabel(level)), level: &level, at: level}); part.foundIn(runs) {
				rows = append(rows, part)
			}
		}
	}
	return rows
}

func (r row) foundIn(runs []analysis.Summary) bool {
	return r.scope == analysis.Development || slices.ContainsFunc(runs, func(run analysis.Summary) bool { return len(r.metrics(run)) > 0 })
}

func workloadNames(runs []analysis.Summary, scope analysis.Scope) []string {
	var names []string
	for _, run := range runs {
		for _, workload := range run.Workloads {
			if workload.HeldOut == (scope == analysis.HeldOut) {
				names = append(names, workload.Name)
			}
		}
	}
	return lo.Uniq(names)
}

func (r row) isWorkload() bool { return isWorkload(r.workload, r.level) }

// isWorkload tells a workload's row from a level's, which has the level's label for a workload.
func isWorkload(workload *string, level *record.Level) bool { return workload != nil && level == nil }

func (r row) covers(prompt analysis.PromptKey) bool {
	switch {
	case prompt.HeldOut != (r.scope == analysis.HeldOut):
		return false
	case r.level != nil:
		return prompt.Level == *r.level
	}
	return r.workload == nil || prompt.Workload == *r.workload
}

func (r row) workloadIn(run analysis.Summary) analysis.WorkloadSummary {
	if i, ok := r.index(run.Workloads).places[workloadKey{*r.workload, r.scope == analysis.HeldOut}]; ok {
		return run.Workloads[i]
	}
	return analysis.WorkloadSummary{}
}

func (r row) metrics(run analysis.Summary) analysis.Metrics {
	switch {
	case r.level != nil && r.scope == analysis.HeldOut:
		return run.Level(*r.level).HeldOut
	case r.level != nil:
		return run.Level(*r.level).Metrics
	case r.workload != nil:
		return r.workloadIn(run).Metrics
	case r.scope == analysis.HeldOut:
		return run.HeldOut
	}
	return run.Metrics
}

// limits returns a run's limits, less those that only other workloads cause.
func (r row) limits(run analysis.Summary) []analysis.Limit {
	if r.workload == nil || r.level != nil {
		return run.Limits
	}
	specific := r.index(run.Workloads).codes
	general := lo.Reject(run.Limits, func(limit analysis.Limit, _ int) bool { return specific[limit.Code] })
	return slices.Concat(r.workloadIn(run).Limits, general)
}
