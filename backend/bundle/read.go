package bundle

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/internal/userfile"
)

// Bundle is a bundle's records, and what verifying it found.
type Bundle struct {
	Manifest Manifest
	// Set is empty when a file of raw records is missing.
	Set          findings.Set
	Verification Verification
}

// Open reads and verifies the bundle at path. It holds the zip in memory, not the raw events.
func Open(path string) (*Bundle, error) {
	file, err := userfile.Open(path, MaxBytes)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if file.Size > MaxBytes {
		return nil, userfile.TooLarge(path, MaxBytes)
	}
	packed := make([]byte, file.Size)
	if _, err := io.ReadFull(io.NewSectionReader(file, 0, file.Size), packed); err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	return Read(path, bytes.NewReader(packed), file.Size)
}

// Read reads and verifies a bundle, whose set then streams its raw events from r. One that
// cannot be read at all gives a *fault.Input; one that fails verification gives no error.
func Read(name string, r io.ReaderAt, size int64) (*Bundle, error) {
	a, err := openArchive(name, r, size)
	if err != nil {
		return nil, err
	}
	b := &Bundle{}
	if b.Manifest, err = a.manifest(); err != nil {
		return nil, err
	}
	sum := sha256.New()
	if _, err := io.Copy(sum, io.NewSectionReader(r, 0, size)); err != nil {
		return nil, err
	}
	check := newChecker(b.Manifest, filepath.Base(name), hex.EncodeToString(sum.Sum(nil)))
	if err := check.hashes(a); err != nil {
		return nil, err
	}
	if check.recordsPresent(a) {
		if b.Set, err = a.records(b.Manifest); err != nil {
			return nil, err
		}
		if err := check.derived(a, b.Set); err != nil {
			return nil, err
		}
	}
	b.Verification = check.conclude()
	return b, nil
}

// Records returns the records with their raw events, marked as coming from this bundle, whatever they say of themselves.
func (b *Bundle) Records() (findings.Set, error) {
	origin := &record.Origin{Kind: "bundle", File: b.Verification.File, SHA256: b.Verification.SHA256}
	set := b.Set.Ordered()
	for i := range set.Experiments {
		set.Experiments[i].Origin = origin
	}
	for i, run := range set.Runs {
		events := set.EventsOf(run)
		run.Origin, run.Requests, run.Telemetry = origin, slices.Collect(events.Requests), slices.Collect(events.Samples)
		set.Runs[i] = run
	}
	set.Streamed = nil
	return set, b.Set.Err()
}

func (a *archive) records(m Manifest) (findings.Set, error) {
	set := findings.Set{Whole: map[string]bool{}, Streamed: map[string]record.Events{}}
	for _, entry := range m.Experiments {
		path := experimentPath(entry.ID, planFile)
		var experiment record.Experiment
		if err := a.decode(path, &experiment); err != nil {
			return set, err
		}
		if problem := experimentProblem(experiment, entry.ID); problem != "" {
			return set, a.malformed(path, problem)
		}
		set.Experiments, set.Whole[entry.ID] = append(set.Experiments, experiment), entry.Whole
	}
	empty := maps.Clone(set.Whole)
	for _, id := range m.Runs {
		run, err := a.run(id)
		if err != nil {
			return set, err
		}
		events, err := a.events(id)
		if err != nil {
			return set, err
		}
		set.Streamed[id] = events
		if _, known := set.Whole[run.Experiment]; !known {
			return set, a.malformed(runPath(id, runFile), "its experiment is not in the bundle")
		}
		delete(empty, run.Experiment)
		set.Runs = append(set.Runs, run)
	}
	if len(empty) > 0 {
		return set, a.malformed(manifestFile, "experiment "+slices.Min(slices.Collect(maps.Keys(empty)))+" has no run")
	}
	return set.Ordered(), nil
}

func (a *archive) run(id string) (run record.Run, err error) {
	if err := a.decode(runPath(id, runFile), &run); err != nil {
		return run, err
	}
	run.Requests, run.Telemetry = nil, nil // they have files of their own
	for name, text := range map[string]*string{logFile: &run.Log, diffFile: &run.Diff} {
		if path := runPath(id, name); a.files[path] != nil {
			raw, err := a.read(path)
			if err != nil {
				return run, err
			}
			*text = string(raw)
		}
	}
	if problem := runProblem(run, id); problem != "" {
		return run, a.malformed("runs/"+id, problem)
	}
	return run, nil
}

func (a *archive) decode(path string, into any) error {
	raw, err := a.read(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(raw, into); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return a.malformed(path, fmt.Sprintf("line %d: %v", 1+bytes.Count(raw[:syntax.Offset], []byte("\n")), err))
		}
		return a.malformed(path, err.Error())
	}
	return nil
}
