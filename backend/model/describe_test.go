package model

import (
	"bytes"
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"assay/backend/record"
	"assay/internal/testkit"
	"assay/internal/userfile"
)

func TestIdentityOfAFile(t *testing.T) {
	content := ggufOf(nil, matrix("token_embd", q8, 10), matrix("output", q8, 10), matrix("blk.0.attn_output", q8, 4))
	path := write(t, filepath.Join(t.TempDir(), "Some-7B-Q8_0.gguf"), content)
	size := int64(len(content))
	want := record.Model{
		Name: "Some-7B-Q8_0", SHA256: hashOf(content), Files: []record.File{{Path: path, SHA256: hashOf(content), Bytes: size}}, Bytes: size,
		Quantization: "Q8_0", Architecture: "gemma4", Parameters: 24 * 256, Layers: 4, ActiveBytes: 14 * 272, ContextTokens: 8192,
		KVBytesPerToken: 4 * 2 * (64 + 64) * 2,
	}
	if diff := cmp.Diff(want, mustGet(t, newLibrary(t), path)); diff != "" {
		t.Error(diff)
	}
}

func TestQuantizationIsTheFilesOwn(t *testing.T) {
	pure := []testkit.Tensor{matrix("a", q8, 100), matrix("router", f32, 1)}
	mixed := []testkit.Tensor{matrix("a", q8, 70), matrix("b", bf16, 30)}
	fourBit := []testkit.Tensor{matrix("a", q4K, 70), matrix("b", q8, 30)}
	for _, test := range []struct {
		name     string
		fileType any
		tensors  []testkit.Tensor
		want     string
	}{
		{"m-Q8_0", uint32(7), pure, "Q8_0"},
		{"Qwen3-27B-UD-Q8_K_XL", uint32(7), mixed, "UD-Q8_K_XL"},
		{"renamed", uint32(7), mixed, "Q8_0+BF16"},
		{"m-Q8_0", uint32(7), mixed, "Q8_0+BF16"},
		{"m.q4_k_l", uint32(15), fourBit, "Q4_K_L"},
		{"m-Q4_K", uint32(15), fourBit, "Q4_K_M"},
		{"m-Q4_K_S", uint32(15), fourBit, "Q4_K_M"},
		{"m-UD-Q8_K_XL", uint32(15), fourBit, "Q4_K_M"},
		{"m", nil, fourBit, "Q4_K"},
		{"m", uint32(39), fourBit, "NVFP4"},
		{"m", uint32(41), fourBit, "Q2_0"},
		{"m", uint32(999), pure, "Q8_0"},
	} {
		path := write(t, filepath.Join(t.TempDir(), test.name+".gguf"), ggufOf(map[string]any{"general.file_type": test.fileType}, test.tensors...))
		if m, err := describe(path); err != nil || m.Quantization != test.want {
			t.Errorf("%s with type %v: got %q, %v; want %q", test.name, test.fileType, m.Quantization, err, test.want)
		}
	}
}

