package recipe

import (
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/recipe/suite"
)

func TestEveryLaneCountsItsRequestsAndKeepsToTheLimit(t *testing.T) {
	const engine = "name = 'n'\n[engine]\nkind = 'llama.cpp'\nmodel = 'm.gguf'\n"
	for _, lane := range Lanes() {
		workload := fmt.Sprintf("lane = %q\n", lane)
		plan := lo.Must(Parse(engine+"[workload]\n"+workload, ""))
		sent := 0
		for _, batch := range Batches(plan) {
			sent += lo.Ternary(SendsEveryTurn(plan.Workload), lo.SumBy(batch.Prompts, suite.TurnCount), len(batch.Prompts))
		}
		if counted := Requests(plan); counted != sent {
			t.Errorf("%s: %d requests are counted, and %d sent", lane, counted, sent)
		}
		if analysis.LaneOf(plan.Workload.Lane).Axis == analysis.ByTime {
			continue // its one batch cannot pass the limit
		}
		for _, heading := range []string{"[workload]\n", "[[guards]]\n"} {
			_, err := Parse(engine+heading+workload+"requests_per_level = 200000", "")
			if err == nil || !strings.Contains(err.Error(), "over the limit") {
				t.Errorf("%s under %s: %v", lane, heading, err)
			}
		}
	}
}
