package model

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"assay/backend/record"
)

func TestDiscover(t *testing.T) {
	l, mine, blob := newLibrary(t), t.TempDir(), smallGGUF("in ollama")
	write(t, filepath.Join(l.home.Models(), "o", "r", "downloaded.gguf"), smallGGUF("a"))
	write(t, filepath.Join(l.home.Models(), "o", "r", "unfinished.gguf.partial-01"), smallGGUF("b"))
	cached := inHubCache(t, hubFile{"o/r", "hub.gguf"}, "aaa", smallGGUF("c"))
	inHubCache(t, hubFile{"o/plain", "model.safetensors"}, "aaa", folderWeights)
	inHubCache(t, hubFile{"o/plain", configName}, "aaa", folderConfig)
	write(t, userPath(".cache", "llama.cpp", "cached.gguf"), smallGGUF("d"))
	write(t, userPath(".lmstudio", "models", "o", "r", "Studio.gguf"), smallGGUF("e"))
	write(t, userPath(".lmstudio", "models", "o", "r", "mmproj-F16.gguf"), smallGGUF("f"))
	blobPath := write(t, userPath(".ollama", "models", "blobs", "sha256-"+hashOf(blob)), blob)
	write(t, userPath(".ollama", "models", "manifests", "registry.ollama.ai", "library", "qwen3", "8b"), fmt.Appendf(nil,
		`{"layers": [{"mediaType": "application/vnd.ollama.image.model", "digest": "sha256:%s"}, {"mediaType": "other", "digest": "sha256:%s"}]}`,
		hashOf(blob), hashOf(nil)))
	for i, content := range shardsOf(2) {
		write(t, filepath.Join(mine, "deep", shardName(i, 2)), content)
	}
	write(t, filepath.Join(mine, "torn.gguf"), []byte("GGUF"))
	link(t, cached, filepath.Join(mine, "again.gguf"))
	link(t, mine, filepath.Join(mine, "deep", "loop"))

	var got []string
	folders := []string{mine, mine, "", filepath.Join(mine, "absent")}
	for _, found := range l.Discover(folders) {
		got = append(got, fmt.Sprintf("%s|%s|%s|%s|%t", found.Model.Name, found.Source, found.Model.Quantization, found.OllamaName, found.Problem != ""))
	}
	want := []string{
		"big|" + mine + "|Q8_0||false",
		"cached|llama.cpp|Q8_0||false",
		"downloaded|Assay|Q8_0||false",
		"hub|Hugging Face|Q8_0||false",
		"o/plain|Hugging Face|BF16||false",
		"qwen3:8b|Ollama|Q8_0|qwen3:8b|false",
		"Studio|LM Studio|Q8_0||false",
		"torn.gguf|" + mine + "|||true",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}

	sharded := filepath.Join(mine, "deep", shardName(0, 2))
	for sha, want := range map[string]string{hashOf(blob): blobPath, mustGet(t, l, sharded).SHA256: sharded, hashOf(nil): "", "": ""} {
		if path, ok := l.FindSame(t.Context(), record.Model{SHA256: sha}, folders, nil); path != want || ok != (want != "") {
			t.Errorf("FindSame(%q) = %q, want %q", sha, path, want)
		}
	}
}
