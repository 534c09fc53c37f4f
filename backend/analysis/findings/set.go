package findings

import (
	"cmp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
)

// Set is some runs, whole, and the experiments that they belong to.
type Set struct {
	Experiments []record.Experiment
	Runs        []record.Run
	// Whole marks, by ID, the experiments whose every run is here. Only those
	// are judged: a verdict on chosen runs would be a chosen verdict.
	Whole map[string]bool
	// Streamed gives, by ID, the events of the runs that are here without them.
	Streamed map[string]record.Events
}

// EventsOf returns the raw events of one of the set's runs.
func (s Set) EventsOf(run record.Run) record.Events {
	if events, ok := s.Streamed[run.ID]; ok {
		return events
	}
	return run.Events()
}

// Err returns what cut a pass over streamed events short. Whatever was made of the set is then void.
func (s Set) Err() error {
	for _, run := range s.Runs {
		if err := s.EventsOf(run).Err(); err != nil {
			return err
		}
	}
	return nil
}

// Summary derives every number of one of the set's runs.
func (s Set) Summary(run record.Run) analysis.Summary { return SummarizeEvents(run, s.EventsOf(run)) }

// SummarizeEvents is Summarize for a run whose events are read as they are needed.
func SummarizeEvents(run record.Run, events record.Events) analysis.Summary {
	return analysis.SummarizeStream(run, events.Requests, events.Samples)
}

// Ordered returns the set oldest first and in UTC, however it was asked for.
func (s Set) Ordered() Set {
	s.Experiments, s.Runs = slices.Clone(s.Experiments), slices.Clone(s.Runs)
	for i := range s.Experiments {
		s.Experiments[i].Created = s.Experiments[i].Created.UTC()
	}
	for i := range s.Runs {
		s.Runs[i].Started = s.Runs[i].Started.UTC()
	}
	slices.SortFunc(s.Experiments, func(a, b record.Experiment) int {
		return cmp.Or(a.Created.Compare(b.Created), strings.Compare(a.ID, b.ID))
	})
	slices.SortFunc(s.Runs, func(a, b record.Run) int {
		return cmp.Or(a.Started.Compare(b.Started), a.Wave-b.Wave, a.Slot-b.Slot, strings.Compare(a.ID, b.ID))
	})
	return s
}

// Only returns the part of the set that a run's or an experiment's ID names.
func (s Set) Only(id string) Set {
	s.Experiments = lo.Filter(s.Experiments, func(e record.Experiment, _ int) bool { return e.ID == id })
	s.Runs = lo.Filter(s.Runs, func(run record.Run, _ int) bool { return run.ID == id || run.Experiment == id })
	return s
}

// Results derives every number and verdict from the records.
func (s Set) Results() Results {
	whole := lo.Filter(s.Experiments, func(e record.Experiment, _ int) bool { return s.Whole[e.ID] })
	return Collect(whole, lo.Map(s.Runs, func(run record.Run, _ int) analysis.Summary { return s.Summary(run) }))
}
