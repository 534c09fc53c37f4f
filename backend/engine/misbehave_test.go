package engine

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"assay/backend/analysis"
	"assay/backend/record"
)

const tokenCap = 512

var vocabulary = strings.Fields("river stone light paper window garden engine market winter signal the of and a to in")

// talker scripts a server that generates 100 tokens a second, on a clock of its own.
type talker struct {
	random *rand.Rand
	pieces []piece
	now    time.Duration
	// model is the name in its chunks. With running set, each has the count so far.
	model   string
	running bool
	counted int
}

func newTalker(seed uint64) *talker {
	return &talker{random: rand.New(rand.NewPCG(seed, 0)), now: 40 * ms, model: "scripted"}
}

func (k *talker) send(field, text string) {
	event := withField(delta(`"`+field+`":"`+text+`"`), `"model":"`+k.model+`"`)
	if k.running {
		event = withField(event, usage(k.counted))
	}
	k.pieces = append(k.pieces, piece{k.now, event})
}

// say generates so many tokens, and sends them in chunks of a size.
func (k *talker) say(field string, tokens, size int, counted bool) *talker {
	for ; tokens > 0; tokens -= size {
		var text string
		for range min(size, tokens) {
			text, k.now = text+" "+vocabulary[k.random.IntN(len(vocabulary))], k.now+10*ms
			if counted {
				k.counted++
			}
		}
		k.send(field, text)
	}
	return k
}

func (k *talker) answer(tokens int) *talker { return k.say("content", tokens, 1, true) }

func (k *talker) think(tokens int) *talker {
	k.now, k.counted = k.now+time.Duration(tokens)*10*ms, k.counted+tokens
	return k
}

func (k *talker) notes(count int, gap, pause time.Duration) *talker {
	for range count {
		k.now += gap
		k.send("reasoning_content", ".")
	}
	k.now += pause
	return k
}

func (k *talker) end(promptTokens, reasoning int) []piece {
	return append(k.pieces, piece{k.now, data(`{"choices":[{"delta":{},"finish_reason":"length"}]}`) + data(fmt.Sprintf(
		`{"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":%d,"completion_tokens_details":{"reasoning_tokens":%d}}}`,
		promptTokens, k.counted, reasoning)) + doneEvent})
}

// judge sends a prompt to a server that plays body, and summarizes a run of that one request.
func judge(t *testing.T, prompt string, maxTokens int, body []piece) analysis.Summary {
	call := question(prompt)
	call.MaxTokens = maxTokens
	request := sendCall(t, Launch{Spec: record.EngineSpec{Model: "scripted"}}, &replay{pieces: chunked(body, true)}, call)
	request.Phase = record.Timed
	return analysis.Summarize(record.Run{
		State: record.Finished, Planned: 1, Requests: []record.Request{request},
		Workload: record.Workload{Lane: record.ShortDecode, MaxTokens: maxTokens},
	})
}

func TestNoMisbehavingServerGetsAFalseNumber(t *testing.T) {
	const valid, diagnostic = analysis.Valid, analysis.Diagnostic
	named := func(model string) []piece {
		k := newTalker(1)
		k.model = model
		return k.answer(tokenCap).end(9, 0)
	}
	garbled, symbols := newTalker(1).answer(24), []rune("ĠÐ¶ѭ҂ॐ฿ᚠ⌘▒◊ﬄ@#%")
	for ; garbled.counted < tokenCap; garbled.counted++ {
		garbled.now += 10 * ms
		garbled.random.Shuffle(len(symbols), func(i, j int) { symbols[i], symbols[j] = symbols[j], symbols[i] })
		garbled.send("content", string(symbols[:3]))
	}
	countsEach := newTalker(1)
	countsEach.running = true
	long := strings.Repeat("the river ", 1000)

	for _, c := range []struct {
		name, prompt string
		body         []piece
		status       analysis.Status
		ttftMs       float64
		limit, text  string
	}{
		{"plain", long, newTalker(1).answer(tokenCap).end(2008, 0), valid, 50, "", ""},
		{"hidden reasoning", "", newTalker(1).think(300).answer(212).end(9, 300), valid, 3050, "hidden-tokens", "TTFT holds"},
		{"uncounted reasoning", "", newTalker(1).say("reasoning_content", 256, 1, false).answer(256).end(9, 0), valid, 50,
			"token-count-estimated", "at least one"},
		{"a fat first chunk", "", newTalker(1).say("content", 40, 40, true).answer(472).end(9, 0), diagnostic, 440,
			"token-count-estimated", "by their length"},
		{"another model", "", named("pocket-0.5b-instruct"), diagnostic, 50, "gate-failed", "asks for scripted, but pocket-0.5b-instruct answered"},
		{"its file's name", "", named("/models/Scripted-Q4_K_M.gguf"), valid, 50, "", ""},
		{"one short", "", newTalker(1).answer(tokenCap-1).end(9, 0), valid, 50, "", ""},
		{"far short", "", newTalker(1).answer(300).end(9, 0), diagnostic, 50, "truncated", ""},
		{"endless", "", newTalker(1).answer(5000).pieces, diagnostic, 50, "cap-ignored", "hung up"},
		{"a cut prompt", long, newTalker(1).answer(tokenCap).end(256, 0), diagnostic, 50, "truncated", ""},
		{"garbled", "", garbled.end(9, 0), diagnostic, 50, "gate-failed", "turned to noise"},
		{"loading notes", "", newTalker(1).notes(51, 20*ms, 500*ms).answer(tokenCap).end(9, 0), diagnostic, 1570, "proxy-notes", ""},
		{"many notes before counted chunks", "", countsEach.notes(600, 200*ms, 0).answer(tokenCap).end(9, 0), diagnostic, 120050, "proxy-notes", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			run := judge(t, c.prompt, tokenCap, c.body)
			wantNear(t, "decode_tok_s", run.Value(), 100)
			wantNear(t, "ttft_ms", run.Requests[0].TTFTMs, c.ttftMs)
			found := slices.ContainsFunc(run.Limits, func(l analysis.Limit) bool { return l.Code == c.limit && strings.Contains(l.Text, c.text) })
			if run.Status != c.status || c.limit != "" && !found {
				t.Errorf("%s with %v; want %s with %s", run.Status, run.Limits, c.status, c.limit)
			}
			if took := float64(tokenCap) / *run.Requests[0].WallTokS; c.name == "endless" && took > 6 {
				t.Errorf("it went on for about %.1f s", took)
			}
		})
	}
}

