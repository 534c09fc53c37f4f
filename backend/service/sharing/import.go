package sharing

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/samber/lo"

	"assay/backend/bundle"
	"assay/backend/importer"
	"assay/backend/record"
	"assay/backend/store"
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
	// Updated lists runs that history had, and to which the file added texts, a retraction, a note or tags.
	Updated []string `json:"updated,omitempty"`
	// LeftOut lists runs that history did not take; Notes says why.
	LeftOut []string `json:"left_out,omitempty"`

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
	f := &ImportedFile{Name: filepath.Base(name), Added: []string{}}
	read := f.readResults
	if bundle.IsZip(r) {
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
	set, err := b.Records()
	if err != nil {
		return err
	}
	f.Experiments, f.runs = set.Experiments, set.Runs
	if b.Verification.Result == bundle.FormulasDiffer {
		f.Notes = []string{"The bundle was written with other formulas. History shows what this version derives from its raw events."}
	}
	return nil
}

func (f *ImportedFile) readResults(name string, r io.ReaderAt, size int64) error {
	if size > importer.MaxBytes {
		return userfile.TooLarge(name, importer.MaxBytes)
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
	f.Kind = result.Runs[0].Origin.Kind
	return nil
}

// Refused says that the file is a bundle that was changed after its export.
func (f *ImportedFile) Refused() bool {
	return f.Verification != nil && f.Verification.Result == bundle.Inconsistent
}

// Import adds the runs of files to history: all of them, or on an error none.
func (s *Sharer) Import(files ...*ImportedFile) error {
	var experiments []record.Experiment
	var runs []record.Run
	for _, f := range files {
		experiments, runs = append(experiments, f.Experiments...), append(runs, f.runs...)
	}
	merger, err := s.ws.Store.Merge(experiments, runs)
	if err != nil {
		return err
	}
	for _, f := range files {
		if err := s.account(f, merger); err != nil {
			return err
		}
	}
	return nil
}

// account tells a file what became of its runs. Only the first file with a run is credited with it.
func (s *Sharer) account(f *ImportedFile, merger store.Merger) error {
	byFate := map[store.Fate][]string{}
	var homes []string
	retracted := 0
	for _, run := range f.runs {
		fate := merger.Fates[run.ID]
		byFate[fate], homes = append(byFate[fate], run.ID), append(homes, merger.Homes[run.ID])
		if fate != store.Known && fate != store.Foreign && fate != store.Contrary {
			delete(merger.Fates, run.ID)
			if run.Curation.Retracted != "" {
				retracted++
			}
		}
	}
	f.Added = append(f.Added, byFate[store.Added]...)
	f.Updated = slices.Concat(byFate[store.Completed], byFate[store.Annotated])
	f.LeftOut = slices.Concat(byFate[store.Foreign], byFate[store.Contrary])
	f.Runs = lo.Without(f.Runs, f.LeftOut...)
	f.note(len(byFate[store.Completed]), "History now has the prompts, outputs, logs or source that its copy of %s lacked.")
	f.note(len(byFate[store.Annotated]), "The author's notes, tags or retraction were added to %s.")
	f.note(retracted, "The author has retracted %s.")
	f.note(len(byFate[store.Foreign]), "Left out: %s that the bundle adds to an experiment that was measured here.")
	f.note(len(byFate[store.Contrary]), "Left out: %s of which history has other measurements. To take the file's, delete those first.")

	f.Experiments = nil
	for _, id := range lo.Uniq(homes) {
		if id == "" {
			continue
		}
		experiment, err := s.ws.Store.Experiment(id)
		if err != nil {
			return err
		}
		f.Experiments = append(f.Experiments, experiment)
	}
	if f.Verification == nil && len(f.Added) > 0 && len(f.Experiments) > 1 {
		f.Notes = append(f.Notes, "The runs that history already had stay in the experiments of their first import.")
	}
	return nil
}

func (f *ImportedFile) note(runs int, text string) {
	if runs > 0 {
		f.Notes = append(f.Notes, fmt.Sprintf(text, format.Count(runs, "run")))
	}
}

// RecentImports lists the newest experiments that came from elsewhere.
func (s *Sharer) RecentImports(most int) ([]record.Experiment, error) {
	const searched = 200
	recent, err := s.history.RecentExperiments(searched)
	imported := slices.DeleteFunc(recent, func(e record.Experiment) bool { return e.Origin == nil })
	return lo.Slice(imported, 0, most), err
}

// Sentence says what importing the file did.
func (f *ImportedFile) Sentence() string {
	known := len(f.Runs) - len(f.Added) - len(f.Updated)
	switch {
	case f.Refused():
		return "Not imported: the bundle fails verification."
	case len(f.Updated) > 0:
		return fmt.Sprintf("Added %s, and updated %d that history had.", format.Count(len(f.Added), "run"), len(f.Updated))
	case len(f.Added) == 0 && len(f.LeftOut) > 0:
		return "Nothing added."
	case len(f.Added) == 0:
		return fmt.Sprintf("Nothing added: history already has its %s.", format.Count(known, "run"))
	case known > 0:
		return fmt.Sprintf("Added %s; history already had %d more.", format.Count(len(f.Added), "run"), known)
	default:
		return fmt.Sprintf("Added %s.", format.Count(len(f.Added), "run"))
	}
}
