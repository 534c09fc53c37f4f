package lab

import (
	"math/bits"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/testkit/scripted"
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

func TestAStallIsFollowedByWakingThatLeavesTheTimedWorkAlone(t *testing.T) {
	t.Parallel()
	const depth = "[gates]\ncanary_repeats = 0\n[workload]\nlane = \"depth\"\ndepths = [0]\nnew_tokens = 64\nanswer_tokens = 8\n"
	for _, workload := range []string{depth, "[gates]\ncanary_repeats = 0\n[workload]\nsuite = \"brief\"\nmax_tokens = 8\n"} {
		send := func(compiling time.Duration) (timed []string, woken bool) {
			server := httptest.NewServer(scripted.New(scripted.Script{TTFT: 10 * time.Millisecond, Status: func(n int) int {
				time.Sleep(lo.Ternary(n == 1, compiling, 0))
				return 0
			}}))
			defer server.Close()
			l := newLab(t)
			for _, request := range lo.Must(l.store.Run(run(t, l, planOf(t, attached(server.URL), workload)).Runs[0].ID)).Requests {
				if request.Phase == record.Timed {
					timed = append(timed, request.PromptSHA256)
				}
				woken = woken || request.Prompt.ID == "rehearsal.wake" && len(timed) == 0
			}
			return timed, woken
		}
		usual, _ := send(0)
		if timed, woken := send(stall); !woken || len(timed) == 0 || !slices.Equal(timed, usual) {
			t.Errorf("woken: %t; %d timed prompts that differ from the usual %d, in\n%s", woken, len(timed), len(usual), workload)
		}
	}
}
