package tune

import (
	"fmt"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/store"
	"assay/internal/format"
)

// withdrawIfUnfounded takes back a confirmation whose runs the user has since
// retracted or deleted. It is never stored, so undoing that brings the confirmation back.
func (r *Report) withdrawIfUnfounded(history *store.Store) error {
	for _, stage := range r.Stages {
		if !r.Confirmed || stage.Kind == Pilot || stage.Kind == Search {
			continue
		}
		reason, err := unfounded(history, stage)
		if err != nil {
			return err
		}
		if reason != "" {
			r.Confirmed, r.Sentence = false, fmt.Sprintf("%s is no longer confirmed: %s", r.Winner, firstLine(reason))
			r.Gain, r.HeldOut, r.Command, r.Serve, r.Recipe = nil, nil, "", nil, ""
		}
	}
	return nil
}

func unfounded(history *store.Store, stage Stage) (reason string, err error) {
	page, err := history.History(store.Query{Experiment: stage.Experiment})
	if err != nil {
		return "", err
	}
	for _, run := range page.Runs {
		if why := run.Curation.Retracted; why != "" {
			return fmt.Sprintf("run %s of the %s was retracted (%s)", run.ID, stage.Name, format.Line(why)), nil
		}
	}
	deleted, err := history.DeletedLaunches(stage.Experiment)
	if len(deleted) > 0 || len(page.Runs) == 0 {
		reason = "runs of the " + stage.Name + " were deleted"
	}
	return reason, err
}

// Harm says what the winner was shown to cost, for which it was refused; ""
// if nothing. A winner that was merely not shown to be better did no harm.
func (r Report) Harm() string {
	if lo.FromPtr(r.HeldOut).Verdict == analysis.Worse {
		return fmt.Sprintf("it loses on held-out work (%s %s)", r.HeldOut.Metric.Spec().Noun, format.Change(r.HeldOut.ChangePct))
	}
	for _, guard := range r.Guards {
		if !guard.Passed {
			return "the guard " + guard.Name + " rejects it"
		}
	}
	return ""
}
