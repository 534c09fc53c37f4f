package preview

import (
	"testing"

	"github.com/samber/lo"

	"assay/backend/recipe"
	"assay/backend/record"
)

func TestTheShallowRungsOfALadderAreLittleOfItsTime(t *testing.T) {
	workload := record.Workload{MaxTokens: 128, Depths: []int{1024, 4096, 65536}}
	var batches []recipe.Batch
	for _, depth := range workload.Depths {
		batches = append(batches, recipe.Batch{Level: record.Level{Depth: depth}, Prompts: make([]record.Prompt, 2)})
	}
	efforts := Efforts(workload, batches)
	if share := lo.Sum(efforts[:4]) / lo.Sum(efforts); share <= 0 || share > 0.1 {
		t.Errorf("with the deepest rung to come, %.2f of the launch is done", share)
	}
	if times := longerBy(workload, record.Workload{Depths: []int{1024}}); times < 10 {
		t.Errorf("the ladder is expected to take %.1f times as long as its first rung", times)
	}
}