func TestMemoryOfEachArchitecture(t *testing.T) {
	const row, layerCache = 272, 2 * (64 + 64) * 2
	embedding := matrix("token_embd", q8, 10)
	for name, test := range map[string]struct {
		metadata      map[string]any
		tensors       []testkit.Tensor
		active, cache int64
	}{
		"tied embedding": {nil, nil, 10 * row, 4 * layerCache},
		"experts": {
			map[string]any{"gemma4.expert_count": uint32(8), "gemma4.expert_used_count": uint32(2)},
			[]testkit.Tensor{matrix("output", q8, 10), matrix("blk.0.ffn_up_exps", q8, 80), matrix("blk.0.ffn_up_shexp", q8, 4)},
			(10 + 20 + 4) * row, 4 * layerCache,
		},
		"drafting layer":  {map[string]any{"gemma4.nextn_predict_layers": uint32(1)}, []testkit.Tensor{matrix("blk.3.ffn_up", q8, 6)}, 10 * row, 3 * layerCache},
		"recurrent layer": {nil, []testkit.Tensor{matrix("blk.1.ssm_out", q8, 2)}, 12 * row, 3 * layerCache},
		"heads by layer":  {map[string]any{"gemma4.attention.head_count_kv": []int32{0, 2, 0, 4}}, nil, 10 * row, 3 * layerCache},
		"no grouping":     {map[string]any{"gemma4.attention.head_count_kv": nil}, nil, 10 * row, 8 * layerCache},
		"sliding window":  {map[string]any{"gemma4.attention.sliding_window": uint32(128), "gemma4.attention.sliding_window_pattern": uint32(2)}, nil, 10 * row, 2 * layerCache},
		"latent": {
			map[string]any{"gemma4.attention.key_length_mla": uint32(192), "gemma4.attention.kv_lora_rank": uint32(512), "gemma4.rope.dimension_count": uint32(64)},
			nil, 10 * row, 4 * 576 * 2,
		},
	} {
		m, err := describe(write(t, filepath.Join(t.TempDir(), "m.gguf"), ggufOf(test.metadata, append(test.tensors, embedding)...)))
		if err != nil || m.ActiveBytes != test.active || m.KVBytesPerToken != test.cache {
			t.Errorf("%s: active %d, cache %d, %v; want %d and %d", name, m.ActiveBytes, m.KVBytesPerToken, err, test.active, test.cache)
		}
	}
}

func TestShards(t *testing.T) {
	l, folder, files := newLibrary(t), t.TempDir(), shardsOf(3)
	var hashes string
	for i, content := range files {
		write(t, filepath.Join(folder, shardName(i, 3)), content)
		hashes += hashOf(content) + "\n"
	}
	first, second := filepath.Join(folder, shardName(0, 3)), filepath.Join(folder, shardName(1, 3))
	m := mustGet(t, l, second)
	if m.Name != "big" || len(m.Files) != 3 || m.Files[0].Path != first || m.SHA256 != hashOf([]byte(hashes)) || m.Parameters != 24*256 {
		t.Errorf("got %+v", m)
	}
	write(t, second, files[1][:len(files[1])-100])
	expectInput(t, l.Check(first), second+" is cut short")
	_ = os.Remove(second)
	expectInput(t, l.Check(first), second+" is missing")
	expectInput(t, l.Check(write(t, filepath.Join(folder, "alone.gguf"), files[0])), "one of 3 shards")
}

func TestShardsMadeByLlamaCpp(t *testing.T) {
	split := filepath.Join(filepath.Dir(realPath(testkit.Program(t, "llama-server"))), "llama-gguf-split")
	if !userfile.Exists(split) {
		t.Skip("this llama.cpp comes without llama-gguf-split")
	}
	tiny, l := testkit.TinyModel(t), newLibrary(t)
	whole := mustGet(t, l, tiny)
	for _, flags := range [][]string{{"--split-max-tensors", "8"}, {"--split-max-tensors", "11", "--no-tensor-first-split"}} {
		prefix := filepath.Join(t.TempDir(), "big")
		if output, err := exec.Command(split, append(flags, tiny, prefix)...).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		m := mustGet(t, l, filepath.Join(filepath.Dir(prefix), shardName(0, 3)))
		m.Name, m.SHA256, m.Files, m.Bytes = whole.Name, whole.SHA256, whole.Files, whole.Bytes
		if diff := cmp.Diff(whole, m); diff != "" {
			t.Errorf("%v: %s", flags, diff)
		}
	}
}

