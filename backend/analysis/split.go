package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis/internal/phrase"
	"assay/backend/record"
	"assay/internal/format"
)

const (
	limitPartialOffload = "partial-offload"
	limitGPUAssisted    = "gpu-assisted"
)

func (e *evidence) split() record.Offload { return lo.FromPtr(e.run.Placement.Split) }

// splitPhrase says where the weights are, as "17 of 33 layers, 2.1 GiB on CUDA0", or nothing.
func (e *evidence) splitPhrase() string {
	split := e.split()
	var parts []string
	if split.GPULayers < split.Layers {
		parts = append(parts, fmt.Sprintf("%d of %d layers offloaded", split.GPULayers, split.Layers))
	}
	for _, name := range slices.Sorted(maps.Keys(split.Held)) {
		where := name
		if strings.HasPrefix(name, "Meta(") {
			where = "the GPUs, split by tensors"
		}
		parts = append(parts, format.Bytes(split.Held[name])+" on "+where)
	}
	return strings.Join(parts, ", ")
}

// splitLimits goes by the engine's word, or else by the memory that the driver saw it hold.
func (e *evidence) splitLimits(s Summary) Limits {
	const slack = 0.9 // the input's embeddings stay on the CPU, at no cost
	split, weights := e.split(), e.run.Identity.Model.Bytes
	var limits Limits
	switch {
	case split.Partial:
		limits.Add(limitPartialOffload, "Part of the model ran on the CPU%s: %s, of %s in all.%s",
			phrase.When(!split.Asked, ", though the recipe does not ask for that"), e.splitPhrase(), format.Bytes(cmp.Or(split.Bytes, weights)),
			phrase.When(!split.Asked, " This is a common cause of a slow run: free memory on the GPU, shorten the context, or choose the split yourself."))
	case lo.FromPtr(e.run.Placement.OnCPU) && len(e.run.Placement.Landed) > 0:
		limits.Add(limitGPUAssisted, "The weights are on the CPU, but the engine also holds memory on %s, whose energy is "+
			"not counted. llama.cpp can read prompts there even with -ngl 0; -dev none measures the CPU alone.",
			phrase.List(e.run.Placement.Landed))
	case e.run.Placement.Split == nil && len(e.run.Placement.Landed) > 0 && !lo.FromPtr(e.run.Placement.OnCPU) && s.Telemetry != nil && e.spilled == "":
		if held := lo.FromPtr(s.Telemetry.PeakMemoryBytes); held > 0 && float64(held) < slack*float64(weights) {
			limits.Add(limitPartialOffload, "The engine held at most %s on its accelerators, less than the model's %s: "+
				"part of the model probably ran on the CPU, whose energy is not counted.", format.Bytes(held), format.Bytes(weights))
		}
	}
	return limits
}
