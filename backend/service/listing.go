package service

import (
	"slices"

	"assay/backend/analysis"
	"assay/backend/present"
	"assay/backend/record"
	"assay/backend/store"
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

// HistoryByExperiment groups the runs that a query selects. Its offset and limit count experiments.
func (s *Service) HistoryByExperiment(query Query, patience Patience) (listed []present.Listed, more bool, err error) {
	ids, more, err := s.store.ExperimentsMatching(query)
	if err != nil {
		return nil, false, err
	}
	for _, id := range ids {
		one, err := s.listed(id, query, patience)
		if err != nil {
			return nil, false, err
		}
		listed = append(listed, one)
	}
	return listed, more, nil
}

// Listed is one experiment as history lists it.
func (s *Service) Listed(id string, patience Patience) (present.Listed, error) {
	return s.listed(id, Query{}, patience)
}

func (s *Service) listed(id string, query Query, patience Patience) (present.Listed, error) {
	experiment, err := s.store.Experiment(id)
	if err != nil {
		return present.Listed{}, err
	}
	query.Experiment, query.Offset, query.Limit = id, 0, listedLaunches
	page, err := s.store.History(query)
	if err != nil {
		return present.Listed{}, err
	}
	// Reading a soak takes seconds, and any reading would disturb a measurement.
	long := page.More || analysis.LaneOf(experiment.Plan.Workload.Lane).Axis == analysis.ByTime
	going := experiment.State == record.Running || experiment.State == record.Queued
	outcome, err := s.store.Gist(experiment, !going && (patience == Thorough || !long && !s.Busy()))
	return present.Listed{Experiment: experiment, Outcome: outcome, Runs: page.Runs, More: page.More}, err
}

// Recent lists the newest experiments. A tuning's newest stage stands for all of its stages.
func (s *Service) Recent(most int) ([]present.Listed, error) {
	var recent []present.Listed
	tunings := map[string]bool{}
	for offset := 0; len(recent) < most; offset += most {
		experiments, err := s.store.Experiments(most, offset)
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
			one, err := s.Listed(experiment.ID, Quick)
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
func (s *Service) Deleted() ([]DeletedRun, error) { return s.store.Deleted() }

// Restore brings deleted runs back. An ID is a run's or an experiment's, written in full.
func (s *Service) Restore(ids ...string) (runIDs []string, err error) {
	deleted, err := s.store.Deleted()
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
	return runIDs, s.store.Restore(runIDs)
}
