package adapter

import (
	"strings"
	"testing"

	"assay/backend/record"
)

func TestMerge(t *testing.T) {
	for _, c := range []struct{ kind, base, extra, want string }{
		{"llama.cpp", "-ub 512 -c 8", "--ubatch_size=64", "--ubatch_size=64 -c 8"},
		{"llama.cpp", "-n -1 --temp -.5 -c 8", "--predict -2 -C ff", "--predict -2 --temp -.5 -c 8 -C ff"},
		{"llama.cpp", "-nkvo --mmap", "--kv-offload --no-mmap", "--kv-offload --no-mmap"},
		{"llama.cpp", "-ot a=CPU -c 8 -ot b=CPU", "-ot c=CPU -ot d=CPU", "-ot c=CPU -ot d=CPU -c 8"},
		{"vllm", "-tp 2 --sizes 1 2 4", "--sizes 8 --tensor-parallel-size 4", "--tensor-parallel-size 4 --sizes 8"},
		{"openai", "serve.py -c 8", "--ctx-size 9", "serve.py -c 8 --ctx-size 9"},
	} {
		if got := strings.Join(For(record.EngineKind(c.kind)).Flags.Merge(strings.Fields(c.base), strings.Fields(c.extra)), " "); got != c.want {
			t.Errorf("%s + %s = %s, want %s", c.base, c.extra, got, c.want)
		}
	}
}

func TestDiff(t *testing.T) {
	unset, extra := llamaFlags.Diff(strings.Fields("-c 8 -fa on -t 2"), strings.Fields("-c 8 --threads 4 --mlock"))
	if got := strings.Join(unset, " ") + " / " + strings.Join(extra, " "); got != "-fa / --threads 4 --mlock" {
		t.Errorf("got %s", got)
	}
}
