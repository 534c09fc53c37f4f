package prepare

import (
	"testing"

	"assay/backend/engine"
	"assay/backend/model"
	"assay/backend/record"
	"assay/internal/home"
	"assay/internal/testkit"
)

func TestFormulaAgreesWithTheRealEngine(t *testing.T) {
	program, path, dir := testkit.Program(t, "llama-server"), testkit.TinyModel(t), home.Dir(t.TempDir())
	found, _ := model.NewLibrary(dir).Peek(path)
	args := []string{"--ctx-size=65536", "-np", "2", "-ctk", "q8_0"}
	spec := record.EngineSpec{Kind: record.LlamaCpp, Command: []string{program}, Model: path, Args: args}
	asked := engine.AskMemory(t.Context(), engine.Launch{Spec: spec, Home: dir})
	if asked == nil {
		t.Skip("this llama.cpp comes without llama-fit-params")
	}
	formula := model.Inspect(found).Fit(model.Settings{ContextTokens: 65536, Slots: 2, KeyType: "q8_0"}, 0)
	if asked.CacheBytes>>20 != formula.CacheBytes>>20 || asked.BuffersBytes == 0 {
		t.Errorf("the engine counts %+v, and the formula %d", asked, formula.CacheBytes)
	}
}
