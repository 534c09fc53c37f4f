package history

import (
	"fmt"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis/findings"
	"assay/backend/present"
	"assay/backend/tune"
	"assay/internal/fault"
)

// Tunings lists the reports, the newest first.
func (r *Reader) Tunings() ([]tune.Report, error) { return tune.List(r.ws.Store) }

// Confirmation returns the results on which a tuning's conclusion rests.
func (r *Reader) Confirmation(report tune.Report) (findings.Results, error) {
	var ids []string
	for _, stage := range report.Stages {
		if stage.Kind == tune.Confirm {
			ids = append(ids, stage.Experiment)
		}
	}
	return r.Results(ids...)
}

// tuningNamed returns the tuning whose ID begins so.
func (r *Reader) tuningNamed(id string) (tune.Report, error) {
	tunings, err := r.Tunings()
	tunings = lo.Filter(tunings, func(one tune.Report, _ int) bool { return strings.HasPrefix(one.ID, id) })
	switch {
	case err != nil:
		return tune.Report{}, err
	case len(tunings) > 1:
		problem := fmt.Sprintf("%q begins the IDs of %d tunings", id, len(tunings))
		return tune.Report{}, &fault.Input{Problem: problem, Fix: "give more of it"}
	case len(tunings) == 1:
		id = tunings[0].ID
	}
	return tune.Load(r.ws.Store, id)
}

// TuningNamed returns the tuning whose ID, or its unique beginning, is the one ID given.
func (r *Reader) TuningNamed(ids ...string) (report tune.Report, found bool, err error) {
	if len(ids) != 1 || !tune.IsID(ids[0]) {
		return report, false, nil
	}
	report, err = r.tuningNamed(ids[0])
	return report, err == nil, err
}

// withoutTunings puts some of a tuning's experiments in place of its ID.
func (r *Reader) withoutTunings(ids []string, experiments func(tune.Report) []string) (plain []string, err error) {
	for _, id := range ids {
		if !tune.IsID(id) {
			plain = append(plain, id)
			continue
		}
		report, err := r.tuningNamed(id)
		if err != nil {
			return nil, err
		}
		if len(report.Stages) == 0 {
			return nil, &fault.Input{Problem: "the tuning " + id + " has launched nothing", Fix: "resume it first"}
		}
		plain = append(plain, experiments(report)...)
	}
	return plain, nil
}

func evidence(report tune.Report) []string { return []string{report.Evidence()} }

// listedTuning stands for all stages of a tuning. It has the launches of its evidence, if the query selects any.
func (r *Reader) listedTuning(report tune.Report, matched string, query Query) (present.Listed, error) {
	listed, err := r.listed(report.Evidence(), query, Quick)
	if err != nil || len(listed.Runs) == 0 {
		listed, err = r.listed(matched, query, Quick)
	}
	listed.Experiment.Plan.Name, listed.Experiment.Created = report.Name, report.Started
	listed.Tuning = &present.ListedTuning{
		ID: report.ID, State: report.State, Stages: len(report.Stages), Sentence: report.Sentence, Limits: report.Limits,
	}
	return listed, err
}