func TestARateIsTrueOrItsRunIsNotValid(t *testing.T) {
	const streams = 300
	valid := 0
	for seed := range uint64(streams) {
		k := newTalker(seed)
		random := k.random
		often := func() bool { return random.IntN(4) == 0 }
		size := func() int { return []int{1, 1, 1, 2, 4, 9}[random.IntN(6)] }
		k.running, k.now = random.IntN(2) == 0, time.Duration(20+random.IntN(2000))*ms
		reasoning := 0
		switch random.IntN(8) {
		case 0:
			k.notes(5+random.IntN(200), time.Duration(1+random.IntN(40))*ms, time.Duration(random.IntN(500))*ms)
		case 1:
			k.think(1 + random.IntN(300))
			reasoning = k.counted * random.IntN(2) // it may not own up
		case 2, 3:
			k.say("reasoning_content", 10+random.IntN(200), size(), often())
		}
		if often() {
			fat := 2 + random.IntN(60)
			k.say("content", fat, fat, true)
		}
		for even, until := size(), k.counted+200; k.counted < until; {
			k.say("content", 10+random.IntN(100), even, true)
			if often() {
				even = size()
			}
		}
		switch {
		case often() && !k.running:
			k.counted = []int{0, k.counted - 1, k.counted / 2, k.counted * 2}[random.IntN(4)]
		case often(): // a proxy holds the first chunks back
			held := k.pieces[:1+random.IntN(min(40, 1+len(k.pieces)/4))]
			for i := range held {
				held[i].at = held[len(held)-1].at - time.Duration(len(held)-1-i)*5*time.Microsecond
			}
		}
		for i := range k.pieces {
			k.pieces[i].at += time.Duration(i) * time.Duration(random.IntN(100))
		}
		k.now += ms
		run := judge(t, "", 1000, rewritten(k.end(9, reasoning), "length", "stop"))
		if run.Status != analysis.Valid || run.Value() == nil {
			continue
		}
		if valid++; math.Abs(*run.Value()-100) > 2 {
			t.Errorf("seed %d: a valid run has %.1f tok/s", seed, *run.Value())
		}
	}
	if valid < streams/3 {
		t.Errorf("only %d of %d runs were valid: doubting all is no answer", valid, streams)
	}
}

func TestNamesOfOneModel(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"llama3.1:8b", "Meta-Llama-3.1-8B-Instruct-Q4_K_M.gguf"}:   true,
		{"unsloth/Qwen3-8B-GGUF:Q4_K_M", "/m/Qwen3-8B-Q4_K_M.gguf"}: true,
		{"qwen3:latest", "Qwen/Qwen3-8B"}:                           true,
		{"gpt-4o", "gpt-4o-2024-08-06"}:                             true,
		{"qwen3-4b", "Qwen3-8B-Q4_K_M.gguf"}:                        false,
		{"Qwen3-8B-Q8_0.gguf", "Qwen3-8B-Q4_0.gguf"}:                false,
		{"", "qwen3"}: false,
	} {
		if sameModel(pair[0], pair[1]) != want {
			t.Errorf("%q: want %t", pair, want)
		}
	}
}
