package importer

import (
	"cmp"
	"errors"
	"regexp"
	"strings"
	"time"

	"assay/backend/record"
)

const ollamaTool = "ollama run"

var (
	ollamaLine = regexp.MustCompile(`((?:total|load|(?:prompt )?eval) (?:duration|count|rate)):\s+(\S+)`)

	// ollamaFigures is in the order of showing.
	ollamaFigures = []struct{ name, unit, definition string }{
		{"eval_rate", unitRate, "Generated tokens over the time that the engine took for them."},
		{"prompt_eval_rate", unitRate, "Prompt tokens over the time that the engine took for them; a cached prompt flatters it."},
		{"eval_count", "tokens", "Generated tokens."},
		{"prompt_eval_count", "tokens", "Prompt tokens."},
		{"eval_duration", unitMs, "The engine's time for the generated tokens."},
		{"prompt_eval_duration", unitMs, "The engine's time for the prompt."},
		{"load_duration", unitMs, "The time to load the model, or to find it loaded."},
		{"total_duration", unitMs, "The whole request, loading included."},
	}
)

func opensOllama(line string) bool {
	return (strings.Contains(line, "duration:") || strings.Contains(line, "eval ")) && ollamaLine.MatchString(line)
}

// readOllama reads what `ollama run --verbose` prints after one answer, which ends with the eval rate.
func readOllama(f *harvest, at place) int {
	const longest = 20 // lines, with room for blank ones
	row, length := fields{plain: map[string]string{}, decimal: '.'}, 0
	for _, line := range at.lines(longest) {
		parts := ollamaLine.FindStringSubmatch(line)
		if row.has("eval_rate") || parts == nil && trim(line) != "" || parts != nil && row.has(columnName(parts[1])) {
			break
		}
		if length += len(line) + 1; parts != nil {
			row.plain[columnName(parts[1])] = parts[2]
		}
	}
	r := newResult(ollamaTool, "one answer", record.Ollama, f.launch.model)
	for i, kind := range ollamaFigures {
		value, err := row.number(kind.name)
		if took, timeErr := time.ParseDuration(row.text(kind.name)); kind.unit == unitMs && timeErr == nil && took >= 0 {
			value = new(float64(took) / float64(time.Millisecond))
		}
		if i == 0 && value == nil {
			f.add(at.line, nil, cmp.Or(err, errors.New("the figures have no eval rate")))
			return length
		}
		r.figure(record.Figure{Name: kind.name, Unit: kind.unit, Value: value, Definition: kind.definition})
	}
	r.caveatf("It is one answer to a prompt that the figures do not name, on hardware that they do not name.")
	f.add(at.line, r, nil)
	return length
}
