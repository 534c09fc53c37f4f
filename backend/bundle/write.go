package bundle

import (
	"archive/zip"
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"time"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/internal/redact"
	"assay/backend/present"
	"assay/backend/present/sheet"
	"assay/backend/recipe/suite"
	"assay/backend/record"
	"assay/internal/doc"
	"assay/internal/fault"
	"assay/internal/format"

	"github.com/samber/lo"
)

//go:embed schema.json
var schema string

// file is a path in a bundle and what writes its bytes.
type file struct {
	path  string
	write func(io.Writer) error
}

// Entry is one file of a written bundle.
type Entry struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
}

// Write writes records that are already redacted, and returns the files that
// it wrote. The same records give the same bytes.
func Write(w io.Writer, set findings.Set, leftOut redact.LeaveOut) ([]Entry, error) {
	set = set.Ordered()
	m, err := manifestOf(set, leftOut)
	if err != nil {
		return nil, err
	}
	checked := map[string]record.Events{}
	for _, run := range set.Runs {
		checked[run.ID] = sound(set.EventsOf(run), func(problem string) error { return unreadable("run "+run.ID, problem) })
	}
	set.Streamed = checked
	results := set.Results()
	if err := set.Err(); err != nil {
		return nil, err
	}
	files := slices.Concat(derivedFiles(set, results, m), recordFiles(set), []file{{schemaFile, plain(schema)}, {manifestFile, indented(m)}})
	packed := &weigher{}
	out := zip.NewWriter(io.MultiWriter(w, packed))
	var entries []Entry
	var unpacked, weight int64
	for _, f := range files {
		// The earliest time that a zip can state, so that the hour of export leaves no trace.
		target, err := out.CreateHeader(&zip.FileHeader{Name: f.path, Method: zip.Deflate, Modified: time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)})
		if err != nil {
			return nil, err
		}
		sum, scale := sha256.New(), &weigher{}
		if err := f.write(io.MultiWriter(target, sum, scale)); err != nil {
			return nil, fmt.Errorf("writing %s: %w", f.path, err)
		}
		m.Files[f.path] = hex.EncodeToString(sum.Sum(nil))
		entries = append(entries, Entry{f.path, scale.bytes})
		unpacked, weight = unpacked+scale.bytes, weight+scale.weight(f.path)
	}
	if err := cmp.Or(set.Err(), out.Close()); err != nil {
		return nil, err
	}
	if unpacked > maxUnpacked || packed.bytes > MaxBytes || len(entries) > maxFiles || weight > budgetFor(packed.bytes) {
		size := format.Bytes(unpacked)
		return nil, &fault.Input{Problem: "these runs make a bundle that is too large to be read again: " + size + " unpacked", Fix: "export fewer runs at a time, or leave out outputs and logs"}
	}
	return entries, nil
}

func manifestOf(set findings.Set, leftOut redact.LeaveOut) (Manifest, error) {
	m := Manifest{Format: formatName, Version: formatVersion, Formulas: analysis.Version, Assay: thisBuild(), LeftOut: leftOut, Files: map[string]string{}}
	for _, experiment := range set.Experiments {
		if problem := experimentProblem(experiment, experiment.ID); problem != "" {
			return m, unreadable("experiment "+experiment.ID, problem)
		}
		m.Experiments = append(m.Experiments, listed{experiment.ID, set.Whole[experiment.ID]})
	}
	for _, run := range set.Runs {
		if run.State == record.Running {
			return m, &fault.Input{Problem: "run " + run.ID + " is still running, and a bundle holds only runs that have ended", Fix: "wait for it, or cancel it"}
		}
		if problem := runProblem(run, run.ID); problem != "" {
			return m, unreadable("run "+run.ID, problem)
		}
		m.Runs = append(m.Runs, run.ID)
	}
	if problem := m.problem(); problem != "" {
		return m, unreadable("the selection", problem)
	}
	return m, nil
}

// unreadable refuses to write what reading would refuse.
func unreadable(what, problem string) error {
	return &fault.Input{Problem: what + " would make a bundle that cannot be read again: " + problem, Fix: "export the others, or export it as CSV or JSON"}
}

