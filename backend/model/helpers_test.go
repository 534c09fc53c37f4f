package model

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/home"
	"assay/internal/testkit"
)

// newLibrary is on a machine without caches, whose Hub is off.
func newLibrary(t testing.TB) *Library {
	t.Setenv("HOME", t.TempDir())
	for _, name := range []string{"HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH", "XDG_CACHE_HOME", "LLAMA_CACHE"} {
		t.Setenv(name, "")
	}
	t.Setenv("OLLAMA_MODELS", userPath(".ollama", "models"))
	t.Setenv("HF_HUB_OFFLINE", "1")
	return NewLibrary(home.Dir(t.TempDir()))
}

func write(t testing.TB, path string, content []byte) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, content, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func link(t *testing.T, target, path string) {
	t.Helper()
	_ = os.MkdirAll(filepath.Dir(path), 0o755)
	if err := os.Symlink(target, path); err != nil {
		t.Fatal(err)
	}
}

func hashOf(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

func mustGet(t *testing.T, l *Library, ref string) record.Model {
	t.Helper()
	m, err := l.Get(t.Context(), ref, nil)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func expectInput(t *testing.T, err error, want string) {
	t.Helper()
	if inputs := fault.Inputs(err); len(inputs) != 1 || inputs[0].Fix == "" || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v; want bad input with %q and a fix", err, want)
	}
}

// ggml's numbers for tensor types.
const f32, q4K, q8, bf16 = 0, 12, 8, 30

// matrix has rows of 256 weights.
func matrix(name string, kind uint32, rows uint64) testkit.Tensor {
	rowBytes := map[uint32]uint64{f32: 1024, q4K: 144, q8: 272, bf16: 512}[kind]
	return testkit.Tensor{Name: name + ".weight", Shape: []uint64{256, rows}, Type: kind, Data: make([]byte, rows*rowBytes)}
}

// ggufOf has 4 layers, with 2 KV heads of 64 values, unless metadata says otherwise.
func ggufOf(metadata map[string]any, tensors ...testkit.Tensor) []byte {
	all := map[string]any{
		"general.architecture": "gemma4", "general.file_type": uint32(7), "gemma4.block_count": uint32(4), "gemma4.context_length": uint32(8192),
		"gemma4.embedding_length": uint32(256), "gemma4.attention.head_count": uint32(4), "gemma4.attention.head_count_kv": uint32(2),
	}
	maps.Copy(all, metadata)
	maps.DeleteFunc(all, func(_ string, value any) bool { return value == nil })
	return testkit.GGUF{Metadata: all, Tensors: tensors}.Bytes()
}

func smallGGUF(name string) []byte {
	return ggufOf(map[string]any{"general.name": name}, matrix("token_embd", q8, 8))
}

func shardsOf(count int) [][]byte {
	files := make([][]byte, count)
	for i := range files {
		files[i] = ggufOf(map[string]any{"split.no": uint16(i), "split.count": uint16(count)},
			matrix(fmt.Sprintf("blk.%d.ffn_up", i), q8, 4), matrix(fmt.Sprintf("blk.%d.ffn_down", i), q8, uint64(2+2*i)))
	}
	return files
}

func shardName(index, count int) string { return fmt.Sprintf("big-%05d-of-%05d.gguf", index+1, count) }
