package recipe

import (
	"slices"

	"github.com/samber/lo"

	"assay/backend/record"
)

// Step is the launches that run at once, one in each slot.
type Step struct {
	Wave     int // from 1
	Launches []Launch
}

// Launch is one arm on one set of devices.
type Launch struct {
	Arm     string
	Slot    int
	Devices []string
}

// Schedule orders a plan's launches. In each wave every arm runs once in every
// slot, and neighbouring slots run different arms.
func Schedule(plan record.Plan) []Step {
	var steps []Step
	for wave := range plan.Waves {
		for _, first := range armOrder(plan, wave) {
			step := Step{Wave: wave + 1}
			for slot := range max(1, len(plan.Slots)) {
				arm := plan.Arms[(first+slot)%len(plan.Arms)]
				launch := Launch{Arm: arm.Name, Slot: slot, Devices: arm.Engine.Devices}
				if len(plan.Slots) > 0 {
					launch.Devices = plan.Slots[slot]
				}
				step.Launches = append(step.Launches, launch)
			}
			steps = append(steps, step)
		}
	}
	return steps
}

// armOrder gives every arm the same mean position, so that steady drift cancels.
// Each second wave mirrors the one before (ABBA), and each pair starts one arm
// later. Where mirrored pairs would leave the rotation unfinished and single
// waves finish it, the waves rotate singly, as in a Latin square.
// That needs every wave, so a plan that may stop early always mirrors.
func armOrder(plan record.Plan, wave int) []int {
	arms, waves := len(plan.Arms), plan.Waves
	shift, mirrored := wave/2, wave%2 == 1
	if !plan.AutoWaves && arms > 0 && waves%arms == 0 && waves%(2*arms) != 0 {
		shift, mirrored = wave, false
	}
	order := make([]int, arms)
	for i := range order {
		order[i] = (i + shift) % arms
	}
	if mirrored {
		slices.Reverse(order)
	}
	return order
}

// TurnOrder is the order in which a wave's steps work in one round of turns by
// prompt. Each round mirrors the one before, and the steps themselves change
// places from wave to wave, so no arm always meets a prompt first.
func TurnOrder(steps, round int) []int {
	order := make([]int, steps)
	for i := range order {
		order[i] = i
	}
	if round%2 == 1 {
		slices.Reverse(order)
	}
	return order
}

// CountLaunches counts the launches of some steps.
func CountLaunches(steps []Step) int {
	return lo.SumBy(steps, func(step Step) int { return len(step.Launches) })
}
