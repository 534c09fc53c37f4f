package analysis

import (
	"slices"
	"testing"
	"time"

	"assay/backend/record"
	"assay/internal/testkit/made"
)

func TestTheHeadlineCounts99IntervalsNot100(t *testing.T) {
	// The first row of a B70 lab's record, which it had published as 127.0007.
	const t1, t100 = 0.279444672, 1.066842169
	request := made.Answer(made.Seconds(t1), made.Seconds((t100-t1)/99), made.Repeat(1, 100)...)
	request.Chunks = append(request.Chunks, record.Chunk{At: 3 * time.Second, Tokens: 1})
	request.OutputTokens, request.Ended = new(101), 4*time.Second
	request.CachedTokens, request.Engine.DecodeMs = new(10), new(2000.0)

	got := Measure(request)
	made.Near(t, "decode", got.DecodeTokS, 125.7307)
	made.Near(t, "full decode", got.DecodeFullTokS, 100/(3-t1))
	made.Near(t, "ttft", got.TTFTMs, 1000*t1)
	made.Near(t, "wall", got.WallTokS, 101.0/4)
	made.Near(t, "prefill", got.PrefillTokS, 40/t1)
	made.Near(t, "the engine's rate", got.EngineDecodeTokS, 50)
}

func TestEveryKindOfStreamGivesItsTrueRate(t *testing.T) {
	counted := func(counting record.Counting, total *int, finish string) record.Request {
		request := made.Answer(100*made.Millisecond, 10*made.Millisecond, made.Repeat(1, 120)...)
		request.Counting, request.OutputTokens, request.Finish = counting, total, finish
		return request
	}
	retimed := func(chunks int, at func(i int) time.Duration) record.Request {
		request := made.Answer(0, 0, made.Repeat(1, chunks)...)
		for i := range request.Chunks {
			request.Chunks[i].At = at(i)
		}
		return request
	}
	fast := made.Answer(2*time.Second, 200*time.Microsecond, made.Repeat(1, 120)...)
	fast.Engine.DecodeMs = new(23.8)

	for _, c := range []struct {
		name    string
		request record.Request
		decode  float64
		limit   string
	}{
		{"the chunk with token 100 counts whole", made.Answer(100*made.Millisecond, 10*made.Millisecond, 1, 98, 7, 500), 105 / 0.02, ""},
		{"the first chunk's tokens do not count", made.Answer(100*made.Millisecond, 40*made.Millisecond, made.Repeat(4, 50)...), 100, ""},
		{"the first chunk holds token 100", made.Answer(100*made.Millisecond, time.Second, 120, 10, 30), 20, ""},
		{"bursts of events in one read", retimed(200, func(i int) time.Duration { return time.Duration(1+i/5) * 50 * made.Millisecond }), 100, ""},
		{"a proxy with a large buffer", retimed(300, func(i int) time.Duration {
			return time.Duration(1+i/150)*1500*made.Millisecond + time.Duration(i%150)
		}), 100, ""},
		{"counted in total, one a chunk", counted(record.CountedInTotal, new(120), "length"), 100, ""},
		{"counted in total, with the silent last token", counted(record.CountedInTotal, new(121), "stop"), 100, ""},
		{"counted in total, three a chunk", counted(record.CountedInTotal, new(360), "length"), 300, LimitEstimated},
		{"never counted", counted(record.NotCounted, nil, "stop"), 100, LimitEstimated},
		{"short", made.Answer(100*made.Millisecond, 10*made.Millisecond, made.Repeat(1, 20)...), 100, limitShortOutput},
		{"one token", made.Answer(100*made.Millisecond, 0, 1), made.Unknown, limitShortOutput},
		{"no token", made.Answer(0, 0), made.Unknown, limitShortOutput},
		{"one chunk", made.Answer(2*time.Second, 0, 200), made.Unknown, limitBuffered},
		{"one read", made.Answer(2*time.Second, 0, made.Repeat(1, 200)...), made.Unknown, limitBuffered},
		{"many reads at once", made.Answer(2*time.Second, 40*time.Microsecond, made.Repeat(1, 200)...), made.Unknown, limitBuffered},
		{"a fast engine that vouches for its rate", fast, 5000, ""},
		{"a short answer after a long prefill", made.Answer(5*time.Minute, 5*made.Millisecond, made.Repeat(1, 10)...), 200, limitShortOutput},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := Summarize(made.ValidRun(c.request))
			made.Near(t, "decode", s.Metrics[Decode].Median, c.decode)
			for _, code := range []string{LimitEstimated, limitShortOutput, limitBuffered} {
				if text := limitText(s.Limits, code); (text != "") != (code == c.limit) {
					t.Errorf("limit %s = %q, want only %q", code, text, c.limit)
				}
			}
		})
	}
}

func TestAChunksTokensShareItsInterval(t *testing.T) {
	if got, want := InterTokenMs(made.Answer(100*made.Millisecond, 12*made.Millisecond, 2, 1, 3)), []float64{12, 4, 4, 4}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := len(InterTokenMs(made.Answer(100*made.Millisecond, time.Second, 1, 1<<30, 1<<30))); got != maxGaps {
		t.Errorf("an absurd count gave %d gaps", got)
	}
}
