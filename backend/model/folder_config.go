package model

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// config is a Transformers config.json.
type config struct {
	Architecture string `json:"model_type"`
	Quantization struct {
		Method string `json:"quant_method"`
		Bits   int    `json:"bits"`
	} `json:"quantization_config"`
	Text *shape `json:"text_config"` // of a model that also sees or hears
	shape
}

type shape struct {
	Layers      int64    `json:"num_hidden_layers"`
	LayerTypes  []string `json:"layer_types"`
	Context     int      `json:"max_position_embeddings"`
	Width       int64    `json:"hidden_size"`
	Heads       int64    `json:"num_attention_heads"`
	CacheHeads  int64    `json:"num_key_value_heads"`
	HeadWidth   int64    `json:"head_dim"`
	LatentWidth int64    `json:"kv_lora_rank"`
	RotaryWidth int64    `json:"qk_rope_head_dim"`

	Window           int64 `json:"sliding_window"`
	Chunk            int64 `json:"attention_chunk_size"`
	GlobalCacheHeads int64 `json:"num_global_key_value_heads"`
	GlobalHeadWidth  int64 `json:"global_head_dim"`
	SharingLayers    int64 `json:"num_kv_shared_layers"`

	// Each family has its own names for these two counts.
	Experts       int64 `json:"num_experts"`
	LocalExperts  int64 `json:"num_local_experts"`
	RoutedExperts int64 `json:"n_routed_experts"`
	MoEExperts    int64 `json:"moe_num_experts"`
	UsedPerTok    int64 `json:"num_experts_per_tok"`
	UsedPerToken  int64 `json:"num_experts_per_token"`
	PerToken      int64 `json:"experts_per_token"`
	TopKExperts   int64 `json:"top_k_experts"`
	MoETopK       int64 `json:"moe_top_k"`
	MoETopk       int64 `json:"moe_topk"`
	MoEK          int64 `json:"moe_k"`
}

// readConfig returns what it can read: each missing value costs one fact.
func readConfig(folder string) config {
	var c config
	_ = readJSON(filepath.Join(folder, configName), &c)
	if c.Text != nil {
		c.shape = *c.Text
	}
	return c
}

func (c config) addFacts(m *Anatomy, tensors map[string]tensor) {
	m.Architecture, m.Layers, m.ContextTokens = c.Architecture, int(c.Layers), c.Context
	m.cache = c.cache()
	m.KVBytesPerToken = m.cache.bytesPerToken()
	c.weigh(m, tensors)
	if m.Quantization = strings.ToUpper(c.Quantization.Method); m.Quantization != "" {
		if c.Quantization.Bits > 0 {
			m.Quantization += fmt.Sprintf("-%dbit", c.Quantization.Bits)
		}
		return // packed tensors do not show how many weights they hold
	}
	weights := map[string]int64{}
	for _, t := range tensors {
		weights[t.Type] += lo.Product(t.Shape)
	}
	m.Parameters = lo.Sum(lo.Values(weights))
	m.Quantization = lo.MaxBy(slices.Sorted(maps.Keys(weights)), func(a, b string) bool { return weights[a] > weights[b] })
}

// cache lays out what each layer keeps; nil for an unknown architecture or kind of layer.
func (c config) cache() *cache {
	known, ok := attentionOf(c.Architecture)
	if !ok || c.Heads <= 0 {
		return nil
	}
	heads, width := cmp.Or(c.CacheHeads, c.Heads), cmp.Or(c.HeadWidth, c.Width/c.Heads)
	full := cmp.Or(c.GlobalCacheHeads, heads) * cmp.Or(c.GlobalHeadWidth, width)
	window := cmp.Or(c.Window, c.Chunk, known.window)
	kept := &cache{}
	for layer := range int(min(c.Layers-c.SharingLayers, maxLayers)) {
		kind := "full_attention"
		if layer < len(c.LayerTypes) {
			kind = c.LayerTypes[layer]
		} else if known.slides(layer) {
			kind = "sliding_attention"
		}
		switch {
		case kind == "linear_attention", kind == "mamba", kind == "conv": // a small state of fixed size
		case c.LatentWidth > 0:
			kept.layers = append(kept.layers, cacheLayer{keys: c.LatentWidth + c.RotaryWidth})
		case kind == "full_attention", kind == "attention":
			kept.layers = append(kept.layers, cacheLayer{keys: full, values: full})
		case kind == "sliding_attention", kind == "chunked_attention":
			kept.layers = append(kept.layers, cacheLayer{keys: heads * width, values: heads * width, window: window})
		default:
			return nil
		}
	}
	return kept
}

// idleParts are not read in decoding text, or only by the row.
var idleParts = []string{"visual", "vision_tower", "vision_model", "audio_tower", "mtp", "embed_tokens_per_layer"}

// weigh sorts the weights by how much of each a decoded token reads.
func (s shape) weigh(m *Anatomy, tensors map[string]tensor) {
	hasOutput := lo.SomeBy(lo.Keys(tensors), func(name string) bool { return strings.Contains(name, "lm_head.") })
	experts := cmp.Or(s.Experts, s.LocalExperts, s.RoutedExperts, s.MoEExperts)
	used := cmp.Or(s.UsedPerTok, s.UsedPerToken, s.PerToken, s.TopKExperts, s.MoETopK, s.MoETopk, s.MoEK)
	for name, t := range tensors {
		parts := strings.Split(name, ".")
		switch bytes := t.Offsets[1] - t.Offsets[0]; {
		case hasOutput && slices.Contains(parts, "embed_tokens"), lo.Some(parts, idleParts):
			m.keptBytes += bytes
		case lo.Some(parts, []string{"experts", "moe"}) && used > 0 && used < experts:
			m.ExpertBytes += bytes
		case lo.Some(parts, []string{"embed_tokens", "lm_head"}):
			m.keptBytes, m.keptActiveBytes, m.ActiveBytes = m.keptBytes+bytes, m.keptActiveBytes+bytes, m.ActiveBytes+bytes
		default:
			m.ActiveBytes += bytes
		}
	}
	if m.ExpertBytes > 0 {
		m.ActiveBytes += int64(float64(m.ExpertBytes) * float64(used) / float64(experts))
	}
}
