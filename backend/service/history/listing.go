package history

import (
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/present"
	"assay/backend/record"
	"assay/backend/store"
	"assay/backend/tune"
)

// listedLaunches bounds the launches that unfold beneath an experiment.
const listedLaunches = 24

// Patience says how long a list may take to work out verdicts that it has not kept.
type Patience int

// A list is quick, and leaves the verdicts of long experiments out, or it is thorough.
const (
	Quick Patience = iota
	Thorough
)

// HistoryByExperiment groups the runs that a query selects. Its offset and limit count experiments,
// and a tuning as one.
func (r *Reader) HistoryByExperiment(query Query, patience Patience) (listed []present.Listed, more bool, err error) {
	var stages map[string]tuningStage
	if query.Experiment == "" { // else that one stage is asked for
		if stages, err = r.tuningStages(); err != nil {
			return nil, false, err
		}
	}
	ids, more, err := r.ws.Store.ExperimentsMatching(query, lo.MapValues(stages, func(s tuningStage, _ string) string {
		return s.tuning.ID
	}))
	if err != nil {
		return nil, false, err
	}
	for _, id := range ids {
		var one present.Listed
		if stage, found := stages[id]; found {
			one, err = r.listedTuning(*stage.tuning, id, query)
		} else {
			one, err = r.listed(id, query, patience)
		}
		if err != nil {
			return nil, false, err
		}
		listed = append(listed, one)
	}
	return listed, more, nil
}

// Listed is one experiment as history lists it.
func (r *Reader) Listed(id string, patience Patience) (present.Listed, error) {
	return r.listed(id, Query{}, patience)
}

func (r *Reader) listed(id string, query Query, patience Patience) (present.Listed, error) {
	experiment, err := r.ws.Store.Experiment(id)
	if err != nil {
		return present.Listed{}, err
	}
	query.Experiment, query.Offset, query.Limit = id, 0, listedLaunches
	page, err := r.ws.Store.History(query)
	if err != nil {
		return present.Listed{}, err
	}
	// Reading thousands of requests takes seconds, and any reading would disturb a measurement.
	const quickRequests = 2000
	long := page.More || lo.SumBy(page.Runs, func(run analysis.Summary) int { return run.Answered }) > quickRequests
	going := experiment.State == record.Running || experiment.State == record.Queued
	outcome, err := r.ws.Store.Gist(experiment, !going && (patience == Thorough || !long && !r.ws.Lab.Busy()))
	return present.Listed{Experiment: experiment, Outcome: outcome, Runs: page.Runs, More: page.More}, err
}

// Recent lists the newest experiments. A tuning's newest stage stands for all of its stages.
func (r *Reader) Recent(most int) ([]present.Listed, error) {
	var recent []present.Listed
	tunings := map[string]bool{}
	for offset := 0; len(recent) < most; offset += most {
		experiments, err := r.ws.Store.Experiments(most, offset)
		if err != nil || len(experiments) == 0 {
			return recent, err
		}
		for _, experiment := range experiments {
			if tuning := experiment.Plan.Tuning; tuning != nil && experiment.Origin == nil {
				if !tunings[tuning.ID] {
					tunings[tuning.ID], recent = true, append(recent, present.Listed{Experiment: experiment})
				}
				continue
			}
			one, err := r.Listed(experiment.ID, Quick)
			if err != nil {
				return nil, err
			}
			recent = append(recent, one)
		}
	}
	return recent[:most], nil
}

// DeletedRun is a run that can still be restored.
type DeletedRun = store.DeletedRun

// Deleted lists the runs that can be restored, the last deleted first.
func (r *Reader) Deleted() ([]DeletedRun, error) { return r.ws.Store.Deleted() }

// Restore brings deleted runs back. An ID is a run's or an experiment's, written in full.
func (r *Reader) Restore(ids ...string) (runIDs []string, err error) {
	if ids, err = r.withoutTunings(ids, tune.Report.Experiments); err != nil {
		return nil, err
	}
	deleted, err := r.ws.Store.Deleted()
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		before := len(runIDs)
		for _, run := range deleted {
			if run.Experiment == id {
				runIDs = append(runIDs, run.ID)
			}
		}
		if len(runIDs) == before && !slices.Contains(runIDs, id) {
			runIDs = append(runIDs, id)
		}
	}
	return runIDs, r.ws.Store.Restore(runIDs)
}
