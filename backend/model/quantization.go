package model

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// fileTypes names the values of general.file_type, after llama_ftype in llama.h.
var fileTypes = map[int64]string{
	0: "F32", 1: "F16", 2: "Q4_0", 3: "Q4_1", 7: "Q8_0", 8: "Q5_0", 9: "Q5_1", 10: "Q2_K",
	11: "Q3_K_S", 12: "Q3_K_M", 13: "Q3_K_L", 14: "Q4_K_S", 15: "Q4_K_M", 16: "Q5_K_S", 17: "Q5_K_M",
	18: "Q6_K", 19: "IQ2_XXS", 20: "IQ2_XS", 21: "Q2_K_S", 22: "IQ3_XS", 23: "IQ3_XXS", 24: "IQ1_S",
	25: "IQ4_NL", 26: "IQ3_S", 27: "IQ3_M", 28: "IQ2_S", 29: "IQ2_M", 30: "IQ4_XS", 31: "IQ1_M",
	32: "BF16", 36: "TQ1_0", 37: "TQ2_0", 38: "MXFP4_MOE", 39: "NVFP4", 40: "Q1_0", 41: "Q2_0", 42: "F8_E4M3",
}

var (
	// uniformTypes give every matrix the same type; the others mix by design.
	uniformTypes = []string{"F32", "F16", "BF16", "Q8_0"}
	labelPattern = regexp.MustCompile(`(?:^|[-._ ])((?:UD-)?(?:[IT]?Q\d|MXFP\d|NVFP4)(?:_(?:\d|R\d|[A-Z]{1,3}))*|F8_E4M3)(?:$|[-._ ])`)
	bitsPattern  = regexp.MustCompile(`\d+`)
)

// quantization names what the file holds. The header decides. Publishers' own
// mixes, such as UD-Q8_K_XL, have the header of the standard type that they
// start from, so a label in the name that refines that type is kept.
func (h header) quantization(name string) string {
	types := h.matrixTypes()
	var standard string
	if _, stated := h.Header.MetadataKV.Get("general.file_type"); stated {
		standard = fileTypes[h.numberAt("general.file_type", 0)]
	}
	if standard == "" && len(types) > 0 {
		standard = types[0]
	}
	if label := nameLabel(name); refines(label, standard) {
		return label
	}
	if !slices.Contains(uniformTypes, standard) || len(types) == 0 {
		return standard
	}
	return strings.Join(types, "+")
}

func refines(label, standard string) bool {
	isStandard := slices.Contains(slices.Collect(maps.Values(fileTypes)), label)
	// Q4_K is a short form of Q4_K_M, not a mix of its own.
	return !isStandard && !strings.HasPrefix(standard, label) && bitsPattern.FindString(label) == bitsPattern.FindString(standard)
}

// nameLabel returns the quantization that a file's name claims.
func nameLabel(name string) string {
	matches := labelPattern.FindAllStringSubmatch(strings.ToUpper(name), -1)
	if matches == nil {
		return ""
	}
	return matches[len(matches)-1][1]
}

// matrixTypes lists the tensor types that hold over 5% of the weights, the commonest first.
func (h header) matrixTypes() []string {
	weights := map[string]uint64{}
	for _, tensor := range h.TensorInfos {
		if tensor.NDimensions > 1 {
			weights[tensor.Type.String()] += tensor.Elements()
		}
	}
	maps.DeleteFunc(weights, func(_ string, count uint64) bool { return count <= uint64(h.ModelParameters)/20 })
	return slices.SortedFunc(maps.Keys(weights), func(a, b string) int {
		return cmp.Or(cmp.Compare(weights[b], weights[a]), cmp.Compare(a, b))
	})
}