// recordFiles are what everything else is derived from.
func recordFiles(set findings.Set) []file {
	var files []file
	for _, experiment := range set.Experiments {
		files = append(files, file{experimentPath(experiment.ID, planFile), indented(experiment)})
	}
	for _, run := range set.Runs {
		head := run
		head.Requests, head.Telemetry, head.Log, head.Diff = nil, nil, "", ""
		files = append(files,
			file{runPath(run.ID, runFile), indented(head)},
			file{runPath(run.ID, requestsFile), lines(set.EventsOf(run).Requests)},
			file{runPath(run.ID, telemetryFile), lines(set.EventsOf(run).Samples)})
		if run.Log != "" {
			files = append(files, file{runPath(run.ID, logFile), plain(run.Log)})
		}
		if run.Diff != "" {
			files = append(files, file{runPath(run.ID, diffFile), plain(run.Diff)})
		}
	}
	return files
}

// derivedFiles are a pure function of the records and the manifest's head.
func derivedFiles(set findings.Set, results findings.Results, m Manifest) []file {
	files := []file{
		{resultsFile, func(w io.Writer) error { return format.JSON(w, results, "  ") }},
		{runsSheet, func(w io.Writer) error { return sheet.Runs(w, sheet.Rows(results.Runs)) }},
		{comparisonSheet, func(w io.Writer) error { return sheet.Comparisons(w, results.Comparisons) }},
	}
	for _, experiment := range set.Experiments {
		if plan := experiment.Plan; plan.Recipe != "" {
			files = append(files, file{experimentPath(experiment.ID, recipeFile), plain(plan.Recipe)})
			withheld := plan.Suite.Recorded && lo.FirstOrEmpty(plan.Suite.Prompts).Messages == nil
			if !m.LeftOut.Prompts && !withheld && len(plan.Suite.Prompts) > 0 {
				files = append(files, file{experimentPath(experiment.ID, suiteFile), suiteLines(plan.Suite)})
			}
		}
		for i, attached := range experiment.Plan.Attached {
			files = append(files, file{experimentPath(experiment.ID, attachedFile(i, attached.Name)), plain(attached.Text)})
		}
	}
	return append(files, file{pageFile, func(w io.Writer) error {
		page := present.Report(set, results)
		page.Blocks = append(page.Blocks, aboutBundle(set, m)...)
		return plain(page.HTML())(w)
	}})
}

// DrawPage writes the bundle's page as this version draws it from the raw events. It stands alone.
func (b *Bundle) DrawPage(w io.Writer) error {
	if len(b.Set.Runs) == 0 {
		return &fault.Input{File: b.Verification.File, Problem: "raw records are missing, so no page can be drawn", Fix: "ask for the whole bundle"}
	}
	page := present.Report(b.Set, b.Set.Results())
	page.Blocks = append(page.Blocks, doc.Paragraph{Text: doc.Words(fmt.Sprintf(
		"Drawn by Assay %s from the raw events of %s (SHA-256 %s). %s", thisBuild(), b.Verification.File, b.Verification.SHA256, proves))})
	if err := b.Set.Err(); err != nil {
		return err
	}
	return plain(page.HTML())(w)
}

func suiteLines(s record.Suite) func(io.Writer) error {
	return func(w io.Writer) error {
		text, err := suite.JSONLines(s)
		return errors.Join(err, plain(text)(w))
	}
}

func plain(text string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}

func encoder(w io.Writer) *json.Encoder {
	e := json.NewEncoder(w)
	e.SetEscapeHTML(false)
	return e
}

func indented(value any) func(io.Writer) error {
	return func(w io.Writer) error {
		e := encoder(w)
		e.SetIndent("", "  ")
		return e.Encode(value)
	}
}

func lines[T any](values iter.Seq[T]) func(io.Writer) error {
	return func(w io.Writer) error {
		e := encoder(w)
		for value := range values {
			if err := e.Encode(value); err != nil {
				return err
			}
		}
		return nil
	}
}