func TestBadModelsAreRefusedWithTheCause(t *testing.T) {
	l, folder, good := newLibrary(t), t.TempDir(), smallGGUF("m")
	hugeCount := slices.Clone(good)
	binary.LittleEndian.PutUint64(hugeCount[8:], 1<<60)
	for want, content := range map[string][]byte{
		"is empty":          nil,
		"Git LFS pointer":   []byte("version https://git-lfs.github.com/spec/v1\n"),
		"starts with \"<!D": []byte("<!DOCTYPE html>"),
		"is cut short":      good[:len(good)-1],
		"damaged GGUF file": good[:60],
		"damaged GGUF":      hugeCount,
	} {
		path := write(t, filepath.Join(folder, "model-Q8_0.gguf"), content)
		expectInput(t, l.Check(path), want)
		_, err := l.Get(t.Context(), path, nil)
		expectInput(t, err, path)
	}
	expectInput(t, l.Check(filepath.Join(folder, "model-q4_0.gguf")), "did you mean "+filepath.Join(folder, "model-Q8_0.gguf"))
	expectInput(t, l.Check(folder), "name the file in it")
	expectInput(t, l.Check(t.TempDir()), "without weights")
	for _, ref := range []string{"hf:", "hf:owner/repo", "hf:owner/repo:Q4_K_M", "hf:owner/repo/", "hf:../repo/m.gguf", "hf:owner/repo/../../m.gguf"} {
		expectInput(t, l.Check(ref), "hf:OWNER/REPO/FILE")
	}
	for _, ref := range []string{"llama3.2:1b", "Qwen/Qwen3-8B", "hf:owner/repo/folder/m.gguf", StarterRef} {
		if err := l.Check(ref); err != nil {
			t.Errorf("%s: %v", ref, err)
		}
	}
}

func TestUnknownTensorTypeCostsFactsNotTheRun(t *testing.T) {
	forked := matrix("token_embd", q8, 8)
	forked.Type = 144
	content := ggufOf(nil, forked)
	m := mustGet(t, newLibrary(t), write(t, filepath.Join(t.TempDir(), "m-IQ4_KS.gguf"), content))
	if m.SHA256 != hashOf(content) || m.Quantization != "IQ4_KS" || m.ActiveBytes != 0 {
		t.Errorf("got %+v", m)
	}
}

func TestHashIsCachedBySizeAndTime(t *testing.T) {
	l, path, then := newLibrary(t), filepath.Join(t.TempDir(), "large"), time.Now().Add(-time.Hour)
	hashAfterWriting := func(content []byte, modified time.Time) string {
		if err := os.Chtimes(write(t, path, content), modified, modified); err != nil {
			t.Fatal(err)
		}
		file, err := NewLibrary(l.home).HashFile(t.Context(), path)
		if err != nil {
			t.Fatal(err)
		}
		return file.SHA256
	}
	a, b := bytes.Repeat([]byte("a"), minCachedBytes), bytes.Repeat([]byte("b"), minCachedBytes)
	longer := append(slices.Clone(a), 'a')
	got := []string{hashAfterWriting(a, then), hashAfterWriting(b, then), hashAfterWriting(b, then.Add(time.Second)), hashAfterWriting(longer, then.Add(time.Second))}
	if diff := cmp.Diff([]string{hashOf(a), hashOf(a), hashOf(b), hashOf(longer)}, got); diff != "" {
		t.Error(diff)
	}
	entry, _ := os.ReadFile(l.cacheEntry(path))
	write(t, l.cacheEntry(path), entry[:len(entry)-1])
	if hashAfterWriting(longer, then.Add(time.Second)) != hashOf(longer) {
		t.Error("a cache entry that was cut short was believed")
	}
}

func TestRewrittenModelIsDescribedAgain(t *testing.T) {
	l, path := newLibrary(t), filepath.Join(t.TempDir(), "m.gguf")
	for _, rows := range []uint64{4000, 5000} {
		write(t, path, ggufOf(nil, matrix("token_embd", q8, rows)))
		mustGet(t, l, path)
		if m, _ := l.Peek(path); m.Parameters != int64(rows)*256 || m.Files[0].SHA256 != "" {
			t.Errorf("%d rows: got %+v", rows, m)
		}
	}
}

func safetensorsOf(header string, dataBytes int) []byte {
	return slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), []byte(header), make([]byte, dataBytes))
}

var (
	folderWeights = safetensorsOf(`{"__metadata__": {"format": "pt"},
		"model.embed_tokens.weight": {"dtype": "BF16", "shape": [10, 4], "data_offsets": [0, 80]},
		"lm_head.weight": {"dtype": "BF16", "shape": [10, 4], "data_offsets": [80, 160]},
		"model.layers.0.mlp.experts.up.weight": {"dtype": "BF16", "shape": [8, 5, 4], "data_offsets": [160, 480]}}`, 480)
	folderConfig = []byte(`{"model_type": "qwen3_moe", "text_config": {"num_hidden_layers": 2, "hidden_size": 256, "num_attention_heads": 4,
		"num_key_value_heads": 2, "max_position_embeddings": 4096, "num_experts": 8, "num_experts_per_tok": 2}}`)
)

