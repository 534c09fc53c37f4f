package model

import (
	"cmp"
	"fmt"
	"math"

	"assay/backend/record"
	"assay/internal/format"
)

// FitVerdict says whether a model fits a device's memory.
type FitVerdict string

// The verdicts of an Estimate.
const (
	Fits     FitVerdict = "fits"
	Tight    FitVerdict = "tight" // too little is left for the engine's own buffers
	TooLarge FitVerdict = "too-large"
	Unknown  FitVerdict = "unknown"
)

const (
	// defaultContextTokens is the least that llama.cpp and Ollama shrink a context to.
	defaultContextTokens = 4096
	// tightShare of the memory leaves the rest for compute buffers and the driver.
	tightShare = 0.9
)

// Estimate is the memory that a model needs when all of it is on the device, with a 16-bit KV cache.
type Estimate struct {
	Verdict       FitVerdict `json:"verdict"`
	WeightsBytes  uint64     `json:"weights_bytes,omitempty"`
	CacheBytes    uint64     `json:"cache_bytes,omitempty"` // 0 if the model does not say
	ContextTokens int        `json:"context_tokens"`
	CapacityBytes uint64     `json:"capacity_bytes,omitempty"`
}

// Fit estimates whether the weights and the KV cache of contextTokens, over all
// slots, fit capacityBytes. A context of 0 is an engine's default; a capacity of 0 is unknown.
func Fit(m record.Model, contextTokens int, capacityBytes uint64) Estimate {
	if contextTokens <= 0 {
		contextTokens = min(defaultContextTokens, cmp.Or(m.ContextTokens, defaultContextTokens))
	}
	e := Estimate{
		WeightsBytes:  uint64(max(0, m.Bytes)),
		CacheBytes:    uint64(math.Min(float64(max(0, m.KVBytesPerToken))*float64(contextTokens), 1<<60)),
		ContextTokens: contextTokens,
		CapacityBytes: capacityBytes,
	}
	switch needed := e.WeightsBytes + e.CacheBytes; {
	case e.WeightsBytes == 0 || capacityBytes == 0:
		e.Verdict = Unknown
	case needed > capacityBytes:
		e.Verdict = TooLarge
	case float64(needed) > tightShare*float64(capacityBytes):
		e.Verdict = Tight
	default:
		e.Verdict = Fits
	}
	return e
}

// Warns reports whether the user should hear of the estimate before a launch.
func (e Estimate) Warns() bool { return e.Verdict == Tight || e.Verdict == TooLarge }

// String is one sentence for people.
func (e Estimate) String() string {
	if e.WeightsBytes == 0 {
		return "Fit unknown: the model's size is not known yet."
	}
	needs := format.Bytes(e.WeightsBytes) + " of weights and a KV cache of unknown size"
	if e.CacheBytes > 0 {
		needs = fmt.Sprintf("%s of weights and %s of KV cache for %d tokens", format.Bytes(e.WeightsBytes), format.Bytes(e.CacheBytes), e.ContextTokens)
	}
	capacity := format.Bytes(e.CapacityBytes)
	switch e.Verdict {
	case Fits:
		return fmt.Sprintf("Fits, by estimate: %s, in %s.", needs, capacity)
	case Tight:
		return fmt.Sprintf("Tight, by estimate: %s leave little of %s for the engine's buffers.", needs, capacity)
	case TooLarge:
		return fmt.Sprintf("Too large, by estimate: %s exceed %s. Shorten the context, take a smaller quantization, or keep part of it on the CPU.", needs, capacity)
	default:
		return fmt.Sprintf("Fit unknown: the device's memory is not known; the model needs %s.", needs)
	}
}
