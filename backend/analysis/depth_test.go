package analysis

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"assay/backend/record"
)

// atDepth is a request that reads for a second, then writes a token every 10 ms.
func atDepth(level record.Level, test string, cached *int, prompt, output int) record.Request {
	request := record.Request{
		Phase: record.Timed, Level: level, Prompt: record.Prompt{ID: level.TestName(test), Workload: test},
		PromptTokens: &prompt, CachedTokens: cached, OutputTokens: &output, Counting: record.CountedPerChunk,
	}
	for i := range output {
		request.Ended = time.Second + time.Duration(i)*10*time.Millisecond
		request.Chunks = append(request.Chunks, record.Chunk{At: request.Ended, Tokens: 1})
	}
	if output > 1 {
		request.Output = "Volcanoes form where plates meet."
	}
	return request
}

func TestEachTestOfADepthGivesOnlyItsOwnRate(t *testing.T) {
	shallow := record.Level{NewTokens: 512, AnswerTokens: 128}
	deep := record.Level{Depth: 4096, NewTokens: 512, AnswerTokens: 128}
	both := record.Level{Depth: 4096, NewTokens: 499, AnswerTokens: 101, Together: true}
	summary := Summarize(record.Run{
		State: record.Finished, Planned: 5, Workload: record.Workload{Lane: record.Depth, RequestsPerLevel: 1},
		Requests: []record.Request{
			atDepth(shallow, record.PrefillTest, new(0), 512, 1),
			atDepth(shallow, record.DecodeTest, new(20), 40, 128),
			atDepth(deep, record.PrefillTest, new(4096), 4608, 1),
			atDepth(deep, record.DecodeTest, new(4096), 4116, 128),
			atDepth(both, record.BothTest, new(4096), 4595, 101),
		},
	})
	want := map[string]float64{"pp512": 512, "tg128": 100, "pp512 @ d4096": 512, "tg128 @ d4096": 100, "pp499+tg101 @ d4096": 300}
	trials := Trials(summary)
	for _, trial := range trials {
		if miss := *trial.Value - want[trial.Name()]; max(miss, -miss) > 1e-6 {
			t.Errorf("%s: %g tok/s", trial.Name(), *trial.Value)
		}
	}
	if len(trials) != len(want) || summary.Status != Valid || summary.Levels[0].Metrics[Prefill].N != 1 {
		t.Errorf("%d trials, status %s, gates %+v", len(trials), summary.Status, summary.Gates)
	}
	if written, _ := json.Marshal(summary.Levels[0]); !strings.HasPrefix(string(written), `{"depth":0,"new_tokens":512`) {
		t.Errorf("a level is written as %.60s", written)
	}
}

func TestAHiddenCacheNeverCountsTheDepthAsRead(t *testing.T) {
	level := record.Level{Depth: 4096, NewTokens: 512}
	if rate := Measure(atDepth(level, record.PrefillTest, nil, 4608, 1)).PrefillTokS; *rate != 512 {
		t.Errorf("%g tok/s", *rate)
	}
}
