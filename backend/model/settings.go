package model

import (
	"cmp"
	"strconv"
	"strings"

	"assay/internal/flags"
)

// Defaults of llama-server.
const (
	defaultMicroBatch = 512
	defaultSlots      = 4
	// defaultDraftTokens is that of b9222. Later builds draft fewer.
	defaultDraftTokens = 16
)

// Settings is what a launch says that decides the memory it takes. Zero values are the engine's defaults.
type Settings struct {
	ContextTokens      int // over all slots
	Slots              int
	SharedCache        bool // the slots share one cache
	MicroBatch         int
	FullWindows        bool // windowed layers keep the whole context
	KeyType, ValueType string
	Quantization       string // applied on loading

	Speculation                  string // its kinds
	DraftTokens                  int    // the most at a time
	DraftKeyType, DraftValueType string
}

// ReadSettings reads an engine's arguments, in any of their spellings.
func ReadSettings(dialect flags.Dialect, args []string) Settings {
	value := func(name string) string {
		if flag, _ := dialect.Find(args, name); len(flag.Values) > 0 {
			return flag.Values[0]
		}
		return ""
	}
	isOn := func(name string) bool {
		flag, given := dialect.Find(args, name)
		return given && !strings.Contains(flag.Name, "-no-")
	}
	s := Settings{
		ContextTokens: count(cmp.Or(value("--ctx-size"), value("--max-model-len"))),
		Slots:         count(value("--parallel")),
		SharedCache:   isOn("--kv-unified"),
		MicroBatch:    count(value("--ubatch-size")),
		FullWindows:   isOn("--swa-full"),
		KeyType:       cmp.Or(value("--cache-type-k"), value("--kv-cache-dtype")),
		ValueType:     cmp.Or(value("--cache-type-v"), value("--kv-cache-dtype")),
		Quantization:  value("--quantization"),

		Speculation:    value("--spec-type"),
		DraftTokens:    count(value("--spec-draft-n-max")),
		DraftKeyType:   value("--spec-draft-type-k"),
		DraftValueType: value("--spec-draft-type-v"),
	}
	if s.Slots == 0 && value("--ctx-size") != "" {
		s.Slots, s.SharedCache = defaultSlots, true
	}
	return s
}

// count also reads vLLM's 32k and 32K. What is no count, such as "auto" or -1, is 0.
func count(text string) int {
	unit := 1.0
	for suffix, worth := range map[string]float64{"k": 1e3, "K": 1 << 10, "m": 1e6, "M": 1 << 20} {
		if digits, has := strings.CutSuffix(text, suffix); has {
			text, unit = digits, worth
		}
	}
	if number, err := strconv.ParseFloat(text, 64); err == nil && number > 0 {
		return int(min(number*unit, 1<<30))
	}
	return 0
}
