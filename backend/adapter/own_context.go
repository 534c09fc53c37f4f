package adapter

import (
	"cmp"
	"fmt"

	"assay/backend/record"
)

// OwnContext is the context that a recipe's own settings leave each of so many requests at once; 0 if they set none.
func OwnContext(spec record.EngineSpec, atOnce int) int {
	own := For(spec.Kind).Settings(spec)
	if whole := number(own.Flag("--ctx-size")); whole > 0 {
		return whole / max(number(own.Flag("--parallel")), atOnce, 1)
	}
	return cmp.Or(number(own.Flag("--max-model-len")), number(fmt.Sprint(spec.Options["num_ctx"])),
		number(fmt.Sprint(spec.Options["ctx_size"])), number(spec.Env["OLLAMA_CONTEXT_LENGTH"]))
}
