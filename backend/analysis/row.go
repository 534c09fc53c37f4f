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
	// indexes is shared by the rows of the same runs, and keyed by each run's first workload.
	indexes map[*WorkloadSummary]workloadIndex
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

func (r row) index(workloads []WorkloadSummary) workloadIndex {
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
	indexes := map[*WorkloadSummary]workloadIndex{}
	scopeRows := func(scope Scope, names []string) []row {
		rows := []row{{scope: scope}}
		for _, name := range lo.Uniq(names) {
			rows = append(rows, row{scope: scope, workload: &name, indexes: indexes})
		}
		return rows
	}
	rows := scopeRows(Development, names[false])
	if levels = lo.Uniq(levels); len(levels) > 1 {
		slices.SortFunc(levels, CompareLevels)
		for _, level := range levels {
			rows = append(rows, row{Development, new(LevelLabel(level)), &level, indexes})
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
	if i, ok := r.index(run.Workloads).places[workloadKey{*r.workload, r.scope == HeldOut}]; ok {
		return run.Workloads[i]
	}
	return WorkloadSummary{}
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
	specific := r.index(run.Workloads).codes
	general := lo.Reject(run.Limits, func(limit Limit, _ int) bool { return specific[limit.Code] })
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
