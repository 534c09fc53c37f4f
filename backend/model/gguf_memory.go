package model

import (
	"cmp"
	"strconv"
	"strings"

	gguf "github.com/gpustack/gguf-parser-go"
)

// fullAttentionEvery is the period of the layers that attend beyond the
// sliding window, where llama.cpp knows it and the file does not say.
var fullAttentionEvery = map[string]int64{"gemma2": 2, "gemma3": 6, "gemma3n": 5, "gpt-oss": 2, "cohere2": 4}

// decodingLayers leaves out the layers that only draft further tokens.
func (h header) decodingLayers() int {
	return int(min(h.number("block_count", 0)-h.number("nextn_predict_layers", 0), maxLayers))
}

// layerOf splits a tensor's name, such as blk.3.attn_q.weight.
func layerOf(name string) (layer int, part string, ok bool) {
	rest, ok := strings.CutPrefix(name, "blk.")
	number, part, _ := strings.Cut(rest, ".")
	layer, err := strconv.Atoi(number)
	return layer, part, ok && err == nil
}

// activeBytes is the weights that decoding one token reads.
func (h header) activeBytes() int64 {
	_, hasOutput := h.TensorInfos.Get("output.weight")
	layers, used, experts := h.decodingLayers(), h.number("expert_used_count", 0), h.number("expert_count", 0)
	var active float64
	for _, tensor := range h.TensorInfos {
		group, _, _ := strings.Cut(tensor.Name, ".")
		layer, part, inLayer := layerOf(tensor.Name)
		switch {
		case group == "token_embd" && hasOutput, group == "per_layer_token_embd", group == "position_embd":
			// A table of which one row is read. Without an output matrix, token_embd serves as that too.
		case group == "v", group == "a", group == "mm", group == "mtp", inLayer && layers > 0 && layer >= layers:
			// Vision, audio and drafting.
		case strings.Contains(part, "_exps") && used > 0 && used < experts:
			active += float64(tensor.Bytes()) * float64(used) / float64(experts)
		default:
			active += float64(tensor.Bytes())
		}
	}
	return int64(active)
}

// cacheBytesPerToken is how a 16-bit KV cache grows. Recurrent layers, and
// those with a sliding window, keep a state of fixed size and are left out.
func (h header) cacheBytesPerToken() int64 {
	recurrent, attends := map[int]bool{}, map[int]bool{}
	for _, tensor := range h.TensorInfos {
		if layer, part, ok := layerOf(tensor.Name); ok {
			attends[layer] = attends[layer] || strings.HasPrefix(part, "attn_output.")
			recurrent[layer] = recurrent[layer] || strings.HasPrefix(part, "ssm_") || strings.HasPrefix(part, "time_mix")
		}
	}
	var values int64
	for layer := range h.decodingLayers() - int(h.number("attention.shared_kv_layers", 0)) {
		if (attends[layer] || !recurrent[layer]) && !h.slides(layer) {
			values += h.cachedValues(layer)
		}
	}
	return 2 * values
}

func (h header) slides(layer int) bool {
	if h.number("attention.sliding_window", layer) == 0 {
		return false
	}
	const key = "attention.sliding_window_pattern"
	if pattern, _ := h.Header.MetadataKV.Get(h.architecture + "." + key); pattern.ValueType == gguf.GGUFMetadataValueTypeArray {
		return h.number(key, layer) != 0
	}
	period := cmp.Or(h.number(key, 0), fullAttentionEvery[h.architecture], 1)
	return int64(layer+1)%period != 0
}

// cachedValues is how many numbers one layer keeps for a token.
func (h header) cachedValues(layer int) int64 {
	if h.number("attention.key_length_mla", 0) > 0 { // latent attention keeps one compressed vector
		return h.number("attention.kv_lora_rank", 0) + h.number("rope.dimension_count", 0)
	}
	heads := h.number("attention.head_count", layer)
	if heads == 0 {
		return 0
	}
	width := h.number("embedding_length", 0) / heads
	if _, grouped := h.Header.MetadataKV.Get(h.architecture + ".attention.head_count_kv"); grouped {
		heads = h.number("attention.head_count_kv", layer)
	}
	return heads * (cmp.Or(h.number("attention.key_length", 0), width) + cmp.Or(h.number("attention.value_length", 0), width))
}
