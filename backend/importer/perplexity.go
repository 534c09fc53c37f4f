package importer

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"assay/backend/record"
)

const perplexityTool = "llama-perplexity"

var (
	// ik_llama.cpp puts the chunks and the context between "PPL" and the value.
	finalEstimate = regexp.MustCompile(`Final estimate: PPL(?: over (\d+) chunks for n_ctx=(\d+))? = (\S+)(?: \+/- ([\d.]*\d))?`)
	statisticLine = regexp.MustCompile(`(\S[^:]*?) *: +(-?[\w.]+)(?: *\S{1,3} +([\d.]+))? ?%?\s*$`)

	// divergenceFigures is in the order of showing. A label is as columnName gives it.
	divergenceFigures = []struct{ name, label, unit, definition string }{
		{"kld_mean", "mean_kld", "nats", "The mean KL divergence from the base model's token probabilities; lower is closer."},
		{"kld_median", "median_kld", "nats", "The median KL divergence from the base model."},
		{"kld_p99", "99.0%_kld", "nats", "The KL divergence that one token in a hundred exceeds."},
		{"kld_max", "maximum_kld", "nats", "The largest KL divergence of any token."},
		{"same_top_p", "same_top_p", "%", "Tokens for which both models have the same first choice."},
		{"ppl", "mean_ppl(q)", "PPL", "The tested model's perplexity on the text."},
		{"ppl_base", "mean_ppl(base)", "PPL", "The base model's perplexity on the text."},
	}
)

func newPerplexity(test string, from launch) *result {
	r := newResult(perplexityTool, test, record.LlamaCpp, "")
	r.describeLaunch(from)
	r.Imported.Settings = fields{plain: from.settings}.settings()
	r.caveatf("It is no speed. It compares only with results on the same text, context size and tokenizer, and the output does not name the text. A ± is a standard error.")
	return r
}

func readPerplexity(f *harvest, at place) int {
	parts := finalEstimate.FindStringSubmatch(at.text)
	if parts == nil {
		f.skipf(at.line, "the final estimate has no value")
		return 0
	}
	r := newPerplexity("perplexity", f.launch.take())
	if parts[1] != "" {
		r.Imported.Settings["chunks"], r.Imported.Settings["n_ctx"] = excerpt(parts[1]), excerpt(parts[2])
	}
	row := fields{plain: map[string]string{"PPL": strings.Trim(parts[3], "*`"), "its error": parts[4]}, decimal: '.'}
	value, err := row.number("PPL")
	uncertainty, _ := row.number("its error")
	if value == nil {
		err = cmp.Or(err, errors.New("the perplexity is no number, as when a model's output is broken"))
	}
	r.figure(record.Figure{
		Name: "ppl", Unit: "PPL", Value: value, StdDev: uncertainty,
		Definition: "The model's perplexity on the text; lower is better.",
	})
	f.add(at.line, r, err)
	return 0
}

// readDivergence reads the statistics that --kl-divergence ends with.
func readDivergence(f *harvest, at place) int {
	const longest = 80 // lines
	row, length := fields{plain: map[string]string{}, decimal: '.'}, 0
	for i, line := range at.lines(longest) {
		if i > 0 && strings.Contains(line, "== Perplexity statistics") || row.has("same_top_p") ||
			row.has("mean_kld") && strings.Contains(line, "== KL divergence statistics") {
			break
		}
		parts := statisticLine.FindStringSubmatch(line)
		for _, kind := range divergenceFigures {
			if parts != nil && strings.HasSuffix(columnName(parts[1]), kind.label) && !row.has(kind.label) {
				// Rounding can leave a divergence of nothing just below 0.
				row.plain[kind.label] = strings.TrimSuffix(negligible.ReplaceAllString(parts[2], "0")+" ± "+parts[3], " ± ")
			}
		}
		length += len(line) + 1
	}
	r := newPerplexity("KL divergence", f.launch.take())
	var failure error
	for _, kind := range divergenceFigures {
		value, uncertainty, err := row.measured(kind.label)
		failure = cmp.Or(failure, err)
		r.figure(record.Figure{Name: kind.name, Unit: kind.unit, Value: value, StdDev: uncertainty, Definition: kind.definition})
	}
	if len(r.Imported.Figures) == 0 {
		failure = cmp.Or(failure, errors.New("the statistics are cut short"))
	}
	f.add(at.line, r, failure)
	return length
}

var negligible = regexp.MustCompile(`^-0\.000\d*$`)
