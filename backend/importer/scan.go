package importer

import (
	"fmt"
	"regexp"
	"strings"

	"assay/internal/fault"
	"assay/internal/format"
)

const (
	// maxLines counts a JSON object as one.
	maxLines = 1_000_000
	// maxLogBytes is how far from a table its version, devices and warnings are looked for.
	maxLogBytes = 1 << 20
)

// toolError is a line with which llama-bench gives up on a test.
var toolError = regexp.MustCompile(`error: failed to [^\n]*`)

// tidy undoes what a terminal and a spreadsheet add, keeping every line in its place.
func tidy(text string) string {
	text = strings.ReplaceAll(text, "\u00a0", " ")
	if !strings.Contains(text, "\x1b") && !strings.HasPrefix(text, `"`) && !strings.Contains(text, "\n\"") {
		return text
	}
	var tidied strings.Builder
	tidied.Grow(len(text) + 1)
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		if strings.Contains(line, "\x1b") {
			line = format.Plain(line)
		}
		tidied.WriteString(unwrap(line))
		tidied.WriteByte('\n')
	}
	return tidied.String()
}

// unwrap frees a line that a spreadsheet took for a single cell, and quoted as one.
func unwrap(line string) string {
	cell := strings.TrimRight(line, ",;\t")
	if len(cell) < 2 || cell[0] != '"' || cell[len(cell)-1] != '"' {
		return line
	}
	inside := cell[1 : len(cell)-1]
	oneCell := !strings.Contains(strings.ReplaceAll(inside, `""`, ""), `"`)
	const fewestDelimiters = 4
	if oneCell && (strings.Contains(inside, `""`) || strings.Count(inside, ",")+strings.Count(inside, "|") >= fewestDelimiters) {
		return strings.ReplaceAll(inside, `""`, `"`)
	}
	return line
}

// scanner walks a file once, and hands each table and JSON object to its tool's reader.
type scanner struct {
	*findings
	text string
	at   int
	line int // of at

	table  *table
	logAt  int // where the text after the last table begins
	budget int // bytes that may still be searched for the ends of objects
	// strays are objects that are no result. They count as skipped only among others that are.
	strays     []Skip
	quietUntil int // the end of the last object reported, whose parts need no report of their own
	objects    int // results found in JSON
}

func (f *findings) scan(text string) error {
	s := &scanner{findings: f, text: text, line: 1, budget: 8*len(text) + 1<<20}
	for steps := 0; s.at < len(text); steps++ {
		s.step()
		if steps > maxLines {
			return &fault.Input{Line: s.line, Problem: "the file has over a million lines of log", Fix: "cut the results out of it"}
		}
		if len(f.results)+len(f.skipped)+s.table.size() > maxRows {
			return &fault.Input{Line: s.line, Problem: fmt.Sprintf("the file has over %d rows", maxRows), Fix: "split it"}
		}
		if s.budget < 0 {
			return &fault.Input{Line: s.line, Problem: "the file's JSON is too damaged or too deeply nested to search", Fix: formatsFix}
		}
	}
	s.closeTable()
	if s.objects > 0 {
		f.skipped = append(f.skipped, s.strays...)
	}
	for _, problem := range toolError.FindAllString(text, 5) {
		f.notef("The log says: %s", excerpt(problem))
	}
	return nil
}

func (s *scanner) moveTo(at int) {
	at = min(at, len(s.text))
	s.line += strings.Count(s.text[s.at:at], "\n")
	s.at = at
}

// step reads one line, or one JSON object, however many lines that takes.
func (s *scanner) step() {
	// A line may be a whole file of JSON, so look no further than its first object.
	rest := s.text[s.at:]
	if brace := strings.IndexAny(rest, "{\n"); brace >= 0 && opensObject(rest[brace:]) && !s.table.claims(rest[:brace]) {
		s.readObject(s.at+brace, strings.Trim(rest[:brace], " \t[,") == "")
		return
	}
	line, _, _ := strings.Cut(rest, "\n")
	end := s.at + len(line) + 1
	if header := parseHeader(line); header != nil {
		s.closeTable()
		header.line, header.logBefore, header.end = s.line, s.text[min(max(s.logAt, s.at-maxLogBytes), s.at):s.at], end
		s.table = header
	} else if strings.Contains(line, vllmBanner) {
		r, err := readVLLMConsole(rest)
		s.add(s.line, r, err)
	} else if s.table != nil && s.table.offer(s.line, line) {
		s.table.end = end
	}
	s.moveTo(end)
}

func (s *scanner) closeTable() {
	if t := s.table; t != nil {
		s.logAt, s.table = min(t.end, s.at), nil
		t.logAfter = s.text[s.logAt:min(s.at, s.logAt+maxLogBytes)]
		t.read(s.findings)
	}
}

func opensObject(text string) bool {
	return text[0] == '{' && strings.HasPrefix(strings.TrimLeft(text[1:], " \t\n"), `"`)
}

func (s *scanner) readObject(start int, alone bool) {
	source, end := objectAt(s.text, start)
	s.budget -= end - start
	object, err := parseObject(source)
	if err == nil {
		if read := readerOf(object); read != nil {
			read(s.findings, s.line, object)
			s.objects++
			s.moveTo(end)
			return
		}
	}
	mentionsResult := mentionsResult(s.text[start:end])
	switch skip := (Skip{Line: s.line, Reason: "the JSON object is no result of a known tool"}); {
	case start < s.quietUntil:
	case err != nil && mentionsResult:
		s.skipf(s.line, "%v", err)
		s.quietUntil = end
	case !mentionsResult && alone && len(s.strays) < maxRows:
		if err != nil {
			skip.Reason = err.Error()
		}
		s.strays = append(s.strays, skip)
	}
	if mentionsResult {
		s.moveTo(start + 1) // results may lie inside it
	} else {
		s.moveTo(end)
	}
}

// mentionsResult looks for the keys that mark each tool's JSON.
func mentionsResult(source string) bool {
	for _, key := range []string{`"avg_ts"`, `"latency_mode"`, `"output_throughput"`, `"realistic_final_gate"`, `"chunk_offsets_s"`, `"bench_summary"`} {
		if strings.Contains(source, key) {
			return true
		}
	}
	return false
}

// readerOf picks the tool that wrote a JSON object, or nil.
func readerOf(object fields) func(*findings, int, fields) {
	switch {
	case object.has("avg_ts") || object.has("build_commit", "n_prompt"):
		return readLlamaBenchRecord
	case object.has("benchmarks", "latency_mode") || object.has("benchmarks", "max_concurrency"):
		return readBenchyJSON
	case object.has("output_throughput") || object.has("num_prompts", "completed"):
		return readVLLM
	case object.has("bench_summary") || object.has("realistic_final_gate") ||
		strings.Contains(string(object.nested["rows"]), `_offsets_s"`):
		return readB70
	}
	return nil
}
