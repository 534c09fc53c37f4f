// Package importer reads the result files of other benchmark tools, which formats.go lists.
//
// It finds results by their content, wherever they stand in a file, so a log
// or a post around them does no harm. Each keeps its tool's own numbers and
// definitions. Raw token times, where a file has them, become requests, from
// which package analysis derives Assay's metrics like any others.
package importer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/format"
	"assay/internal/userfile"
)

// MaxBytes is the size of the largest file that Read takes.
const MaxBytes = 128 << 20

// maxRows bounds a file's results and skipped rows together.
const maxRows = 50_000

// Result is what one file holds. IDs derive from the results themselves, so
// the same ones get the same IDs however the file was saved.
type Result struct {
	Experiments []record.Experiment
	Runs        []record.Run
	Skipped     []Skip
	Notes       []string // what the user should know about the file as a whole
}

// Skip is a row that could not be imported.
type Skip struct {
	Line   int    `json:"line"`
	Reason string `json:"reason"`
}

// Read parses a file. A file without a usable result is an error; all errors are *fault.Input.
func Read(name string, raw []byte) (Result, error) {
	if len(raw) > MaxBytes {
		return Result{}, userfile.TooLarge(name, MaxBytes)
	}
	found, err := parse(raw)
	if err != nil {
		for _, problem := range fault.Inputs(err) {
			problem.File = name
		}
		return Result{}, err
	}
	experiment, runs := assemble(name, raw, found.results)
	return Result{Experiments: []record.Experiment{experiment}, Runs: runs, Skipped: found.skipped, Notes: found.notes}, nil
}

func parse(raw []byte) (*harvest, error) {
	text, err := userfile.Decode(raw)
	if err != nil {
		return nil, err
	}
	found := &harvest{}
	if err := found.scan(tidy(text)); err != nil {
		return nil, err
	}
	slices.SortStableFunc(found.skipped, func(a, b Skip) int { return cmp.Compare(a.Line, b.Line) })
	if len(found.results) == 0 {
		return nil, found.whyNone(text)
	}
	return found, nil
}

// harvest collects what a scan turns up.
type harvest struct {
	results []*result
	skipped []Skip
	notes   []string
	launch  launch
	empty   *fault.Input // the first table without rows
}

func (f *harvest) skipf(line int, reason string, args ...any) {
	f.skipped = append(f.skipped, Skip{Line: line, Reason: fmt.Sprintf(reason, args...)})
}

func (f *harvest) notef(note string, args ...any) {
	const maxNotes = 100
	if text := fmt.Sprintf(note, args...); len(f.notes) < maxNotes && !slices.Contains(f.notes, text) {
		f.notes = append(f.notes, text)
	}
}

// add keeps the result of a line, or the reason that it has none.
func (f *harvest) add(line int, r *result, err error) {
	if err != nil {
		f.skipf(line, "%v", err)
		return
	}
	if failed := r.Imported.Failed; failed != nil && *failed > 0 && r.Imported.Completed != nil {
		f.notef("%d of %d requests failed in the result on line %d.", *failed, *failed+*r.Imported.Completed, line)
	}
	f.results = append(f.results, r)
}

func (f *harvest) noRows(line int, tool string) {
	problem := fmt.Sprintf("%s wrote a header and no rows, as it does when a run fails", tool)
	f.notef("On line %d, %s.", line, problem)
	f.empty = cmp.Or(f.empty, &fault.Input{Line: line, Problem: problem, Fix: "look for the error in that run's log, and run it again"})
}

func (f *harvest) whyNone(text string) error {
	const shown = 10
	var problems []error
	for _, skip := range f.skipped[:min(len(f.skipped), shown)] {
		problems = append(problems, &fault.Input{Line: skip.Line, Problem: skip.Reason})
	}
	switch {
	case len(problems) > 0:
		return errors.Join(append(problems, &fault.Input{
			Problem: fmt.Sprintf("no result could be read, and %s skipped", format.Count(len(f.skipped), "row")),
			Fix:     "import the file as the tool wrote it",
		})...)
	case f.empty != nil:
		return f.empty
	case trim(text) == "":
		return &fault.Input{Problem: "the file is empty", Fix: formatsFix}
	case len(f.notes) > 0 && !toolError.MatchString(text):
		return &fault.Input{Problem: "no result could be read. " + f.notes[0], Fix: "import the file as the tool wrote it"}
	case strings.Contains(text, "CREATE TABLE") && strings.Contains(text, "avg_ts"):
		return &fault.Input{Problem: "llama-bench's SQL has no INSERT, as when a run fails", Fix: "look for the error in that run's log"}
	case strings.Contains(text, "Server Throughput Statistics") || strings.Contains(text, "Benchmarks Stats"):
		return &fault.Input{Problem: "this is guidellm's printed summary, whose columns depend on the terminal", Fix: "import its benchmarks.json or benchmarks.csv"}
	case toolError.MatchString(text):
		return &fault.Input{
			Problem: "the file holds no results, and its log says: " + excerpt(toolError.FindString(text)),
			Fix:     "mend that, and run the tool again",
		}
	}
	return &fault.Input{Problem: "the file holds no results in a format that Assay knows", Fix: formatsFix}
}
