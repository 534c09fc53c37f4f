package report

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/testkit/staged"
)

func manyArms() staged.Experiment {
	return lookup(func(s *staged.Script) {
		s.Name, s.Waves, s.Arms = "Batches", 3, s.Arms[:1]
		for i := range 12 {
			rate := 34 + 3*float64(i)
			s.Arms = append(s.Arms, staged.Arm{Name: fmt.Sprint("batch-", i), Rates: [3]float64{rate, rate, rate}})
		}
	})
}

func TestAShortPostFitsAndPassesThePostCheck(t *testing.T) {
	all := cases()
	one := staged.Set(lane(record.Concurrency, record.Level{Concurrency: 1}, record.Level{Concurrency: 8}))
	for name, c := range map[string]struct {
		set  findings.Set
		says []string
	}{
		"lookup":    {all["lookup"], []string{"Test CPU", "small.gguf Q8_0 · llama.cpp", "Command of plain: `", "`--mode: plain → lookup`", "-16.3%", "**-16.", "Limits: 3 prompts of 256 tokens"}},
		"one arm":   {all["one arm"], []string{"Command: `", "--mode plain`", "6 launches"}},
		"unpaired":  {all["before and after"], []string{"not interleaved"}},
		"weak runs": {all["weak runs"], []string{"(diagnostic, retracted", "reused"}},
		"one run":   {one.Only(one.Runs[0].ID), []string{"with 8 chats at once", "| 8 at once |"}},
		"loads":     {one, []string{"Test GPU"}},
		"ladder":    {staged.Set(lane(record.LongContext, record.Level{Depth: 512}, record.Level{Depth: 4096})), []string{"depth 4096"}},
		"bench":     {all["bench"], nil},
		"soak":      {staged.Set(lane(record.Soak)), nil},
		"noisy":     {staged.Set(lookup(func(s *staged.Script) { s.Noise, s.Waves = 0.4, 2 })), []string{"inconclusive"}},
		"open":      {staged.Set(lookup(func(s *staged.Script) { s.Noise, s.Waves = 0.4, 4 })), []string{"(inconclusive)"}},
		"sweep":     {staged.Set(manyArms()), []string{"| batch-11 |", "batch-0", "batch-1", "batch-2", "batch-3", "batch-4"}},
	} {
		markdown := text(t, func(w io.Writer) error { return Short(w, c.set) })
		expectTexts(t, markdown, c.says...)
		expectOwnFigures(t, name, markdown, c.set, 3)
		if lines := strings.Count(markdown, "\n"); lines > 15 {
			t.Errorf("%s has %d lines:\n%s", name, lines, markdown)
		}
	}
	if err := Short(io.Discard, all["every lane"]); len(fault.Inputs(err)) != 1 {
		t.Errorf("three experiments made one post: %v", err)
	}
}
