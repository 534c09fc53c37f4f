package importer

import (
	"errors"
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
	var tidied strings.Builder
	tidied.Grow(len(text) + 1)
	for line := range strings.Lines(text) {
		if strings.Contains(line, "\x1b") {
			line = format.Plain(line)
		}
		tidied.WriteString(unwrap(strings.TrimSuffix(line, "\n")))
		tidied.WriteByte('\n')
	}
	return strings.ReplaceAll(tidied.String(), "\u00a0", " ")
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
	delimiters := strings.Count(inside, ",") + strings.Count(inside, "|") + strings.Count(inside, "\t")
	if oneCell && (strings.Contains(inside, `""`) || delimiters >= fewestDelimiters) {
		return strings.ReplaceAll(inside, `""`, `"`)
	}
	return line
}

// scanner walks a file once, and hands each table and JSON object to its tool's reader.
type scanner struct {
	*harvest
	text string
	at   int
	line int // of at

	table   *table
	unknown bool // the rows of a table that was reported as left out are passing
	logAt   int  // where the text after the last table begins
	budget  int  // bytes that may still be searched for the ends of objects
	// strays are objects that are no result. They count as skipped only among others that are.
	strays     []Skip
	quietUntil int // the end of the last object reported, whose parts need no report of their own
	objects    int // results found in JSON
}

func (f *harvest) scan(text string) error {
	if strings.Count(text, "[")+strings.Count(text, `":`) > maxValues {
		return &fault.Input{Problem: "the file has over 10 million keys and lists", Fix: "split it"}
	}
	s := &scanner{harvest: f, text: text, line: 1, budget: 8*len(text) + 1<<20}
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

// step reads one line, or one JSON object or printed summary, however many lines that takes.
func (s *scanner) step() {
	// A line may be a whole file of JSON, so look no further than its first object.
	rest := s.text[s.at:]
	brace := strings.IndexAny(rest, "{\n")
	if brace >= 0 && opensObject(rest[brace:]) && !s.table.claims(rest[:brace]) {
		s.readObject(s.at+brace, strings.Trim(rest[:brace], " \t[,") == "")
		return
	}
	line, after, _ := strings.Cut(rest, "\n")
	if read := summaryReader(line); read != nil {
		s.moveTo(s.at + max(read(s.harvest, place{s.line, line, rest}), len(line)+1))
		return
	}
	if whole := quotedLines(rest, line); whole != line && (s.table.fits(whole) || parseHeader(whole) != nil) {
		line = whole
	}
	end := s.at + len(line) + 1
	switch header := parseHeader(line); {
	case header != nil:
		s.closeTable()
		header.line, header.end = s.line, end
		header.logBefore = s.text[min(max(s.logAt, s.at-maxLogBytes), s.at):s.at]
		header.launch, s.table, s.unknown = s.launch.take(), header, false
	case headsUnknownTable(line, after):
		s.closeTable()
		s.unknown = true
		s.skipf(s.line, "the table was left out, since no tool that Assay knows has its columns: %s", excerpt(line))
	case s.table != nil && s.table.offer(s.line, line):
		s.table.end = end
	case !strings.Contains(line, "|"):
		s.unknown = false
		s.launch.observe(line)
	case s.table == nil && !s.unknown && len(line) < maxRowBytes && measuredRow.MatchString(line):
		s.unknown = true
		s.skipf(s.line, "the rows from here were left out, since no header names their columns")
	}
	s.moveTo(end)
}

func (s *scanner) closeTable() {
	if t := s.table; t != nil {
		s.logAt, s.table = min(t.end, s.at), nil
		t.logAfter = s.text[s.logAt:min(s.at, s.logAt+maxLogBytes)]
		from := len(s.results)
		t.read(s.harvest)
		for _, r := range s.results[from:] {
			r.caption = t.log().caption
		}
	}
}

func opensObject(text string) bool {
	return text[0] == '{' && strings.HasPrefix(strings.TrimLeft(text[1:], " \t\n"), `"`)
}

func (s *scanner) readObject(start int, alone bool) {
	object, length, err := objectAt(s.text[start:])
	end := start + length
	s.budget -= length
	if err == nil {
		if read := readerOf(object); read != nil {
			read(s.harvest, s.line, object)
			s.objects++
			s.moveTo(end)
			return
		}
	}
	seen := end
	if err != nil && !errors.Is(err, errCutShort) {
		seen += max(strings.IndexByte(s.text[end:min(end+maxRowBytes, len(s.text))], '}'), 0) // a mark may follow the damage
	}
	mentionsResult := mentionsResult(s.text[start:seen])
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
