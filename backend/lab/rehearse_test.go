package lab

import (
	"math/bits"
	"testing"

	"github.com/samber/lo"

	"assay/backend/record"
)

// A size class is a power of two, as a GPU's kernels roughly have them.
func TestNoTimedRequestIsTheFirstOfItsSize(t *testing.T) {
	t.Parallel()
	for _, workload := range []string{
		"", "lane = 'long-context'\ndepths = [512, 3000]", "suite = 'agent'", "lane = 'depth'\nanswer_tokens = 0",
	} {
		l := newLab(t)
		tables := "[gates]\ncanary_repeats = 0\n[workload]\nmax_tokens = 2\n" + workload
		summary := run(t, l, planOf(t, attached(holding(t, 0)), tables)).Runs[0]
		used, large := map[int]bool{}, 0
		for _, request := range lo.Must(l.store.Run(summary.ID)).Requests {
			tokens := *request.PromptTokens
			class := bits.Len(uint(tokens))
			if request.Phase == record.Timed && tokens >= 128 {
				large++
				if !used[class] {
					t.Errorf("%q: %s is the first prompt of about %d tokens", workload, request.Prompt.ID, tokens)
				}
			}
			used[class] = true
		}
		if large == 0 || summary.Error != nil {
			t.Errorf("%q: %d large prompts; error %v", workload, large, lo.FromPtr(summary.Error))
		}
	}
}
