package service

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/samber/lo"

	"assay/backend/bundle"
	"assay/backend/importer"
	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/format"
	"assay/internal/userfile"
)

// ImportedFile is a file that has been read, and what importing it did.
type ImportedFile struct {
	Name string `json:"file"`
	// Kind is "bundle", or the other tool's name.
	Kind  string   `json:"kind"`
	Runs  []string `json:"runs"`
	Added []string `json:"added"`

	Skipped      []importer.Skip      `json:"skipped,omitempty"`
	Notes        []string             `json:"notes,omitempty"`
	Verification *bundle.Verification `json:"verification,omitempty"`

	Experiments []record.Experiment `json:"-"`
	runs        []record.Run
}

// OpenImport reads the file at path, and changes nothing.
func OpenImport(path string) (*ImportedFile, error) {
	file, err := userfile.Open(path, bundle.MaxBytes)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadImport(path, file, file.Size)
}

// ReadImport is OpenImport for a file that is open.
func ReadImport(name string, r io.ReaderAt, size int64) (*ImportedFile, error) {
	head := make([]byte, 4)
	n, _ := r.ReadAt(head, 0) // a file that cannot be read fails below
	f := &ImportedFile{Name: filepath.Base(name), Added: []string{}}
	read := f.readResults
	if bundle.Sniff(head[:n]) {
		read = f.readBundle
	}
	if err := read(name, r, size); err != nil {
		return nil, err
	}
	f.Runs = lo.Map(f.runs, func(run record.Run, _ int) string { return run.ID })
	return f, nil
}

func (f *ImportedFile) readBundle(name string, r io.ReaderAt, size int64) error {
	b, err := bundle.Read(name, r, size)
	if err != nil {
		return err
	}
	f.Kind, f.Verification = "bundle", &b.Verification
	if f.Refused() {
		return nil
	}
	set := b.WithOrigin()
	f.Experiments, f.runs = set.Experiments, set.Runs
	if b.Verification.Result == bundle.FormulasDiffer {
		f.Notes = []string{"The bundle was written with other formulas. History shows what this version derives from its raw events."}
	}
	return nil
}

func (f *ImportedFile) readResults(name string, r io.ReaderAt, size int64) error {
	if size > importer.MaxBytes {
		return &fault.Input{File: name, Problem: "the file is larger than the limit of " + format.Bytes(importer.MaxBytes), Fix: "check that it is the right file, or split it"}
	}
	raw := make([]byte, size)
	if _, err := io.ReadFull(io.NewSectionReader(r, 0, size), raw); err != nil {
		return fmt.Errorf("reading %s: %w", name, err)
	}
	result, err := importer.Read(name, raw)
	if err != nil {
		return err
	}
	f.Experiments, f.runs, f.Skipped, f.Notes = result.Experiments, result.Runs, result.Skipped, result.Notes
	f.Kind = lo.FromPtr(lo.FirstOrEmpty(result.Runs).Origin).Kind
	return nil
}

// Refused says that the file is a bundle that was changed after its export.
func (f *ImportedFile) Refused() bool {
	return f.Verification != nil && f.Verification.Result == bundle.Inconsistent
}

// Import adds the runs of files to history: all of them, or on an error none.
func (s *Service) Import(files ...*ImportedFile) error {
	added, err := s.store.Import(
		lo.FlatMap(files, func(f *ImportedFile, _ int) []record.Experiment { return f.Experiments }),
		lo.FlatMap(files, func(f *ImportedFile, _ int) []record.Run { return f.runs }))
	fresh := lo.Keyify(added)
	for _, f := range files {
		for _, id := range f.Runs {
			if lo.HasKey(fresh, id) {
				f.Added = append(f.Added, id)
				delete(fresh, id)
			}
		}
	}
	return err
}

// RecentImports lists the newest experiments that came from elsewhere.
func (s *Service) RecentImports(most int) ([]record.Experiment, error) {
	const searched = 200
	recent, err := s.RecentExperiments(searched)
	imported := slices.DeleteFunc(recent, func(e record.Experiment) bool { return e.Origin == nil })
	return lo.Slice(imported, 0, most), err
}

// Sentence says what importing the file did.
func (f *ImportedFile) Sentence() string {
	known := len(f.Runs) - len(f.Added)
	switch {
	case f.Refused():
		return "Not imported: the bundle fails verification."
	case len(f.Added) == 0:
		return fmt.Sprintf("Nothing added: history already has its %s.", format.Count(known, "run"))
	case known > 0:
		return fmt.Sprintf("Added %s; history already had %d more.", format.Count(len(f.Added), "run"), known)
	default:
		return fmt.Sprintf("Added %s.", format.Count(len(f.Added), "run"))
	}
}
