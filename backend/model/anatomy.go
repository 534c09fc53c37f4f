package model

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/record"
)

// Anatomy is a model with what planning a launch needs beyond its identity.
type Anatomy struct {
	record.Model
	// ExpertBytes is the part of the weights that routed experts hold.
	ExpertBytes int64
	// Drafts says that the file has layers that predict further tokens (MTP).
	Drafts bool
	// Temperature is the file's own, which llama-server prefers to its default.
	Temperature *float32

	cache *cache   // nil for an architecture that the formulas do not cover
	draft *Anatomy // a model that is loaded beside it
	// What an engine that quantizes on loading leaves as it is, of Bytes and of ActiveBytes.
	keptBytes, keptActiveBytes int64
}

// Inspect reads a model's anatomy from its header. For a model that is not on
// this machine, it is as much as the record tells.
func Inspect(m record.Model) Anatomy {
	if len(m.Files) > 0 {
		if found, err := examine(m.Files[0].Path); err == nil {
			return found
		}
	}
	return recorded(m)
}

// WithDraft returns the model with a draft model beside it, if there is one.
func (a Anatomy) WithDraft(draft *record.Model) Anatomy {
	if draft != nil {
		a.draft = new(Inspect(*draft))
	}
	return a
}

func recorded(m record.Model) Anatomy {
	a := Anatomy{Model: m}
	if m.KVBytesPerToken > 0 {
		a.cache = &cache{layers: []cacheLayer{{keys: m.KVBytesPerToken / halfBytes}}}
	}
	return a
}

// Rewinds says that the model is known to keep all its context, so that an engine can go back to any place in it.
func (a Anatomy) Rewinds() bool {
	forgets := func(layer cacheLayer) bool { return layer.window > 0 || layer.ratio > 0 || layer.keys == 0 }
	return a.cache != nil && a.cache.stateBytes == 0 && !slices.ContainsFunc(a.cache.layers, forgets)
}

// Forgets says why the model is known not to rewind, or is "".
func (a Anatomy) Forgets() record.Forgetting {
	switch {
	case a.cache == nil || a.Rewinds():
		return ""
	case a.cache.stateBytes == 0 && slices.ContainsFunc(a.cache.layers, func(l cacheLayer) bool { return l.window > 0 }):
		return record.SlidingWindow
	}
	return record.RecurrentState
}

const convertedMark = " as "

// loadedBits is the width of a weight under the methods that vLLM applies while it loads.
var loadedBits = map[string]float64{
	"fp8": 8, "ptpc_fp8": 8, "mxfp8": 8.25, "bitsandbytes": 4.5, "mxfp4": 4.25, "sym_int4": 4.25,
}

// Loaded is the model as an engine holds it that quantizes it on loading, such as "BF16 as FP8".
// The size for a method of unknown width is unknown. Where the files are
// quantized already, the method only chooses a kernel, and changes nothing.
func (a Anatomy) Loaded(method string) Anatomy {
	stored := map[string]float64{"BF16": 16, "F16": 16, "F32": 32}[a.Quantization]
	if method == "" || strings.EqualFold(method, "none") || stored == 0 {
		return a
	}
	a.Quantization += convertedMark + strings.ToUpper(method)
	bits, known := loadedBits[strings.ToLower(method)]
	if !known {
		a.Bytes, a.ActiveBytes = 0, 0
		return a
	}
	shrink := func(bytes, kept int64) int64 { return kept + int64(float64(bytes-kept)*bits/stored) }
	a.Bytes, a.ActiveBytes = shrink(a.Bytes, a.keptBytes), shrink(a.ActiveBytes, a.keptActiveBytes)
	return a
}

// StoredQuantization is the files' own part of a label that Loaded gave.
func StoredQuantization(label string) string {
	stored, _, _ := strings.Cut(label, convertedMark)
	return stored
}

// attention is what llama.cpp knows of an architecture's cache and its files do not say.
type attention struct {
	windows bool  // some layers may attend to a window only
	period  int64 // every so many layers attends to all; 0 where the file lists them, or none does
	window  int64 // where the file gives none
}

// architectures holds those whose cache the formulas cover, as llama.cpp's
// src/models lays it out. Any other's is unknown: new ones often keep theirs in a new way.
var architectures = withPlain(map[string]attention{
	"afmoe":     {windows: true, period: 4},
	"cohere2":   {windows: true, period: 4},
	"deepseek4": {windows: true},
	"exaonemoe": {windows: true, period: 4, window: 128},
	"gemma2":    {windows: true, period: 2, window: 4096},
	"gemma3":    {windows: true, period: 6},
	"gemma3n":   {windows: true, period: 5},
	"gemma4":    {windows: true},
	"gptoss":    {windows: true, period: 2},
	"llama4":    {windows: true, period: 4, window: 8192},
	"mimo2":     {windows: true},
	"olmo2":     {windows: true, period: 4},
	"olmo3":     {windows: true, period: 4},
	"step35":    {windows: true},
}, `apertus arcee arctic baichuan bailingmoe bailingmoe2 bitnet bloom chatglm cohere commandr dbrx deci deepseek
	deepseek2 deepseekv2 deepseekv3 dflash dots1 eagle3
	ernie45 ernie45moe exaone falcon falconh1 gemma glm4 glm4moe gpt2 gptj
	gptneox granite granitehybrid granitemoe grok hunyuandense hunyuanmoe internlm2 jamba lfm2 lfm2moe llama mamba
	mamba2 minicpm minimaxm2 mistral mistral3 mistral4 mixtral mpt nemotron nemotronh nemotronhmoe olmo olmoe openelm
	phi phi2 phi3 phimoe qwen qwen2 qwen25vl qwen2moe qwen2vl qwen3 qwen35 qwen35moe qwen3moe qwen3next qwen3vl
	qwen3vlmoe seedoss smollm3 stablelm starcoder starcoder2`)

