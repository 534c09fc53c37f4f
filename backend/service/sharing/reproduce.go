package sharing

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"assay/backend/analysis/findings"
	"assay/backend/bundle"
	"assay/backend/bundle/reproduce"
	"assay/backend/record"
	"assay/backend/store"
	"assay/internal/fault"
)

// Claim is an experiment from elsewhere, to be run again here.
type Claim struct {
	experiment record.Experiment
	Results    findings.Results
}

// ClaimIn takes the one experiment of a bundle whose ID begins with prefix.
func ClaimIn(b *bundle.Bundle, prefix string) (Claim, error) {
	var names []string
	var chosen []record.Experiment
	for _, experiment := range b.Set.Experiments {
		names = append(names, fmt.Sprintf("%s (%.60q)", experiment.ID, experiment.Plan.Name))
		if strings.HasPrefix(experiment.ID, prefix) {
			chosen = append(chosen, experiment)
		}
	}
	if len(chosen) != 1 {
		problem := "the bundle holds " + strings.Join(names, ", ")
		return Claim{}, &fault.Input{Problem: problem, Fix: "name one of them (--experiment)"}
	}
	return Claim{chosen[0], b.Set.Only(chosen[0].ID).Results()}, nil
}

// ImportedClaim takes an experiment that was imported into history.
func (s *Sharer) ImportedClaim(id string) (Claim, error) {
	experiment, err := s.ws.Store.Experiment(id)
	if err != nil {
		return Claim{}, err
	}
	if experiment.Origin == nil {
		return Claim{}, &fault.Input{
			Problem: "this experiment was measured here, not imported", Fix: "open one of its runs as a recipe, and run that",
		}
	}
	results, err := s.history.Results(id)
	return Claim{experiment, results}, err
}

// Reproductions lists the recent experiments that ran a claim again here, the newest first.
func (s *Sharer) Reproductions(claimed string) ([]record.Experiment, error) {
	const searched = 200
	recent, err := s.history.RecentExperiments(searched)
	return slices.DeleteFunc(recent, func(e record.Experiment) bool {
		return e.Origin != nil || reproduce.ClaimOf(e.Plan) != claimed
	}), err
}

// Propose adapts a claim to this machine, and says what that would launch. It launches nothing.
func (s *Sharer) Propose(ctx context.Context, claim Claim, choices reproduce.Choices) (*reproduce.Proposal, error) {
	if _, err := s.ws.Lab.Machine().Select(choices.Devices); err != nil {
		return nil, err
	}
	choices.Folders = s.ws.Remembered(store.ModelFolders)
	return reproduce.Propose(ctx, s.ws.Home, s.ws.Lab.Machine(), claim.experiment, claim.Results.Runs, choices)
}

// Reproduce queues a proposal, if it is still the very one whose digest the user agreed to.
func (s *Sharer) Reproduce(proposal *reproduce.Proposal, agreed string) (experimentID string, err error) {
	if proposal.Digest() != agreed {
		return "", &fault.Input{
			Problem: "what would run is no longer what this page shows",
			Fix:     "press Look again, and read the commands once more",
		}
	}
	return s.ws.Lab.Submit(proposal.Plan)
}
