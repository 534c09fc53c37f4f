package bundle

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"assay/backend/record"
)

// These bounds lie far beyond any measurement. They keep a few bytes of a
// hostile record from sizing a loop or an allocation.
const (
	maxWaves  = 50_000 // an imported file has a wave for each repeat of a test
	maxSlots  = 256
	maxArms   = 100_000    // and an arm for each test
	maxTokens = 10_000_000 // of one request
	maxTime   = 400 * 24 * time.Hour
)

var states = []record.State{record.Queued, record.Running, record.Finished, record.Failed, record.Cancelled, record.Interrupted}

func within[N int | time.Duration](value, most N) bool { return value >= 0 && value <= most }

func experimentProblem(e record.Experiment, id string) string {
	switch {
	case e.ID != id:
		return "its id is not its folder's"
	case !slices.Contains(states, e.State):
		return fmt.Sprintf("there is no state %.40q", e.State)
	case !within(e.Plan.Waves, maxWaves) || len(e.Plan.Slots) > maxSlots || len(e.Plan.Arms) > maxArms:
		return "its number of waves, slots or arms is out of range"
	}
	problem := workloadProblem(e.Plan.Workload)
	for _, guard := range e.Plan.Guards {
		problem = cmp.Or(problem, workloadProblem(guard.Workload))
	}
	return problem
}

// workloadProblem finds a list that is there, yet has no level in it. Assay leaves such a list out.
func workloadProblem(w record.Workload) string {
	return cmp.Or(
		levelsProblem("depths", w.Depths), levelsProblem("arrival_rates", w.ArrivalRates),
		levelsProblem("new_tokens", w.NewTokens), levelsProblem("answer_tokens", w.AnswerTokens))
}

func levelsProblem[N int | float64](name string, levels []N) string {
	if levels != nil && (len(levels) == 0 || slices.Min(levels) < 0) {
		return "its workload's " + name + " is empty, or has a negative number"
	}
	return ""
}

func runProblem(run record.Run, id string) string {
	switch {
	case run.ID != id:
		return "its id is not its folder's"
	case !slices.Contains(states[2:], run.State):
		return fmt.Sprintf("%.40q is not the state of a run that has ended", run.State)
	case !within(run.Wave, maxWaves) || !within(run.Slot, maxSlots) || !within(run.Elapsed, maxTime):
		return "its wave, slot or duration is out of range"
	}
	return workloadProblem(run.Workload)
}

// requestProblem takes the number of the request before, or -1.
func requestProblem(request record.Request, before int) string {
	switch {
	case before >= 0 && request.Seq <= before:
		return fmt.Sprintf("request %d is out of order, or there twice", request.Seq)
	case !inRange(request):
		return fmt.Sprintf("request %d has a time or a count that is out of range", request.Seq)
	}
	return ""
}

func inRange(request record.Request) bool {
	tokens := 0
	for _, chunk := range request.Chunks {
		if tokens += chunk.Tokens; !within(chunk.Tokens, maxTokens) || tokens > maxTokens || !within(chunk.At, maxTime) {
			return false
		}
	}
	for _, count := range []*int{request.PromptTokens, request.OutputTokens, request.CachedTokens} {
		if count != nil && !within(*count, maxTokens) {
			return false
		}
	}
	return request.Seq >= 0 && within(request.Sent, maxTime) && within(request.Ended, maxTime)
}
