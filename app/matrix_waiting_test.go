package app

import (
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/backend/service"
	"assay/backend/store"
	"assay/internal/home"
	"assay/internal/testkit/staged"
)

// TestEveryReaderNamesThePlantedCause plants each cause in every later turn of one arm.
func TestEveryReaderNamesThePlantedCause(t *testing.T) {
	clock := &record.Break{Token: 14, In: record.InSystem, Before: "11:10", After: "11:11", Holdable: true}
	causes := map[record.Cause]struct {
		facts     record.TurnFacts
		says, fix string
	}{
		record.ByClient:   {record.TurnFacts{Edited: true, Break: clock}, "The system prompt changes at token 14", "text held still"},
		record.ByTemplate: {record.TurnFacts{Break: &record.Break{In: record.InTemplate}}, "template rewrites", "--cache-reuse 32"},
		record.Evicted:    {record.TurnFacts{Between: 1}, "Other work had taken the cache", "--cache-ram 8192"},
		record.NoRewind:   {record.TurnFacts{Cache: record.Cache{Forgets: record.SlidingWindow}}, "cannot go back", "--swa-full"},
		record.ByEngine:   {record.TurnFacts{Cache: record.Cache{Off: true}}, "prompt cache is off", "--cache-prompt"},
	}
	plan := matrixPlan(t, analysis.LaneOf(record.Conversation))
	plan.Arms, plan.Waves = plan.Arms[:1], 2
	for cause, planted := range causes {
		t.Run(string(cause), func(t *testing.T) {
			played := staged.Play(pairID, plan, time.Now(), func(staged.Launch, record.Level, record.Prompt) staged.Service {
				return staged.Service{Speed: 1}
			})
			for _, run := range played.Runs {
				for _, request := range run.Requests {
					if turn := request.Turn; turn != nil && turn.Number > 1 {
						facts := planted.facts
						facts.Conversation, facts.Number, facts.Of = turn.Conversation, turn.Number, turn.Of
						facts.OldTokens, facts.SharedTokens = new(200), new(lo.Ternary(facts.Break == nil, 200, 0))
						*turn = facts
					}
				}
			}
			c, set := cell{T: t, home: t.TempDir(), want: played.Results().Experiments[0]}, staged.Set(played)
			history := lo.Must(store.Open(home.Dir(c.home)))
			lo.Must(history.Merge(set.Experiments, set.Runs))
			lo.Must0(history.Close())

			if turn := c.results("show", pairID).Runs[0].Requests[1]; lo.FromPtr(turn.Cause) != cause || *turn.LostTokens != 200 {
				t.Errorf("the JSON has %+v", turn.TurnResult)
			}
			path := filepath.Join(t.TempDir(), "wait.zip")
			c.run(0, "export", pairID, "-o", path)
			c.run(0, "verify", path)
			terminal := c.run(0, "show", pairID)
			for _, text := range []string{terminal, c.run(0, "report", pairID), c.run(0, "report", "--short", pairID), unzipped(path)} {
				c.says(text, "of waiting were avoidable", planted.says)
			}
			c.says(terminal, "assay prove "+pairID)

			served := lo.Must(service.Open(home.Dir(c.home)))
			defer served.Close()
			fixed := lo.Must(served.ProofPlan(pairID)).Arms[1]
			if fixed.Name != planted.fix || fixed.HoldStill == !slices.Equal(fixed.Engine.Args, plan.Arms[0].Engine.Args) {
				t.Errorf("the fix is %+v", fixed)
			}
		})
	}
}
