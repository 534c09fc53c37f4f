package suite

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"slices"

	"assay/backend/record"
)

// Unsorted says whether no prompt of a suite has a workload, or is held out.
func Unsorted(s record.Suite) bool {
	return !slices.ContainsFunc(s.Prompts, func(p record.Prompt) bool { return p.HeldOut || p.Workload != unnamedWorkload })
}

// HoldOut holds out a share of a suite that has no workloads: at least one prompt, and never all.
// Which ones follows from the seed and their texts, not from their order.
func HoldOut(s record.Suite, percent float64, seed int) (record.Suite, error) {
	switch {
	case len(s.Prompts) < 2:
		return s, errors.New("a suite of one prompt cannot be split")
	case !(percent > 0 && percent < 100):
		return s, errors.New("the share to hold out must be above 0% and below 100%")
	}
	order, lots := make([]int, len(s.Prompts)), make([]string, len(s.Prompts))
	for i, prompt := range s.Prompts {
		lot := sha256.Sum256(fmt.Appendf(nil, "%d %s", seed, HashPrompt(prompt)))
		order[i], lots[i] = i, string(lot[:])
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(lots[a], lots[b]) })
	count := min(max(int(math.Round(percent/100*float64(len(order)))), 1), len(order)-1)

	split := s
	split.Prompts, split.Split = slices.Clone(s.Prompts), record.Split{Percent: percent, Seed: seed}
	for rank, i := range order {
		split.Prompts[i].Workload, split.Prompts[i].HeldOut = unnamedWorkload, rank < count
		if rank < count {
			split.Prompts[i].Workload = unnamedHeldOut
		}
	}
	// A suite that was saved after this same split, as in a bundle, passes as it is.
	if split.SHA256 = hashPrompts(split.Prompts); !Unsorted(s) && split.SHA256 != s.SHA256 {
		return s, errors.New("the suite already has workloads, and a workload is held out whole or not at all")
	}
	return split, nil
}
