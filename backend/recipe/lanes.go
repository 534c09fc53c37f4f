package recipe

import (
	"github.com/samber/lo"

	"assay/backend/record"
)

// laneRules is what a lane adds to the reading of a recipe. A lane that sends a suite's prompts as they are needs none.
type laneRules struct {
	lane record.Lane
	// leastDepth is the smallest depth that it can measure.
	leastDepth int
	// everyTurn says that it sends whole conversations, not only their first turns.
	everyTurn bool
	// settle fills in the lane's defaults, and refuses what it cannot measure.
	settle func(table, *record.Workload, record.Suite)
	// context is the least that an engine must hold for the longest request; 0 where only the prompts could tell.
	context func(record.Workload) int
	// batches is the timed work of one launch. count says how many requests that is, without writing them.
	batches func(record.Plan) []Batch
	count   func(record.Plan) int
}

// ownRules lists the lanes that have rules of their own.
func ownRules() []laneRules { return []laneRules{conversationRules(), depthRules()} }

// suiteRules are the rules of every other lane.
func suiteRules(lane record.Lane) laneRules {
	return laneRules{
		lane:       lane,
		leastDepth: minDepth,
		settle:     func(table, *record.Workload, record.Suite) {},
		context:    ladderContext,
		batches:    suiteBatches,
		count:      countSuiteRequests,
	}
}

func rulesOf(lane record.Lane) laneRules {
	return lo.FindOrElse(ownRules(), suiteRules(lane), func(rules laneRules) bool { return rules.lane == lane })
}

// Batches returns the timed work of one launch, in order.
func Batches(plan record.Plan) []Batch { return rulesOf(plan.Workload.Lane).batches(plan) }

// Requests counts the timed requests of one pass through a plan's batches.
func Requests(plan record.Plan) int { return rulesOf(plan.Workload.Lane).count(plan) }

// ContextNeeded is the tokens that a workload's depths need of an engine; 0 if it has none.
func ContextNeeded(w record.Workload) int { return rulesOf(w.Lane).context(w) }

// SendsEveryTurn says whether a workload sends its prompts as conversations, turn by turn.
func SendsEveryTurn(w record.Workload) bool { return rulesOf(w.Lane).everyTurn }

// AsSent returns a suite's prompt without the turns that the workload leaves out.
func AsSent(w record.Workload, prompt record.Prompt) record.Prompt {
	if !SendsEveryTurn(w) {
		prompt.Turns = nil
	}
	return prompt
}

// ConsultedKey is how history counts the uses of a held-out prompt in a plan.
func ConsultedKey(plan record.Plan, prompt record.Prompt) string {
	if SendsEveryTurn(plan.Workload) {
		return record.ConversationKey(plan.Suite.SuiteID, prompt.ID)
	}
	return HashPrompt(AsSent(plan.Workload, prompt))
}

// PlannedRequests is Requests, or 0 where a duration ends the run.
func PlannedRequests(plan record.Plan) int {
	if plan.Workload.DurationS > 0 {
		return 0
	}
	return Requests(plan)
}
