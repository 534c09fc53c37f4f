package tune

import (
	"fmt"

	"assay/backend/store"
	"assay/internal/format"
)

// withdrawIfUnfounded takes back a confirmation whose runs the user has since
// retracted or deleted. It is never stored, so undoing that brings the confirmation back.
func (r *Report) withdrawIfUnfounded(history *store.Store) error {
	for _, stage := range r.Stages {
		if !r.Confirmed || stage.Kind == Pilot || stage.Kind == Search || stage.Kind == Extent {
			continue
		}
		reason, err := unfounded(history, stage)
		if err != nil {
			return err
		}
		if reason != "" {
			r.Confirmed, r.Sentence = false, fmt.Sprintf("%s is no longer confirmed: %s", r.Winner, firstLine(reason))
			r.Decision, r.Gain, r.HeldOut, r.Command, r.Serve, r.Recipe = nil, nil, nil, "", nil, ""
		}
		if err := r.markUncheckedText(history, stage); err != nil {
			return err
		}
	}
	return nil
}

// markUncheckedText lets a confirmation stand that was made before Assay checked text, and says so.
func (r *Report) markUncheckedText(history *store.Store, stage Stage) error {
	if !r.Confirmed || stage.Kind != Confirm {
		return nil
	}
	experiment, err := history.Experiment(stage.Experiment)
	if err == nil && experiment.Plan.Parity == nil {
		r.Sentence += " Its text is unchecked."
	}
	return err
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

// Harm names the guard that refused the winner; "" if none did. What else it costs is in its confirmation's decision.
func (r Report) Harm() string {
	for _, guard := range r.Guards {
		if !guard.Passed {
			return "the guard " + guard.Name + " rejects it"
		}
	}
	return ""
}
