package recipe

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/record"
)

func TestFidelityAndOwnCanariesAreReadAndWrittenBack(t *testing.T) {
	dir := t.TempDir()
	lo.Must0(os.WriteFile(filepath.Join(dir, "mine.jsonl"), []byte(`{"id": "sum", "prompt": "2+2?", "expect": "4"}`), 0o600))
	lo.Must0(os.WriteFile(filepath.Join(dir, "open.jsonl"), []byte(`{"prompt": "Why?"}`), 0o600))
	parse := func(tables string) (record.Plan, error) {
		const head = "name = 'n'\nengine = { kind = 'llama.cpp', model = 'm.gguf' }\narms = [{ name = 'full' }, { name = 'small' }]\n"
		return Parse(head+tables, filepath.Join(dir, "r.toml"))
	}
	for tables, want := range map[string]*record.Fidelity{
		"":                                  nil,
		"[fidelity]":                        {Reference: "full", Tokens: 2048},
		"[fidelity]\nreference = 'control'": {Reference: "full", Tokens: 2048},
		"fidelity = { reference = 'small', tokens = 64 }": {Reference: "small", Tokens: 64},
		"[fidelity]\ndepths = [0, 8192]\nmax_kld = 0.02":  {Reference: "full", Tokens: 2048, Depths: []int{0, 8192}, MaxKLD: 0.02},
		"[fidelity]\nreference = 'f16.gguf'":              {Reference: "f16.gguf", Model: filepath.Join(dir, "f16.gguf"), Tokens: 2048},
	} {
		plan := lo.Must(parse(tables + "\n[gates]\ncanaries = 'mine.jsonl'"))
		for _, plan := range []record.Plan{plan, lo.Must(Parse(lo.Must(Source(plan)), ""))} {
			if !reflect.DeepEqual(plan.Fidelity, want) || len(plan.Canaries) < 2 || lo.LastOrEmpty(plan.Canaries).ID != "sum" {
				t.Errorf("%q gives %+v and %d canaries", tables, plan.Fidelity, len(plan.Canaries))
			}
		}
	}
	for tables, want := range map[string]string{
		"[fidelity]\nreference = 'smal'":   `did you mean "small"?`,
		"[fidelity]\ntokens = 0":           "tokens",
		"[fidelity]\nmax_kld = -1":         "out of range",
		"[gates]\ncanaries = 'open.jsonl'": "has no known answer",
		"[gates]\ncanaries = 'gone.jsonl'": "gone.jsonl",
	} {
		if _, err := parse(tables); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v", tables, err)
		}
	}
}

func TestOneAxisVariesTwoFlagsTogether(t *testing.T) {
	const head = "name = 'n'\nengine = { kind = 'llama.cpp', model = 'm.gguf' }\n[sweep.args]\n'-ctk -ctv' = ['q8_0', 'q4_0']\n"
	arms := lo.Must(Parse(head, "")).Arms
	if len(arms) != 3 || strings.Join(arms[2].Engine.Args, " ") != "-ctk q4_0 -ctv q4_0" {
		t.Errorf("the arms are %+v", arms)
	}
	if _, err := Parse(head+"'--cache-type-v' = ['f16']", ""); err == nil || !strings.Contains(err.Error(), "twice") {
		t.Errorf("a flag on two axes gives %v", err)
	}
}
