package analysis

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"assay/backend/record"
	"assay/internal/testkit/made"
)

func wantLimit(t *testing.T, s Summary, code, part string) {
	t.Helper()
	if text := limitText(s.Limits, code); !strings.Contains(text, part) {
		t.Errorf("limit %s is %q, want %q in it", code, text, part)
	}
}

func TestAHiddenCacheGivesNoPrefillRateForWhatMayBeCached(t *testing.T) {
	turn := func(change func(*record.Request)) Summary {
		request := made.Answer(25*made.Millisecond, 10*made.Millisecond, 1, 1, 1)
		request.CachedTokens = nil
		change(&request)
		return Summarize(made.ValidRun(request))
	}
	made.Near(t, "a new prompt", turn(func(*record.Request) {}).Metrics[Prefill].Median, 2000)
	newOnly := turn(func(r *record.Request) { r.Repeated, r.CountsNewOnly = 0.9, true })
	made.Near(t, "a count of the new tokens", newOnly.Metrics[Prefill].Median, 2000)
	for name, s := range map[string]Summary{
		"a shared opening": turn(func(r *record.Request) { r.Repeated = 0.9 }),
		"a later turn":     turn(func(r *record.Request) { r.Turn = &record.TurnFacts{Conversation: "c", Number: 2, Of: 2} }),
	} {
		made.Near(t, name, s.Metrics[Prefill].Median, made.Unknown)
		wantLimit(t, s, limitNoRate, "hides its cache")
	}
}

func testAt(level record.Level, test string, request record.Request) Summary {
	fill := made.Answer(2*time.Second, 0, 1)
	fill.Phase, fill.Prompt.ID = record.Warmup, "fill.d4000"
	request.Level, request.Prompt.Workload = level, test
	run := made.ValidRun(fill, request)
	run.Workload.Lane, run.Planned = record.Depth, 1
	return Summarize(run)
}

func TestATestWithoutARateSaysWhy(t *testing.T) {
	reading := func(wait time.Duration) Summary {
		request := made.Answer(wait, 0, 1)
		request.PromptTokens, request.CachedTokens = new(4500), nil
		return testAt(record.Level{Depth: 4000, NewTokens: 500}, record.PrefillTest, request)
	}
	made.Near(t, "a depth that was kept", reading(250 * made.Millisecond).Metrics[Prefill].Median, 2000)
	again := reading(2250 * made.Millisecond)
	made.Near(t, "a depth that was read again", again.Metrics[Prefill].Median, made.Unknown)
	wantLimit(t, again, limitNoRate, "pp500 @ d4000 (1 of 1 request): the engine hides its cache")
	wantLimit(t, again, limitGateUnchecked, "Gate depth")

	writing := func(gap time.Duration, tokens int) Summary {
		return testAt(record.Level{AnswerTokens: 40}, record.DecodeTest, made.Answer(time.Second, gap, made.Repeat(1, tokens)...))
	}
	stopped, nearly := writing(10*made.Millisecond, 9), writing(10*made.Millisecond, 30)
	made.Near(t, "9 tokens of 40", stopped.Metrics[Decode].Median, made.Unknown)
	wantLimit(t, stopped, limitEndedEarly, "after 9 tokens on tg40")
	wantLimit(t, stopped, limitNoRate, "before half")
	made.Near(t, "30 tokens of 40", nearly.Metrics[Decode].Median, 100)
	wantLimit(t, nearly, limitEndedEarly, "after 30 tokens on tg40")
	wantLimit(t, writing(0, 40), limitNoRate, "arrived at once")
	if whole := writing(10*made.Millisecond, 40); limitText(whole.Limits, limitEndedEarly)+limitText(whole.Limits, limitNoRate) != "" {
		t.Errorf("a whole answer has the limits %v", whole.Limits)
	}

	textless := made.Answer(25*made.Millisecond, 0, 1)
	textless.Chunks = nil
	made.Near(t, "a token without text", testAt(record.Level{NewTokens: 50}, record.PrefillTest, textless).Metrics[Prefill].Median, 2000)
}