func TestFolderOfSafetensors(t *testing.T) {
	l, folder := newLibrary(t), filepath.Join(t.TempDir(), "Some-MoE")
	weights, config := write(t, filepath.Join(folder, "model.safetensors"), folderWeights), write(t, filepath.Join(folder, configName), folderConfig)
	want := record.Model{
		Name: "Some-MoE", SHA256: hashOf([]byte(hashOf(folderWeights) + "\n" + hashOf(folderConfig) + "\n")),
		Files: []record.File{
			{Path: folder},
			{Path: weights, SHA256: hashOf(folderWeights), Bytes: int64(len(folderWeights))},
			{Path: config, SHA256: hashOf(folderConfig), Bytes: int64(len(folderConfig))},
		},
		Bytes: int64(len(folderWeights) + len(folderConfig)), Quantization: "BF16", Architecture: "qwen3_moe", Parameters: 240, Layers: 2,
		ActiveBytes: 80 + 320/4, ContextTokens: 4096, KVBytesPerToken: 2 * 2 * 128 * 2,
	}
	if diff := cmp.Diff(want, mustGet(t, l, folder)); diff != "" {
		t.Error(diff)
	}
	write(t, config, []byte(`{"quantization_config": {"quant_method": "awq", "bits": 4}}`))
	if m, _ := l.Peek(folder); m.Quantization != "AWQ-4bit" || m.Parameters != 0 {
		t.Errorf("quantized: %+v", m)
	}
	write(t, weights, folderWeights[:len(folderWeights)-1])
	expectInput(t, l.Check(folder), "cut short")
	write(t, filepath.Join(folder, "model.safetensors.index.json"), []byte(`{"weight_map": {"a": "model.safetensors", "b": "rest.safetensors"}}`))
	expectInput(t, l.Check(folder), "rest.safetensors is missing")
}

func TestFit(t *testing.T) {
	const gib = 1 << 30
	m := record.Model{Bytes: 20 * gib, KVBytesPerToken: 256 << 10, ContextTokens: 131072}
	for _, test := range []struct {
		context  int
		capacity uint64
		verdict  FitVerdict
		text     string
	}{
		{0, 32 * gib, Fits, "1.0 GiB of KV cache for 4096 tokens"},
		{40960, 32 * gib, Tight, "10 GiB of KV cache"},
		{65536, 32 * gib, TooLarge, "exceed 32 GiB"},
		{4096, 0, Unknown, "memory is not known"},
	} {
		if e := recorded(m).Fit(Settings{ContextTokens: test.context}, test.capacity); e.Verdict != test.verdict || !strings.Contains(e.String(), test.text) {
			t.Errorf("%+v: got %s: %s", test, e.Verdict, e)
		}
	}
	if e := recorded(record.Model{Name: "served"}).Fit(Settings{}, gib); e.Verdict != Unknown || e.Warns() {
		t.Errorf("a model of unknown size: %+v", e)
	}
}

func FuzzDescribe(f *testing.F) {
	f.Add(smallGGUF("m"), folderConfig)
	f.Add(ggufOf(map[string]any{"gemma4.attention.head_count_kv": []int32{0, 2}, "gemma4.expert_count": uint32(8)}, matrix("blk.0.ffn_up_exps", q4K, 1)), []byte("{}"))
	f.Add(folderWeights, folderConfig)
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, weights, config []byte) {
		write(t, filepath.Join(folder, configName), config)
		write(t, filepath.Join(folder, "m.safetensors"), weights)
		for _, path := range []string{write(t, filepath.Join(folder, "m.gguf"), weights), folder} {
			if m, err := describe(path); err != nil {
				expectInput(t, err, folder)
			} else if m.ActiveBytes < 0 || m.KVBytesPerToken < 0 || m.Bytes <= 0 {
				t.Errorf("got %+v", m)
			}
		}
	})
}