func withPlain(known map[string]attention, plain string) map[string]attention {
	for name := range strings.FieldsSeq(plain) {
		known[name] = attention{}
	}
	return known
}

// attentionOf takes a GGUF's name for an architecture, or Transformers', which differ in punctuation.
func attentionOf(architecture string) (attention, bool) {
	name := strings.NewReplacer("_", "", "-", "").Replace(strings.TrimSuffix(architecture, "_text"))
	known, ok := architectures[name]
	return known, ok
}

func (a attention) slides(layer int) bool {
	return a.windows && (a.period == 0 || int64(layer+1)%a.period != 0)
}

// cache is what a model keeps of its context.
type cache struct {
	layers     []cacheLayer
	mtpLayers  []cacheLayer // kept only while they draft
	stateBytes int64        // of the recurrent layers, for each slot
	perSlot    bool         // slots never share it
}

// cacheLayer is one layer's KV cache.
type cacheLayer struct {
	keys, values int64 // numbers in a cell
	window       int64 // tokens that it looks back on; 0 for all
	ratio        int64 // tokens that share a cell; 0 for one each
}

const halfBytes = 2

// cacheTypes gives the bytes of a number in each type of cache.
var cacheTypes = map[string]float64{
	"": halfBytes, "f32": 4, "f16": halfBytes, "bf16": halfBytes,
	// llama.cpp's blocks hold 32.
	"q8_0": 34.0 / 32, "q6_0": 26.0 / 32, "q5_1": 24.0 / 32, "q5_0": 22.0 / 32, "q4_1": 20.0 / 32, "q4_0": 18.0 / 32,
	"iq4_nl": 18.0 / 32,
	// vLLM's, less the few bytes of scale for each head. TurboQuant's are the mean of key and value.
	"auto": halfBytes, "float16": halfBytes, "bfloat16": halfBytes,
	"fp8": 1, "fp8_e4m3": 1, "fp8_e5m2": 1, "fp8_inc": 1, "fp8_ds_mla": 656.0 / 576,
	"fp8_per_token_head": 1, "int8_per_token_head": 1, "int4_per_token_head": 0.5,
	"nvfp4": 4.5 / 8, "nvfp4_4over6": 4.5 / 8,
	"turboquant_k8v4": 6.0 / 8, "turboquant_4bit_nc": 4.0 / 8, "turboquant_k3v4_nc": 3.5 / 8, "turboquant_3bit_nc": 3.0 / 8,
}

// bytesPerToken is how a 16-bit cache grows. Windows and recurrent states do not.
func (c *cache) bytesPerToken() int64 {
	if c == nil {
		return 0
	}
	var sum int64
	for _, layer := range c.layers {
		if layer.window == 0 {
			sum += halfBytes * (layer.keys + layer.values) / max(layer.ratio, 1)
		}
	}
	return max(sum, 0)
}

// bytes follows llama.cpp. Slots that share a cache are one stream of the whole
// context; otherwise each has a stream of its part. A windowed layer holds one
// window for each of its stream's slots, and one micro-batch.
func (c *cache) bytes(s Settings) (bytes uint64, known bool) {
	keyBytes, valueBytes := cacheTypes[s.KeyType], cacheTypes[s.ValueType]
	if c == nil || keyBytes == 0 || valueBytes == 0 {
		return 0, false
	}
	slots := int64(max(s.Slots, 1))
	streams, sharers := slots, int64(1)
	if s.SharedCache {
		streams, sharers = 1, slots
	}
	tokens := padded(int64(s.ContextTokens) / streams)
	if c.perSlot {
		streams, sharers = slots, 1
	}
	sum := float64(slots) * float64(c.stateBytes)
	for _, layer := range c.layers {
		cells := padded(tokens / max(layer.ratio, 1))
		if layer.window > 0 && !s.FullWindows {
			cells = padded(min(tokens, layer.window*sharers+int64(cmp.Or(s.MicroBatch, defaultMicroBatch))))
		}
		sum += float64(streams) * float64(cells) * (float64(layer.keys)*keyBytes + float64(layer.values)*valueBytes)
	}
	return uint64(min(max(sum, 0), 1<<60)), true
}

// draftingBytes is what speculation adds to the cache: that of the draft model or of the MTP layers.
// With a draft head, a recurrent model also keeps a state for each drafted token, to go back to.
func (a Anatomy) draftingBytes(s Settings) (bytes uint64, known bool) {
	drafter, method := a, s.Speculation
	if a.draft != nil {
		drafter = *a.draft
		method = cmp.Or(method, lo.Ternary(drafter.Drafts, "mtp", drafter.Architecture))
	}
	kept := &cache{}
	switch {
	case strings.Contains(method, "mtp") && drafter.cache != nil:
		kept.layers = drafter.cache.mtpLayers
	case a.draft != nil:
		kept = drafter.cache
	}
	s.KeyType, s.ValueType = s.DraftKeyType, s.DraftValueType
	bytes, known = kept.bytes(s)
	if a.cache != nil && headMethod.MatchString(method) {
		states := cache{stateBytes: a.cache.stateBytes * int64(min(cmp.Or(s.DraftTokens, defaultDraftTokens), 1024))}
		extra, _ := states.bytes(Settings{Slots: s.Slots})
		bytes += extra
	}
	return bytes, known
}

// headMethod matches the kinds of speculation for which llama.cpp keeps those states.
var headMethod = regexp.MustCompile(`mtp|eagle3|dflash|dspark`)

func padded(cells int64) int64 { return (cells + 255) / 256 * 256 }