func TestAnyGateCanBeWaived(t *testing.T) {
	for name, spoil := range map[string]func(*record.Run){
		gateCold:      func(run *record.Run) { run.Requests[0].CachedTokens = new(20) },
		GateComplete:  func(run *record.Run) { run.Identity.Engine.ContextTokens = new(128) }, // so it was shifted
		gateSane:      func(run *record.Run) { run.Requests[0].Output = "" },
		GateExclusive: func(run *record.Run) { run.Requests[0].Others = record.OthersServed },
		gatePlacement: func(run *record.Run) { run.Placement = record.Placement{AcceleratorAsked: true, OnCPU: new(true)} },
		gateRealistic: func(run *record.Run) { run.Workload.IgnoreEOS = true },
	} {
		run := made.ValidRun(made.AtRate("p", "chat", 50))
		spoil(&run)
		if s := Summarize(run); s.Status != Diagnostic || gateResult(s, name) == GatePassed {
			t.Errorf("%s: the run is %s, with %v", name, s.Status, s.Gates)
		}
		run.Gates.Waive = []string{name}
		s := Summarize(run)
		said := limitText(s.Limits, limitGateWaived) + limitText(s.Limits, LimitUncheckedOutput)
		if s.Status != Valid || gateResult(s, name) != GateWaived || !strings.Contains(said, "waives") {
			t.Errorf("%s waived: the run is %s, with %v and %q", name, s.Status, s.Gates, said)
		}
	}
}

func TestNoiseOfFewScripts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, letters := range []string{"abcdefабвгде ", "abcde字文語あい", "abcабв字文 ", "ĠÐ¶⌘▒◊@#%^{}|~\\", `!"#$%&'()*+,-./0123456789:;<=>?@`} {
		alphabet, text := []rune(letters), make([]rune, 300)
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		if !noisy(string(text)) {
			t.Errorf("this passes for text: %s", string(text))
		}
	}
	for _, text := range []string{
		"在Python中可以用pip安装numpy和pandas，然后用import导入，再调用read_csv读取CSV文件。",
		"俄语的привет是你好，спасибо是谢谢，英语是thanks。它们都很常用，旅行的时候一定要记住这些词语。",
		"IT-компания выпустила SDK для iOS и Android, а API описан в README.",
		"ใช้Pythonเขียนโปรแกรมสำหรับวิเคราะห์ข้อมูลด้วยpandasได้ง่าย ",
		"Let f(x) = αx² + βx + γ, so Δx = 2πr and ∀x∈ℝ: |sin θ| ≤ 1. ",
		`^(?:[a-z0-9!#$%&'*+/=?^_{|}~-]+(?:\.[a-z0-9!#$%&'*+/=?^_{|}~-]+)*)@(?:[a-z0-9](?:[a-z0-9-]*[a-z0-9])?\.)+`,
		`[{"A":[1.5,-2,3e+4]},{"B":[[0,1],[2,3]]}]`, "|:---|---:|:-:|\n├──┼──┤", "🍎🍌🍇🍓🍒🍑🍍🥝🥑🍅🥕🌽🥔🍞",
	} {
		if noisy(strings.Repeat(text, 8)) {
			t.Errorf("this passes for noise: %s", text)
		}
	}
}

func TestACacheOfLargeBlocksKeepsADepthAsFarAsItCan(t *testing.T) {
	for block, want := range map[int]GateResult{0: GateFailed, 528: GatePassed, 1600: GateFailed} {
		request := made.Answer(402*made.Millisecond, 0, 1)
		request.PromptTokens, request.CachedTokens = new(4500), new(7*528)
		request.Level, request.Prompt.Workload = record.Level{Depth: 4000, NewTokens: 500}, record.PrefillTest
		run := made.ValidRun(request)
		run.Workload.Lane, run.Identity.Engine.CacheBlock = record.Depth, block
		s := Summarize(run)
		if got := gateResult(s, gateDepth); got != want {
			t.Errorf("with blocks of %d the gate is %s", block, got)
		}
		if want == GatePassed {
			made.Near(t, "the rate of what was read", s.Metrics[Prefill].Median, 2000)
			wantLimit(t, s, limitCacheBlocks, "all the 804 tokens")
		}
	}
}

