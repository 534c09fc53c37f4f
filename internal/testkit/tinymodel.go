package testkit

import (
	"encoding/binary"
	"fmt"
	"maps"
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
	return OddModel(t, Plain)
}

// Oddity is a way in which real models differ from a plain one.
type Oddity string

// The oddities.
const (
	Plain Oddity = "plain"
	// Hybrid has a recurrent layer, and SlidingWindow layers that look back 128 tokens. Neither can rewind its cache.
	Hybrid        Oddity = "hybrid"
	SlidingWindow Oddity = "sliding-window"
	// BrokenCharacters writes bytes that belong in the middle of a character.
	BrokenCharacters Oddity = "broken-characters"
	// NotANumber has an output weight of NaN for each token, as a bad quantization can.
	NotANumber Oddity = "nan"
)

func (o Oddity) layers() int {
	if o == SlidingWindow {
		return 6 // the sixth sees all, and llama.cpp needs one that does
	}
	return tinyLayers
}

// OddModel is TinyModel with an oddity.
func OddModel(t testing.TB, oddity Oddity) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tiny.gguf")
	content, _ := tinyFiles.LoadOrStore(oddity, sync.OnceValue(func() []byte { return tinyGGUF(oddity).Bytes() }))
	if err := os.WriteFile(path, content.(func() []byte)(), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

var tinyFiles sync.Map // Oddity to func() []byte

const (
	tinyWidth, tinyHidden, tinyHeads, tinyLayers = 128, 128, 2, 2

	tinyConvolution = 3

	tinyWords = `about after again air apple bird blue boat book bread bridge cat city cold dark door
		early earth fire fish garden gold hill home horse ice iron king lake leaf long milk moon
		music night north ocean open paper quiet rain red road salt sand ship snow song south star
		summer sun table tower tree under valley warm wheel wind winter wood year yellow`
	tinyTemplate = "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n{% endfor %}" +
		"{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)

func tinyGGUF(oddity Oddity) GGUF {
	tokens, types := tinyVocabulary()
	file := GGUF{
		Metadata: map[string]any{
			"general.architecture":                   "llama",
			"general.name":                           "tiny",
			"general.file_type":                      uint32(0),
			"llama.block_count":                      uint32(oddity.layers()),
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
		Tensors: tinyTensors(tokens, oddity),
	}
	switch oddity {
	case Hybrid:
		file.Metadata["llama.shortconv.l_cache"] = uint32(tinyConvolution)
		file.Metadata["llama.attention.head_count_kv"] = []int32{0, tinyHeads}
		file.setArchitecture("lfm2")
	case SlidingWindow:
		file.Metadata["llama.attention.sliding_window"] = uint32(128)
		file.setArchitecture("gemma3")
	}
	return file
}

func (g GGUF) setArchitecture(name string) {
	g.Metadata["general.architecture"] = name
	for _, key := range slices.Collect(maps.Keys(g.Metadata)) {
		if rest, own := strings.CutPrefix(key, "llama."); own {
			g.Metadata[name+"."+rest] = g.Metadata[key]
			delete(g.Metadata, key)
		}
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

func tinyTensors(tokens []string, oddity Oddity) []Tensor {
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
	if oddity == Hybrid {
		add("token_embd_norm", one, tinyWidth, 1)
	} else {
		add("output_norm", one, tinyWidth, 1)
	}
	// Only whole words get output weights, so that one of them always has the top logit.
	isWord := map[string]bool{}
	for word := range strings.FieldsSeq(tinyWords) {
		isWord[wordStart+word] = true
	}
	add("output", func(row int) float32 {
		if oddity == NotANumber {
			return float32(math.NaN())
		}
		if oddity == BrokenCharacters && strings.HasPrefix(tokens[row], "<0x9") {
			return noise(4)(row)
		}
		if isWord[tokens[row]] {
			return noise(1)(row)
		}
		return 0
	}, tinyWidth, len(tokens))
	for layer := range oddity.layers() {
		block := fmt.Sprintf("blk.%d.", layer)
		add(block+"attn_norm", one, tinyWidth, 1)
		add(block+"ffn_norm", one, tinyWidth, 1)
		if oddity == Hybrid && layer == 0 {
			add(block+"shortconv.conv", noise(0.5), tinyConvolution, tinyWidth)
			add(block+"shortconv.in_proj", noise(0.3), tinyWidth, 3*tinyWidth)
			add(block+"shortconv.out_proj", noise(0.1), tinyWidth, tinyWidth)
		} else {
			// Sharp attention makes the next word depend on the context, which keeps the text out of short loops.
			add(block+"attn_q", noise(0.4), tinyWidth, tinyWidth)
			add(block+"attn_k", noise(0.4), tinyWidth, tinyWidth)
			add(block+"attn_v", noise(0.2), tinyWidth, tinyWidth)
			add(block+"attn_output", noise(0.2), tinyWidth, tinyWidth)
		}
		if oddity == SlidingWindow || oddity == Hybrid && layer > 0 {
			add(block+"attn_q_norm", one, tinyWidth/tinyHeads, 1)
			add(block+"attn_k_norm", one, tinyWidth/tinyHeads, 1)
		}
		if oddity == SlidingWindow {
			add(block+"post_attention_norm", one, tinyWidth, 1)
			add(block+"post_ffw_norm", one, tinyWidth, 1)
		}
		add(block+"ffn_gate", noise(0.1), tinyWidth, tinyHidden)
		add(block+"ffn_up", noise(0.1), tinyWidth, tinyHidden)
		add(block+"ffn_down", noise(0.1), tinyHidden, tinyWidth)
	}
	return tensors
}
