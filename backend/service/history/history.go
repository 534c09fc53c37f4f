package history

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/backend/store"
	"assay/internal/fault"
)

// Query selects and orders the runs of history.
type Query = store.Query

// Days bounds a query by dates such as 2026-01-31, both included. An empty one is no bound.
func Days(first, last string) (since, until time.Time, err error) {
	midnight := func(key, date string, daysAfter int) time.Time {
		if date == "" {
			return time.Time{}
		}
		day, bad := time.ParseInLocation(time.DateOnly, date, time.Local)
		if bad != nil {
			problem := fmt.Sprintf("%q is not a date", date)
			err = errors.Join(err, &fault.Input{Key: key, Problem: problem, Fix: "write it as 2026-01-31"})
		}
		return day.AddDate(0, 0, daysAfter)
	}
	since, until = midnight("since", first, 0), midnight("until", last, 1)
	return since, until, err
}

// History lists runs from the cache of their numbers.
func (r *Reader) History(query Query) (store.Page, error) { return r.ws.Store.History(query) }

// Facets lists the values by which history can be filtered.
func (r *Reader) Facets() (map[string][]string, error) { return r.ws.Store.Facets() }

// Select resolves IDs: a run, an experiment, the beginning of either, "last" or EXPERIMENT:ARM.
// A tuning's ID names its evidence.
func (r *Reader) Select(ids ...string) (store.Selection, error) {
	ids, err := r.withoutTunings(ids, evidence)
	if err != nil {
		return store.Selection{}, err
	}
	return r.ws.Store.Select(ids...)
}

// Results computes the numbers of what the IDs name, and the verdicts of the experiments that they name whole.
func (r *Reader) Results(ids ...string) (findings.Results, error) {
	ids, err := r.withoutTunings(ids, evidence)
	if err != nil {
		return findings.Results{}, err
	}
	return r.ws.Store.Results(ids...)
}

// ExperimentOf returns the experiment that an ID names, or that its run belongs to.
func (r *Reader) ExperimentOf(id string) (record.Experiment, error) {
	selection, err := r.Select(id)
	if err != nil {
		return record.Experiment{}, err
	}
	return selection.Experiments[0], nil
}

// Experiments returns those of these whole IDs that exist, each once.
func (r *Reader) Experiments(ids ...string) ([]record.Experiment, error) {
	var found []record.Experiment
	for i, id := range ids {
		if slices.Contains(ids[:i], id) {
			continue
		}
		experiment, err := r.ws.Store.Experiment(id)
		if err == nil {
			found = append(found, experiment)
		} else if !isNotFound(err) {
			return nil, err
		}
	}
	return found, nil
}

func isNotFound(err error) bool {
	return slices.ContainsFunc(fault.Inputs(err), func(problem *fault.Input) bool { return problem.NotFound })
}

// RecentExperiments lists the newest first.
func (r *Reader) RecentExperiments(most int) ([]record.Experiment, error) {
	return r.ws.Store.Experiments(most, 0)
}

// Run returns a run by its whole ID, with all its raw events.
func (r *Reader) Run(id string) (record.Run, error) { return r.ws.Store.Run(id) }

// heldBytes is how much of stored events one job holds in memory, where a pass over them costs nothing.
const heldBytes = 1 << 20

// Runs returns runs by their whole IDs. The events of long ones are streamed, so check the set's Err after use.
func (r *Reader) Runs(ids ...string) (findings.Set, error) {
	set, room := findings.Set{Streamed: map[string]record.Events{}}, int64(heldBytes)
	for _, id := range ids {
		run, events, size, err := r.ws.Store.Stream(id)
		if err != nil {
			return set, err
		}
		if size > room {
			set.Streamed[id] = events
		} else {
			run.Requests, run.Telemetry, room = slices.Collect(events.Requests), slices.Collect(events.Samples), room-size
		}
		if err := events.Err(); err != nil {
			return set, err
		}
		set.Runs = append(set.Runs, run)
	}
	return set, nil
}

// CachedSummary returns a run's numbers from the cache, without its requests.
func (r *Reader) CachedSummary(id string) (analysis.Summary, error) { return r.ws.Store.Listed(id) }

// Summary computes the numbers of a run, by its whole ID.
func (r *Reader) Summary(id string) (analysis.Summary, error) { return r.ws.Store.Summary(id) }

// Request returns one request of a run.
func (r *Reader) Request(runID string, seq int) (record.Request, error) {
	return r.ws.Store.Request(runID, seq)
}
