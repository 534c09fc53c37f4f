package model

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	gguf "github.com/gpustack/gguf-parser-go"
)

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

// expertBytes is the weights of the routed experts.
func (h header) expertBytes() (sum int64) {
	for _, tensor := range h.TensorInfos {
		if strings.Contains(tensor.Name, "_exps") {
			sum += int64(tensor.Bytes())
		}
	}
	return sum
}

// drafts goes by the tensors: many files name drafting layers that were left out of them.
func (h header) drafts() bool {
	return slices.ContainsFunc(h.TensorInfos, func(t gguf.GGUFTensorInfo) bool { return strings.Contains(t.Name, ".nextn.") })
}

// cache lays out what each layer keeps; nil for an unknown architecture.
func (h header) cache(path string) *cache {
	known, ok := attentionOf(h.architecture)
	ratios, err := h.skippedList(path, "attention.compress_ratios")
	if !ok || err != nil {
		return nil
	}
	recurrent, attends := map[int]bool{}, map[int]bool{}
	for _, tensor := range h.TensorInfos {
		if layer, part, ok := layerOf(tensor.Name); ok {
			attends[layer] = attends[layer] || strings.HasPrefix(part, "attn_output.")
			recurrent[layer] = recurrent[layer] || strings.HasPrefix(part, "ssm_")
		}
	}
	c := &cache{}
	for layer := range h.decodingLayers() - int(h.number("attention.shared_kv_layers", 0)) {
		if recurrent[layer] {
			c.stateBytes += h.stateBytes()
		}
		if !attends[layer] && recurrent[layer] {
			continue
		}
		kept := h.cacheLayer(layer, h.window(known, layer))
		if layer < len(ratios) {
			kept.values, c.perSlot = 0, true
			c.layers = append(c.layers, h.compressed(int64(ratios[layer]), kept.keys)...)
		}
		c.layers = append(c.layers, kept)
	}
	if h.drafts() {
		for i := range int(min(h.number("nextn_predict_layers", 0), maxLayers)) {
			c.mtpLayers = append(c.mtpLayers, h.cacheLayer(max(h.decodingLayers(), 0)+i, 0))
		}
	}
	return c
}

// window is how far a layer looks back; 0 for all the way.
func (h header) window(known attention, layer int) int64 {
	const size, pattern = "attention.sliding_window", "attention.sliding_window_pattern"
	if _, stated := h.Header.MetadataKV.Get(h.architecture + "." + size); stated {
		known.window = h.number(size, layer)
	}
	var slides bool
	if listed, _ := h.Header.MetadataKV.Get(h.architecture + "." + pattern); listed.ValueType == gguf.GGUFMetadataValueTypeArray {
		slides = known.windows && h.number(pattern, layer) != 0
	} else {
		known.period = cmp.Or(h.number(pattern, 0), known.period)
		slides = known.slides(layer)
	}
	if slides {
		return known.window
	}
	return 0
}

func (h header) cacheLayer(layer int, window int64) cacheLayer {
	if h.number("attention.key_length_mla", 0) > 0 { // latent attention keeps one compressed vector
		return cacheLayer{keys: h.number("attention.kv_lora_rank", 0) + h.number("rope.dimension_count", 0)}
	}
	heads := h.number("attention.head_count", layer)
	if heads == 0 {
		return cacheLayer{}
	}
	even := h.number("embedding_length", 0) / heads
	if _, grouped := h.Header.MetadataKV.Get(h.architecture + ".attention.head_count_kv"); grouped {
		heads = h.number("attention.head_count_kv", layer)
	}
	width := func(key string) int64 {
		if own := h.number(key+"_swa", 0); window > 0 && own > 0 {
			return own
		}
		return cmp.Or(h.number(key, 0), even)
	}
	return cacheLayer{keys: heads * width("attention.key_length"), values: heads * width("attention.value_length"), window: window}
}

// compressed is what a layer of DeepSeek-V4 keeps beyond its window: one key
// for every so many tokens, and at the finer ratio an index of them.
func (h header) compressed(ratio, keys int64) []cacheLayer {
	const indexed = 4
	switch ratio {
	case 0:
		return nil
	case indexed:
		return []cacheLayer{{keys: keys + h.number("attention.indexer.key_length", 0), ratio: ratio}}
	default:
		return []cacheLayer{{keys: keys, ratio: ratio}}
	}
}

// stateBytes is a recurrent layer's convolution and state, which are kept in 32 bits.
func (h header) stateBytes() int64 {
	inner, state := h.number("ssm.inner_size", 0), h.number("ssm.state_size", 0)
	convolution := max(h.number("ssm.conv_kernel", 0)-1, 0) * (inner + 2*h.number("ssm.group_count", 0)*state)
	return 4 * (convolution + inner*state)
}
