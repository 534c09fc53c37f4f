//go:build linux

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// largeImport measures the memory that importing a long vLLM benchmark with its token times takes.
func (b *bench) largeImport(ctx context.Context) error {
	path := filepath.Join(b.work, "vllm.json")
	if err := writeDetailedVLLM(path); err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	_, cost, err := new(meter).run(exec.CommandContext(ctx, b.assay, "import", path, "--home", filepath.Join(b.work, "import")))
	if err != nil {
		return err
	}
	b.judge("importing a vLLM file of "+mebibytes(info.Size()), "under three times the file", mebibytes(cost.memory), cost.memory < 3*info.Size())
	return nil
}

// writeDetailedVLLM writes 88 MB in the shape of `vllm bench serve --save-detailed`.
func writeDetailedVLLM(path string) error {
	const requests, tokens = 4000, 820
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out, random := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 1))
	list := func(n int, item func(i int) any) string {
		items := make([]string, n)
		for i := range items {
			items[i] = fmt.Sprint(item(i))
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	gap := func(int) any { return 0.02 + random.Float64()/100 }
	fmt.Fprintf(out, `{"model_id": "m", "max_concurrency": 32, "completed": %d, "output_throughput": 1000.0`, requests)
	for name, item := range map[string]func(int) any{
		"ttfts":           gap,
		"start_times":     func(i int) any { return 1 + i },
		"output_lens":     func(int) any { return tokens + 1 },
		"itls":            func(int) any { return list(tokens, gap) },
		"generated_texts": func(int) any { return `"` + strings.Repeat("word ", tokens) + `"` },
	} {
		fmt.Fprintf(out, ", %q: %s", name, list(requests, item))
	}
	fmt.Fprintln(out, "}")
	return errors.Join(out.Flush(), file.Close())
}
