package analysis

import (
	"strings"
	"testing"
	"time"

	"assay/backend/record"
	"assay/internal/testkit/made"
)

func TestAPartOfTheModelOnTheCPUIsShown(t *testing.T) {
	for asked, status := range map[bool]Status{true: Valid, false: Diagnostic} {
		run := made.ValidRun(made.AtRate("p", "chat", 34))
		run.Identity.Model.Bytes, run.Identity.Devices = 4<<30, []record.Device{made.Card, {ID: record.HostDevice, Kind: record.CPU}}
		run.Placement = record.Placement{Landed: []string{made.Card.ID}, OnCPU: new(false), Split: &record.Offload{
			Held: map[string]int64{"SYCL0": 2 << 30}, GPULayers: 17, Layers: 33, Partial: true, Asked: asked,
		}}
		watts := func(device string, w float64) {
			for at := time.Duration(0); at < 4*time.Second; at += 100 * made.Millisecond {
				run.Telemetry = append(run.Telemetry, record.Sample{At: at, Device: device, Reading: record.Reading{PowerW: &w}})
			}
		}
		watts(made.Card.ID, 100)
		s := Summarize(run)
		text := limitText(s.Limits, limitPartialOffload)
		if s.Status != status || s.Violated() || !strings.Contains(text, "17 of 33 layers") || strings.Contains(text, "does not ask") == asked {
			t.Errorf("asked %t: %s, %q", asked, s.Status, text)
		}
		made.Near(t, "joules from the card alone", s.Telemetry.JoulesPerToken, made.Unknown)
		if text := limitText(s.Limits, LimitUnmeasured); !strings.Contains(text, "on the CPU, which gave no reading") {
			t.Errorf("the reason is missing: %q", text)
		}
		watts(record.HostDevice, 50)
		made.Near(t, "the power of both", Summarize(run).Telemetry.MeanPowerW, 150)
	}
}

func TestACardThatHelpsTheCPUIsShown(t *testing.T) {
	for _, landed := range [][]string{nil, {made.Card.ID}} {
		run := made.ValidRun(made.AtRate("p", "chat", 11))
		run.Placement = record.Placement{Landed: landed, OnCPU: new(true)}
		if text := limitText(Summarize(run).Limits, limitGPUAssisted); (text == "") != (landed == nil) {
			t.Errorf("with memory on %v: %q", landed, text)
		}
	}
}

func TestAStallIsNamedAndALongPromptIsNot(t *testing.T) {
	for promptTokens, stalled := range map[int]bool{50: true, 2500: false} {
		slow := made.Answer(5*time.Second, time.Second, 1, 100)
		slow.PromptTokens = &promptTokens
		run := made.ValidRun(slow, made.AtRate("a", "chat", 100), made.AtRate("b", "chat", 100))
		if text := limitText(Summarize(run).Limits, limitStalled); (text != "") != stalled {
			t.Errorf("5 s for %d tokens, where others took 100 ms for 50: %q", promptTokens, text)
		}
	}
}

func TestSpeculationThatDraftsNothingSaysSo(t *testing.T) {
	run := made.ValidRun(made.AtRate("p", "chat", 50))
	run.Identity.Draft = &record.Model{Name: "draft.gguf"}
	if limitText(Summarize(run).Limits, LimitNoDrafts) == "" {
		t.Error("no limit without a draft")
	}
	run.Requests[0].Engine.Drafted = new(8)
	if text := limitText(Summarize(run).Limits, LimitNoDrafts); text != "" {
		t.Error(text)
	}
}

func TestWhoseChoiceACacheIs(t *testing.T) {
	for _, c := range []struct {
		engine record.Engine
		cached int
		want   GateResult
	}{
		{record.Engine{Kind: record.LlamaCpp}, 5, GateFailed},
		{record.Engine{Kind: record.LlamaCpp, Args: []string{"--cache-prompt"}}, 5, GateUnchecked},
		{record.Engine{Kind: record.Ollama}, 5, GatePassed},
		{record.Engine{Kind: record.Ollama}, 500, GateFailed},
	} {
		run := made.ValidRun(made.AtRate("warm-up", "chat", 50), made.AtRate("p", "chat", 50))
		run.Identity.Engine, run.Requests[0].Phase, run.Requests[1].CachedTokens = c.engine, record.Warmup, &c.cached
		if got := gateResult(Summarize(run), gateCold); got != c.want {
			t.Errorf("%+v: %s", c, got)
		}
	}
}

func TestRealTextIsNoNoise(t *testing.T) {
	for _, text := range []string{
		"Hello, Привет, 你好, مرحبا, नमस्ते, Γειά, שלום, สวัสดี, こんにちは, 안녕하세요 👋",
		"设α=2β，则∫f(x)dx≈Σaᵢ·Δx，其中GPU的速度为3×10⁸，θ→π时sinθ≈0，即λ≤μ且x∈ℝ。",
		"├── src/\n│   └── main.go ✅\n└── README.md 🚀",
	} {
		if noisy(strings.Repeat(text+"\n", 8)) {
			t.Errorf("taken for noise: %s", text)
		}
	}
	if !noisy(strings.Repeat("ingция的thatΩλάpubก็erعربي ", 8)) {
		t.Error("a salad of tokens is not taken for noise")
	}
}
