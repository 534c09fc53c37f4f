package testkit

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// TinyModel writes a llama model of about 1 MB with random weights, the same
// bytes each time, and returns its path. llama-server and Ollama load it. Its
// greedy output is one lower-case word a token, and never ends by itself. Text
// outside its few words costs about a token a byte; its context is 32,768.
func TinyModel(t testing.TB) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tiny.gguf")
	if err := os.WriteFile(path, tinyBytes(), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

var tinyBytes = sync.OnceValue(func() []byte { return tinyGGUF().Bytes() })

const (
	tinyWidth, tinyHidden, tinyHeads, tinyLayers = 128, 128, 2, 2

	tinyWords = `about after again air apple bird blue boat book bread bridge cat city cold dark door
		early earth fire fish garden gold hill home horse ice iron king lake leaf long milk moon
		music night north ocean open paper quiet rain red road salt sand ship snow song south star
		summer sun table tower tree under valley warm wheel wind winter wood year yellow`
	tinyTemplate = "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n{% endfor %}" +
		"{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)

func tinyGGUF() GGUF {
	tokens, types := tinyVocabulary()
	return GGUF{
		Metadata: map[string]any{
			"general.architecture":                   "llama",
			"general.name":                           "tiny",
			"general.file_type":                      uint32(0),
			"llama.block_count":                      uint32(tinyLayers),
			"llama.context_length":                   uint32(32768),
			"llama.embedding_length":                 uint32(tinyWidth),
			"llama.feed_forward_length":              uint32(tinyHidden),
			"llama.vocab_size":                       uint32(len(tokens)),
			"llama.attention.head_count":             uint32(tinyHeads),
			"llama.attention.head_count_kv":          uint32(tinyHeads),
			"llama.attention.layer_norm_rms_epsilon": float32(1e-5),
			"llama.rope.dimension_count":             uint32(tinyWidth / tinyHeads),
			"tokenizer.chat_template":                tinyTemplate,
			"tokenizer.ggml.model":                   "llama",
			"tokenizer.ggml.tokens":                  tokens,
			"tokenizer.ggml.token_type":              types,
			"tokenizer.ggml.scores":                  make([]float32, len(tokens)),
			"tokenizer.ggml.unknown_token_id":        uint32(slices.Index(tokens, "<unk>")),
			"tokenizer.ggml.bos_token_id":            uint32(slices.Index(tokens, "<s>")),
			"tokenizer.ggml.eos_token_id":            uint32(slices.Index(tokens, "<|im_end|>")),
		},
		Tensors: tinyTensors(tokens),
	}
}

// wordStart is SentencePiece's mark for a leading space.
const wordStart = "▁"

func tinyVocabulary() (tokens []string, types []int32) {
	const normal, unknown, control, rawByte = 1, 2, 3, 6
	add := func(kind int32, texts ...string) {
		for _, text := range texts {
			if !slices.Contains(tokens, text) {
				tokens, types = append(tokens, text), append(types, kind)
			}
		}
	}
	add(unknown, "<unk>")
	add(control, "<s>", "</s>", "<|im_start|>", "<|im_end|>")
	for value := range 256 {
		add(rawByte, fmt.Sprintf("<0x%02X>", value))
	}
	// The tokenizer reaches a word only by merging through its prefixes.
	for word := range strings.FieldsSeq(tinyWords) {
		for length := range len(word) + 1 {
			add(normal, wordStart+word[:length])
		}
	}
	return tokens, types
}

func tinyTensors(tokens []string) []Tensor {
	random := rand.New(rand.NewPCG(1, 2))
	noise := func(scale float32) func(int) float32 {
		return func(int) float32 { return (2*random.Float32() - 1) * scale }
	}
	one := func(int) float32 { return 1 }
	var tensors []Tensor
	add := func(name string, valueInRow func(row int) float32, columns, rows int) {
		tensor := Tensor{Name: name + ".weight", Shape: []uint64{uint64(columns), uint64(rows)}}
		if rows == 1 {
			tensor.Shape = tensor.Shape[:1]
		}
		for index := range columns * rows {
			tensor.Data = binary.LittleEndian.AppendUint32(tensor.Data, math.Float32bits(valueInRow(index/columns)))
		}
		tensors = append(tensors, tensor)
	}

	add("token_embd", noise(1), tinyWidth, len(tokens))
	add("output_norm", one, tinyWidth, 1)
	// Only whole words get output weights, so that one of them always has the top logit.
	isWord := map[string]bool{}
	for word := range strings.FieldsSeq(tinyWords) {
		isWord[wordStart+word] = true
	}
	add("output", func(row int) float32 {
		if isWord[tokens[row]] {
			return noise(1)(row)
		}
		return 0
	}, tinyWidth, len(tokens))
	for layer := range tinyLayers {
		block := fmt.Sprintf("blk.%d.", layer)
		add(block+"attn_norm", one, tinyWidth, 1)
		add(block+"ffn_norm", one, tinyWidth, 1)
		// Sharp attention makes the next word depend on the context, which keeps the text out of short loops.
		add(block+"attn_q", noise(0.4), tinyWidth, tinyWidth)
		add(block+"attn_k", noise(0.4), tinyWidth, tinyWidth)
		add(block+"attn_v", noise(0.2), tinyWidth, tinyWidth)
		add(block+"attn_output", noise(0.2), tinyWidth, tinyWidth)
		add(block+"ffn_gate", noise(0.1), tinyWidth, tinyHidden)
		add(block+"ffn_up", noise(0.1), tinyWidth, tinyHidden)
		add(block+"ffn_down", noise(0.1), tinyHidden, tinyWidth)
	}
	return tensors
}
