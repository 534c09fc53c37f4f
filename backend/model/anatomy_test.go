package model

import (
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/record"
	"assay/internal/testkit"
)

func anatomyOf(t *testing.T, architecture string, keys map[string]any) Anatomy {
	t.Helper()
	metadata := map[string]any{"general.architecture": architecture}
	for key, value := range keys {
		if number, is := value.(int); is {
			value = uint32(number)
		}
		metadata[architecture+"."+key] = value
	}
	file := testkit.GGUF{Metadata: metadata, Tensors: []testkit.Tensor{matrix("token_embd", q8, 10)}}
	found, err := examine(write(t, filepath.Join(t.TempDir(), "m.gguf"), file.Bytes()))
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func settingsOf(kind record.EngineKind, args string) Settings {
	return ReadSettings(adapter.For(kind).Flags, strings.Fields(args))
}

// The shapes are the published models', and the sizes are worked from llama.cpp's caches.
func TestCacheOfPublishedShapes(t *testing.T) {
	gemma := anatomyOf(t, "gemma4", map[string]any{
		"block_count": 60, "embedding_length": 5376, "attention.head_count": 32, "attention.sliding_window": 1024,
		"attention.head_count_kv":          slices.Repeat([]int32{16, 16, 16, 16, 16, 4}, 10),
		"attention.sliding_window_pattern": slices.Repeat([]int32{1, 1, 1, 1, 1, 0}, 10),
		"attention.key_length":             512, "attention.value_length": 512,
		"attention.key_length_swa": 256, "attention.value_length_swa": 256,
	})
	scout := anatomyOf(t, "llama4", map[string]any{
		"block_count": 48, "embedding_length": 5120, "attention.head_count": 40, "attention.head_count_kv": 8,
	})
	flash := anatomyOf(t, "deepseek4", map[string]any{
		"block_count": 43, "embedding_length": 4096, "attention.head_count": 64, "attention.head_count_kv": 1,
		"attention.key_length": 512, "attention.value_length": 512, "attention.sliding_window": 128,
		"attention.indexer.key_length": 128,
		"attention.compress_ratios":    slices.Concat([]int32{0, 0}, slices.Repeat([]int32{4, 128}, 20), []int32{4}),
	})
	llama := anatomyOf(t, "llama", map[string]any{
		"block_count": 32, "embedding_length": 4096, "attention.head_count": 32, "attention.head_count_kv": 8,
	})
	for _, test := range []struct {
		model Anatomy
		args  string
		gib   float64
	}{
		{gemma, "-c 32768", 6.02},
		{gemma, "-c 32768 -np 4 -kvu", 6.02},
		{gemma, "-c 32768 -np 4", 7.19},
		{gemma, "-c 32768 -np 1", 3.67},
		{gemma, "-c 32768 -np 1 --swa-full", 27.5},
		{scout, "--ctx-size=262144 -np 1", 13.2},
		{flash, "-c 393216 -np 1", 2.55},
		{llama, "-c 8192", 1},
		{llama, "-c 8192 -ctk q4_0 -ctv q4_0", 0.28},
		{llama, "-c 8192 --cache-type-k=q8_0", 0.77},
	} {
		got := float64(test.model.Fit(settingsOf(record.LlamaCpp, test.args), 1<<40).CacheBytes) / (1 << 30)
		if math.Abs(got-test.gib) > 0.006 {
			t.Errorf("%s with %s: got %.3f GiB, want %g", test.model.Architecture, test.args, got, test.gib)
		}
	}
}

func TestUnknownArchitectureIsNotSaidToFit(t *testing.T) {
	novel := anatomyOf(t, "novel", map[string]any{"block_count": 4, "embedding_length": 256, "attention.head_count": 4})
	estimate := novel.Fit(Settings{}, 1<<30)
	if estimate.Verdict != Unknown || novel.KVBytesPerToken != 0 || !strings.Contains(estimate.String(), "architecture") {
		t.Errorf("got %+v: %s", estimate, estimate)
	}
	if verdict := novel.Fit(Settings{}, 100).Verdict; verdict != TooLarge {
		t.Errorf("weights above the capacity are %s", verdict)
	}
	if asked := estimate.With(1<<20, 1<<20); asked.Verdict != Fits || !strings.Contains(asked.String(), "engine's count") {
		t.Errorf("with the engine's figures: %s", asked)
	}
}

func TestVLLMSettings(t *testing.T) {
	want := Settings{ContextTokens: 32768, KeyType: "fp8", ValueType: "fp8", Quantization: "fp8"}
	if got := settingsOf(record.VLLM, "--max_model_len=32K --kv-cache-dtype fp8 -q fp8"); got != want {
		t.Errorf("got %+v", got)
	}
}

func TestQuantizingOnLoadAndGemmaExperts(t *testing.T) {
	folder := t.TempDir()
	write(t, filepath.Join(folder, "model.safetensors"), folderWeights)
	write(t, filepath.Join(folder, configName), []byte(`{"model_type": "gemma4", "text_config": {"num_experts": 8, "top_k_experts": 2}}`))
	stored, err := examine(folder)
	if err != nil || stored.ActiveBytes != 80+320/4 {
		t.Fatalf("active %d, %v", stored.ActiveBytes, err)
	}
	loaded := stored.Loaded("fp8")
	if loaded.Quantization != "BF16 as FP8" || loaded.ActiveBytes != 80+320/4/2 || loaded.Bytes != 160+(stored.Bytes-160)/2 {
		t.Errorf("got %+v", loaded)
	}
	if odd := stored.Loaded("novel"); odd.ActiveBytes != 0 || stored.Fit(Settings{Quantization: "novel"}, 1<<30).Verdict != Unknown {
		t.Errorf("a method of unknown width gave %+v", odd)
	}
	if stored.Quantization = "AWQ-4bit"; stored.Loaded("awq_marlin").ActiveBytes != stored.ActiveBytes {
		t.Error("choosing a kernel changed the weights")
	}
}

func TestSharedBlobIsKnownByItsRepositorysName(t *testing.T) {
	l, content, xet := newLibrary(t), smallGGUF("m"), strings.Repeat("ab", 32)
	shared := write(t, filepath.Join(hubCache(), "blobs", "ab", xet), content)
	repository := filepath.Join(hubCache(), "models--owner--repo")
	link(t, "../../blobs/ab/"+xet, filepath.Join(repository, "blobs", hashOf(content)))
	link(t, "../../blobs/"+hashOf(content), filepath.Join(repository, "snapshots", "c0ffee", "m.gguf"))
	if m := mustGet(t, l, "hf:owner/repo/m.gguf"); m.SHA256 != hashOf(content) || blobHash(shared) != "" {
		t.Errorf("got %+v", m)
	}
	if _, found := l.FindSame(t.Context(), record.Model{SHA256: hashOf(content)}, nil, nil); !found {
		t.Error("it was not found by its hash")
	}
	write(t, shared, smallGGUF("n"))
	if _, err := l.Get(t.Context(), "hf:owner/repo/m.gguf", nil); err == nil {
		t.Error("a damaged blob was used")
	}
}

func TestFitCountsSpeculationAndEachCacheType(t *testing.T) {
	const mib = 1 << 20
	// Of four layers, two are recurrent and one drafts. A layer's cache takes 1 MiB for 1024 tokens.
	keys := map[string]any{"general.architecture": "qwen35"}
	for key, value := range map[string]uint32{
		"block_count": 4, "nextn_predict_layers": 1, "embedding_length": 256, "attention.head_count": 4,
		"ssm.inner_size": 1024, "ssm.state_size": 256,
	} {
		keys["qwen35."+key] = value
	}
	file := testkit.GGUF{Metadata: keys, Tensors: []testkit.Tensor{
		matrix("blk.0.ssm_out", q8, 1), matrix("blk.1.ssm_out", q8, 1), matrix("blk.3.nextn.eh_proj", q8, 1),
	}}
	hybrid := lo.Must(examine(write(t, filepath.Join(t.TempDir(), "m.gguf"), file.Bytes())))
	shape := map[string]any{"block_count": 8, "embedding_length": 256, "attention.head_count": 4}
	small, novel := anatomyOf(t, "llama", shape), anatomyOf(t, "novel", shape)
	for _, test := range []struct {
		model Anatomy
		args  string
		mib   float64
	}{
		{hybrid, "", 1 + 2},
		{hybrid, "--spec-type ngram-mod", 1 + 2},
		{hybrid, "--spec-type draft-mtp --spec-draft-n-max 3", 1 + 2 + 1 + 3*2},
		{hybrid.WithDraft(&small.Model), "--spec-type draft-simple", 1 + 2 + 8},
		{small.WithDraft(&small.Model), "-ctkd q8_0 -ctvd q8_0", 8 + 4.25},
		{small, "--kv-cache-dtype int8_per_token_head", 4},
		{small, "--kv-cache-dtype nvfp4", 2.25},
	} {
		estimate := test.model.Fit(settingsOf(record.LlamaCpp, "-c 1024 -np 1 "+test.args), 1<<30)
		if got := float64(estimate.CacheBytes) / mib; got != test.mib || estimate.Verdict != Fits {
			t.Errorf("%s: %g MiB, want %g: %s", test.args, got, test.mib, estimate)
		}
	}
	settings := Settings{ContextTokens: 1024}
	if e := small.WithDraft(&small.Model).Fit(settings, 1<<30).With(mib, mib); e.CacheBytes != 9*mib {
		t.Errorf("the engine's count lost the draft's cache: %s", e)
	}
	if e := small.WithDraft(&novel.Model).Fit(settings, 1<<30); e.Verdict != Unknown {
		t.Errorf("with an unknown draft: %s", e)
	}
	if e := small.Fit(Settings{KeyType: "novel"}, 1<<30); e.Verdict != Unknown {
		t.Errorf("with an unknown cache type: %s", e)
	}
}
