package model

import (
	"cmp"
	"fmt"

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
	// tightShareWithBuffers leaves the rest for the driver.
	tightShareWithBuffers = 0.96
)

// Estimate is the memory that a model needs when all of it is on the device.
type Estimate struct {
	Verdict       FitVerdict `json:"verdict"`
	WeightsBytes  uint64     `json:"weights_bytes,omitempty"`
	CacheBytes    uint64     `json:"cache_bytes,omitempty"` // 0 if unknown
	ContextTokens int        `json:"context_tokens"`
	CapacityBytes uint64     `json:"capacity_bytes,omitempty"`
	// BuffersBytes is known only where the engine itself was asked.
	BuffersBytes uint64 `json:"buffers_bytes,omitempty"`

	draftingBytes   uint64 // the part of CacheBytes that speculation adds
	draftingUnknown bool
}

// Fit estimates whether the weights and the KV cache fit capacityBytes, of which 0 is unknown.
func (a Anatomy) Fit(s Settings, capacityBytes uint64) Estimate {
	if s.ContextTokens <= 0 {
		s.ContextTokens = min(defaultContextTokens, cmp.Or(a.ContextTokens, defaultContextTokens))
	}
	e := Estimate{ContextTokens: s.ContextTokens, CapacityBytes: capacityBytes}
	e.WeightsBytes = uint64(max(0, a.Loaded(s.Quantization).Bytes))
	if a.draft != nil && e.WeightsBytes > 0 {
		e.WeightsBytes += uint64(max(0, a.draft.Bytes))
	}
	drafting, known := a.draftingBytes(s)
	e.draftingBytes, e.draftingUnknown = drafting, !known
	if own, known := a.cache.bytes(s); known {
		e.CacheBytes = own + drafting
	}
	return e.judged()
}

// With puts the engine's own figures, which leave speculation out, in place of the formula's.
func (e Estimate) With(cacheBytes, buffersBytes uint64) Estimate {
	e.CacheBytes, e.BuffersBytes = cacheBytes+e.draftingBytes, buffersBytes
	return e.judged()
}

func (e Estimate) judged() Estimate {
	room := tightShare
	if e.BuffersBytes > 0 {
		room = tightShareWithBuffers
	}
	switch needed := e.WeightsBytes + e.CacheBytes + e.BuffersBytes; {
	case e.WeightsBytes == 0 || e.CapacityBytes == 0:
		e.Verdict = Unknown
	case needed > e.CapacityBytes:
		e.Verdict = TooLarge
	case float64(needed) > room*float64(e.CapacityBytes):
		e.Verdict = Tight
	case e.CacheBytes == 0 || e.draftingUnknown:
		e.Verdict = Unknown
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
	basis, others := "by estimate", "the engine's buffers"
	if e.BuffersBytes > 0 {
		basis, others = "by the engine's count", "the driver"
		needs += ", with " + format.Bytes(e.BuffersBytes) + " of buffers"
	}
	switch capacity := format.Bytes(e.CapacityBytes); {
	case e.Verdict == Fits:
		return fmt.Sprintf("Fits, %s: %s, in %s.", basis, needs, capacity)
	case e.Verdict == Tight:
		return fmt.Sprintf("Tight, %s: %s leave little of %s for %s.", basis, needs, capacity, others)
	case e.Verdict == TooLarge:
		return fmt.Sprintf("Too large, %s: %s exceed %s. "+
			"Shorten the context, take a smaller quantization, or keep part of it on the CPU.", basis, needs, capacity)
	case e.CapacityBytes > 0 && e.CacheBytes > 0:
		return fmt.Sprintf("Fit unknown: %s fit in %s, but Assay does not know the draft model's KV cache.", needs, capacity)
	case e.CapacityBytes > 0:
		return fmt.Sprintf("Fit unknown: %s of weights fit in %s, "+
			"but Assay does not know the KV cache of this architecture or cache type.", format.Bytes(e.WeightsBytes), capacity)
	default:
		return fmt.Sprintf("Fit unknown: the device's memory is not known; the model needs %s.", needs)
	}
}
