package recipe

import (
	"slices"
	"testing"

	"github.com/samber/lo"

	"assay/backend/record"
)

func TestABuildIsInheritedUnlessAnArmNamesItsOwnProgram(t *testing.T) {
	plan := lo.Must(Parse(`name = "n"
engine = { kind = "llama.cpp", model = "m.gguf", command = ["numactl", "llama-server"], build = "base" }
arms = [{}, { build = "./new/llama-server" }, { command = "llama-server" }, { command = "llama-server", build = "base" }]
sweep = { build = ["b9222"] }`, "/lab/r.toml"))
	want := []string{"base", "/lab/new/llama-server", "", "base", "b9222"}
	for _, read := range []record.Plan{plan, lo.Must(Parse(lo.Must(Source(plan)), ""))} {
		if got := lo.Map(read.Arms, func(arm record.Arm, _ int) string { return arm.Engine.Build }); !slices.Equal(got, want) {
			t.Errorf("builds %q, want %q", got, want)
		}
	}
}
