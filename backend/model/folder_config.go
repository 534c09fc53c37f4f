package model

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/record"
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
	Layers        int64    `json:"num_hidden_layers"`
	LayerTypes    []string `json:"layer_types"`
	Context       int      `json:"max_position_embeddings"`
	Width         int64    `json:"hidden_size"`
	Heads         int64    `json:"num_attention_heads"`
	CacheHeads    int64    `json:"num_key_value_heads"`
	HeadWidth     int64    `json:"head_dim"`
	LatentWidth   int64    `json:"kv_lora_rank"`
	RotaryWidth   int64    `json:"qk_rope_head_dim"`
	UsedExperts   int64    `json:"num_experts_per_tok"`
	Experts       int64    `json:"num_experts"`
	LocalExperts  int64    `json:"num_local_experts"`
	RoutedExperts int64    `json:"n_routed_experts"`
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

func (c config) addFacts(m *record.Model, tensors map[string]tensor) {
	m.Architecture, m.Layers, m.ContextTokens = c.Architecture, int(c.Layers), c.Context
	m.KVBytesPerToken = max(0, c.cacheBytesPerToken())
	m.ActiveBytes = c.activeBytes(tensors)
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

func (s shape) cacheBytesPerToken() int64 {
	layers := s.Layers
	if len(s.LayerTypes) > 0 {
		layers = int64(lo.Count(s.LayerTypes, "full_attention") + lo.Count(s.LayerTypes, "attention"))
	}
	if s.LatentWidth > 0 {
		return 2 * layers * (s.LatentWidth + s.RotaryWidth)
	}
	if s.Heads <= 0 {
		return 0
	}
	return 2 * layers * 2 * cmp.Or(s.CacheHeads, s.Heads) * cmp.Or(s.HeadWidth, s.Width/s.Heads)
}

func (s shape) activeBytes(tensors map[string]tensor) int64 {
	hasOutput := lo.SomeBy(lo.Keys(tensors), func(name string) bool { return strings.Contains(name, "lm_head.") })
	experts := cmp.Or(s.Experts, s.LocalExperts, s.RoutedExperts)
	var dense, routed int64
	for name, t := range tensors {
		parts := strings.Split(name, ".")
		switch bytes := t.Offsets[1] - t.Offsets[0]; {
		case hasOutput && slices.Contains(parts, "embed_tokens"), lo.Some(parts, []string{"visual", "vision_tower", "audio_tower", "mtp"}):
		case slices.Contains(parts, "experts") && s.UsedExperts > 0 && s.UsedExperts < experts:
			routed += bytes
		default:
			dense += bytes
		}
	}
	if routed == 0 {
		return dense
	}
	return dense + int64(float64(routed)*float64(s.UsedExperts)/float64(experts))
}
