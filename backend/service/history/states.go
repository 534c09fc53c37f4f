package history

import (
	"assay/backend/record"
	"assay/internal/fault"
)

// UnderWay says that an experiment is running, or waits for its turn.
func UnderWay(experiment record.Experiment) bool {
	return experiment.State == record.Running || experiment.State == record.Queued
}

// Resumable says that an experiment stopped short and can carry on. One from a bundle cannot:
// its recipe must be shown before it is run.
func Resumable(experiment record.Experiment) bool {
	return experiment.Origin == nil && !UnderWay(experiment) && experiment.State != record.Finished
}

// ForeignError refuses to launch what was imported.
func ForeignError(experiment record.Experiment) error {
	return &fault.Input{
		Problem: "this experiment came from " + experiment.Origin.File + ", and its recipe launches programs",
		Fix:     "use Reproduce, which shows the commands first",
	}
}