func TestASpillFromACardIsNoValidRun(t *testing.T) {
	const gib = 1 << 30
	for name, c := range map[string]struct {
		onCard, inHost, evicted uint64
		meant                   int64
		spilled                 bool
	}{
		"buffers beside a card with room":  {20 * gib, 5 * gib, 0, 19 * gib, false},
		"buffers beside a full card":       {31 * gib, gib + gib/2, 0, 19 * gib, false},
		"more than that beside a full one": {31 * gib, 4 * gib, 0, 19 * gib, true},
		"weights missing from the card":    {17 * gib, 3 * gib, 0, 19 * gib, true},
		"the driver's word":                {20 * gib, gib, gib, 0, true},
	} {
		run := made.ValidRun(made.AtRate("p", "chat", 50))
		run.Identity.Model.Bytes, run.Identity.Devices[0].MemoryBytes = 20*gib, new(uint64(32*gib))
		run.Placement = record.Placement{Landed: []string{made.Card.ID}, Split: &record.Offload{Held: map[string]int64{"SYCL0": c.meant}}}
		reading := record.Reading{EngineMemoryBytes: &c.onCard, EngineHostBytes: c.inHost, EngineEvictedBytes: c.evicted}
		run.Telemetry = []record.Sample{{At: time.Second, Device: made.Card.ID, Reading: reading}}
		s := Summarize(run)
		if said := limitText(s.Limits, limitSpilled); (said != "") != c.spilled || (s.Status == Valid) == c.spilled {
			t.Errorf("%s: the run is %s, and says %q", name, s.Status, said)
		}
	}
}

func TestAFilteredSensorGivesAShortRequestNoEnergy(t *testing.T) {
	run := made.ValidRun(made.AtRate("short", "chat", 100), made.AtRate("long", "chat", 20))
	run.Identity.Devices[0].PowerFilterS = 1
	for at := range 8 {
		reading := record.Reading{PowerW: new(101.0)}
		run.Telemetry = append(run.Telemetry, record.Sample{At: time.Duration(at) * time.Second, Device: made.Card.ID, Reading: reading})
	}
	s := Summarize(run)
	made.Near(t, "in 1.1 s", s.Requests[0].JoulesPerToken, made.Unknown)
	made.Near(t, "in 5.1 s", s.Requests[1].JoulesPerToken, 5.1)
	wantLimit(t, s, LimitUnmeasured, "under 3s")
}

func TestOllamasReusedOpeningLeavesAConversationCold(t *testing.T) {
	for cached, want := range map[int]GateResult{20: GatePassed, 900: GateUnchecked} {
		warmup, first := made.Answer(made.Millisecond, 0, 1), made.AtRate("c.t1", "chat", 50)
		warmup.Phase, first.CachedTokens, first.Turn = record.Warmup, &cached, &record.TurnFacts{Conversation: "c", Number: 1, Of: 1}
		run := made.ValidRun(warmup, first)
		run.Workload.Lane, run.Identity.Engine.Kind = record.Conversation, record.Ollama
		if got := gateResult(Summarize(run), gateCold); got != want {
			t.Errorf("with %d tokens reused, the gate is %s", cached, got)
		}
	}
}

func TestWantOfMemoryOutranksHarmlessLines(t *testing.T) {
	const harmless = "/opt/amdgpu/share/libdrm/amdgpu.ids: No such file or directory\n" +
		"30\t../sysdeps/unix/sysv/linux/wait4.c: No such file or directory.\n"
	for log, want := range map[string]string{
		"allocating 9000 MiB on device 0: cudaMalloc failed: out of memory":                          outOfMemory,
		"ValueError: To serve at least one request with the model's max seq len (131072), 16 GiB is": outOfMemory,
		"Native API returns: 40 (UR_RESULT_ERROR_OUT_OF_RESOURCES)":                                  outOfMemory,
		"error loading model: device CUDA0 does not support split buffers":                           "split-mode",
		"GGML_ASSERT(n > 0) failed": "",
	} {
		failure := "the engine exited\n" + harmless + log
		if got := Diagnose(failure); got.Cause != want || got.Said != log || OutOfMemory(failure) != (want == outOfMemory) {
			t.Errorf("%s: %+v", log, got)
		}
	}
}
