package history

import (
	"slices"

	"github.com/samber/lo"

	"assay/backend/present"
	"assay/backend/record"
)

// Texts lists the distinct answers of some runs, arm by arm, with the control's first.
func (r *Reader) Texts(runIDs []string) ([]present.Text, error) {
	type key struct{ request, arm, hash string }
	places := map[key]int{}
	var texts []present.Text
	controls := map[string]bool{}
	for _, id := range runIDs {
		run, events, _, err := r.ws.Store.Stream(id)
		if err != nil {
			return nil, err
		}
		controls[run.Arm] = run.Control
		for request := range events.Requests {
			name, probe := request.Prompt.ID, request.Prompt.Workload == record.GreedyProbe
			if request.Phase != record.Timed && !probe {
				continue
			}
			k := key{lo.Ternary(probe, name+", greedily", name), run.Arm, request.OutputSHA256}
			if !lo.HasKey(places, k) {
				places[k] = len(texts)
				texts = append(texts, present.Text{
					Request: k.request, Arm: run.Arm, Reasoning: request.Reasoning, Output: request.Output,
				})
			}
			text := &texts[places[k]]
			if slices.Contains(text.Runs, id) {
				continue
			}
			text.Runs = append(text.Runs, id)
			if probe || run.Workload.Sampling.Temperature == 0 {
				worst := lo.FromPtr(run.TextCheck).Places
				text.Partings = append(text.Partings, lo.Filter(worst, func(p record.Parting, _ int) bool {
					return p.Run == id && p.Request == name && p.Token+p.Expected != ""
				})...)
			}
		}
		if err := events.Err(); err != nil {
			return nil, err
		}
	}
	ours, others := lo.FilterReject(texts, func(t present.Text, _ int) bool { return controls[t.Arm] })
	return append(ours, others...), nil
}
