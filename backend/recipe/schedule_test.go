package recipe

import (
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/record"
)

func planOf(arms, waves, slots int) record.Plan {
	plan := record.Plan{Waves: waves}
	for i := range arms {
		plan.Arms = append(plan.Arms, record.Arm{Name: string(rune('A' + i))})
	}
	for i := range slots {
		plan.Slots = append(plan.Slots, []string{fmt.Sprint("gpu", i)})
	}
	return plan
}

func TestScheduleOrder(t *testing.T) {
	for want, plan := range map[string]record.Plan{
		"A B B A B A A B":         planOf(2, 4, 0),
		"A B B A A B B A A B B A": planOf(2, 6, 0),
		"A B C B C A C A B":       planOf(3, 3, 0),
		"ABAB BABA BABA ABAB":     planOf(2, 2, 4),
	} {
		steps := lo.Map(Schedule(plan), func(step Step, _ int) string {
			return strings.Join(lo.Map(step.Launches, func(l Launch, _ int) string { return l.Arm }), "")
		})
		equal(t, want, strings.Join(steps, " "))
	}
}

func TestScheduleCancelsSteadyDriftAndVisitsEverySlot(t *testing.T) {
	for arms := 1; arms <= 7; arms++ {
		for waves := 2; waves <= 12; waves += 2 {
			for slots := range 5 {
				visits, times := map[string]int{}, map[string]int{}
				for time, step := range Schedule(planOf(arms, waves, slots)) {
					for _, launch := range step.Launches {
						visits[fmt.Sprint(step.Wave, launch)]++
						times[launch.Arm] += time
					}
				}
				if len(visits) != arms*waves*max(1, slots) || lo.Max(lo.Values(visits)) != 1 {
					t.Errorf("%d arms, %d waves, %d slots: visits %v", arms, waves, slots, visits)
				}
				if len(lo.Uniq(lo.Values(times))) != 1 {
					t.Errorf("%d arms, %d waves, %d slots: unequal mean times %v", arms, waves, slots, times)
				}
			}
		}
	}
}

func TestBatches(t *testing.T) {
	for workload, want := range map[string]string{
		"":                               "{0 1 0}:18",
		"concurrency = [1, 8, 128, 256]": "{0 1 0}:18 {0 8 0}:16 {0 8 0}:8 {0 128 0}:128 {0 128 0}:128 {0 256 0}:256 {0 256 0}:256",
		"arrival_rates = 2":              "{0 0 2}:60 {0 0 2}:30",
		"arrival_rates = 200\nrequests_per_level = 20": "{0 0 200}:20 {0 0 200}:10",
		"lane = 'soak'\nconcurrency = 4":               "{0 4 0}:20",
		"depths = [512, 1024]":                         "{512 1 0}:3 {1024 1 0}:3",
		"depths = 512\nrequests_per_level = 50":        "{512 1 0}:50",
	} {
		var shape []string
		openings, ids := map[string]bool{}, map[string]bool{}
		for _, batch := range Batches(mustParse(t, minimal+"[workload]\n"+workload)) {
			level := batch.Level
			shape = append(shape, fmt.Sprintf("{%d %d %g}:%d", level.Depth, level.Concurrency, level.ArrivalRate, len(batch.Prompts)))
			for _, prompt := range batch.Prompts {
				prompt, err := Ladder(prompt, batch.Level.Depth, nil)
				opening := prompt.Messages[0].Content[:20]
				if err != nil || openings[opening] || ids[prompt.ID] {
					t.Errorf("%s: %s repeats an ID or the opening %q (%v)", workload, prompt.ID, opening, err)
				}
				openings[opening], ids[prompt.ID] = true, true
			}
		}
		equal(t, want, strings.Join(shape, " "))
	}
}
