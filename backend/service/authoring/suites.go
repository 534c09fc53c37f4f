package authoring

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/recipe/edit"
	"assay/backend/recipe/suite"
	"assay/backend/record"
	"assay/backend/store"
	"assay/internal/fault"
	"assay/internal/userfile"
)

// SuiteEntry is a suite in the list; one that cannot be read has only its name and path.
type SuiteEntry struct {
	Suite   record.Suite
	Problem error
}

// SuitePage is some of a suite's prompts.
type SuitePage struct {
	Suite    record.Suite
	Offset   int
	Editable bool
	Revision string
	// Generated says that the prompt shown is a sample of text written for each run.
	Generated bool
}

// SuiteFolder is where new suites go.
func (a *Author) SuiteFolder() string { return filepath.Join(a.ws.Home.Recipes(), "suites") }

// Suites lists the built-in ones, the user's own, and those opened from elsewhere.
func (a *Author) Suites() (entries []SuiteEntry) {
	own := edit.FilesIn(a.SuiteFolder(), suite.Extensions()...)
	for _, ref := range lo.Uniq(slices.Concat(suite.BuiltInNames(), own, a.ws.Remembered(store.RecentSuites))) {
		loaded, err := loadSuite(ref)
		if err != nil {
			loaded = record.Suite{SuiteID: record.SuiteID{Name: filepath.Base(ref)}, Path: ref}
		}
		entries = append(entries, SuiteEntry{loaded, err})
	}
	return entries
}

func loadSuite(ref string) (record.Suite, error) {
	if builtIn, ok := suite.BuiltIn(ref); ok {
		return builtIn, nil
	}
	path, err := FullPath(ref)
	if err != nil {
		return record.Suite{}, err
	}
	return suite.Load(path)
}

// Suite opens a suite by its built-in name or its full path.
func (a *Author) Suite(ref string) (page SuitePage, err error) {
	if page.Suite, err = loadSuite(ref); err != nil {
		return page, err
	}
	if page.Suite.Path != "" {
		saved, _ := edit.Read(page.Suite.Path, suite.MaxBytes) // a folder has no text, and is not editable
		page.Editable, page.Revision = suite.Editable(page.Suite, saved.Text), saved.Revision
	}
	if suite.Scripted(page.Suite.Prompts[0]) {
		const sampleContext = 2048
		for i := 0; i < len(page.Suite.Prompts) && err == nil; i++ {
			page.Suite.Prompts[i], _, err = suite.Compose(page.Suite.Prompts[i], sampleContext, nil)
		}
		page.Generated = true
	} else if first := page.Suite.Prompts[0]; len(first.Messages) == 0 {
		const sampleDepth = 512
		first, err = suite.Fill(first, sampleDepth, nil)
		page.Suite.Prompts, page.Generated = []record.Prompt{first}, true
	}
	return page, err
}

// KeepSuite saves a file that came without a path among the user's own suites, in the layout that it has.
func (a *Author) KeepSuite(name string, content io.Reader) (path string, err error) {
	data, err := io.ReadAll(io.LimitReader(content, suite.MaxBytes+1))
	if err != nil {
		return "", err
	}
	if len(data) > suite.MaxBytes {
		return "", &fault.Input{File: name, Problem: "the file is larger than the limit of 64 MiB", Fix: "keep a sample of its prompts"}
	}
	text, err := userfile.Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	prompts, err := suite.Parse(text, name)
	if err != nil {
		return "", err
	}
	extension := strings.ToLower(filepath.Ext(name))
	if !slices.Contains(suite.Extensions(), extension) {
		return a.NewSuite(prompts, prompts.Name)
	}
	path = a.ws.Files.FreePath(a.SuiteFolder(), prompts.Name, extension)
	return path, edit.Write(path, text, "", suite.MaxBytes)
}

// SplitSuite holds out a share of a suite that has no workloads: in its file if that can be edited, or else in a copy.
func (a *Author) SplitSuite(ref, revision string, percent float64, seed int) (path string, err error) {
	page, err := a.Suite(ref)
	if err != nil {
		return "", err
	}
	split, err := suite.HoldOut(page.Suite, percent, seed)
	switch {
	case err != nil:
		return "", &fault.Input{File: page.Suite.Path, Problem: err.Error()}
	case !page.Editable:
		return a.NewSuite(split, split.Name+" split")
	}
	return a.ChangeSuite(ref, revision, func([]*record.Prompt) []*record.Prompt { return lo.ToSlicePtr(split.Prompts) })
}

// AddSuite puts a file or a folder from anywhere on the list of suites.
func (a *Author) AddSuite(path string) error {
	if _, err := suite.Load(path); err != nil {
		return err
	}
	return a.ws.Store.Remember(store.RecentSuites, path)
}

// NewSuite writes prompts to a new file of the user's own.
func (a *Author) NewSuite(prompts record.Suite, name string) (path string, err error) {
	text, err := suite.JSONLines(prompts)
	if err != nil {
		return "", err
	}
	path = a.ws.Files.FreePath(a.SuiteFolder(), name, ".jsonl")
	if _, err := suite.Parse(text, path); err != nil {
		return "", err
	}
	return path, edit.Write(path, text, "", suite.MaxBytes)
}

// CopySuite makes a copy that can be edited.
func (a *Author) CopySuite(ref string) (path string, err error) {
	original, err := loadSuite(ref)
	if err != nil {
		return "", err
	}
	return a.NewSuite(original, original.Name+" copy")
}

// RemoveSuite deletes only a file in Assay's own folder. Any other just leaves the list.
func (a *Author) RemoveSuite(typedPath string) error {
	path, err := FullPath(typedPath)
	if err != nil {
		return err
	}
	return errors.Join(a.removeOwnFile(path), a.ws.Store.Forget(store.RecentSuites, path))
}

// SuiteChange changes a suite's prompts. One that it sets to nil is dropped.
type SuiteChange func([]*record.Prompt) []*record.Prompt

// ChangeSuite saves a change at once, if the file is still at the revision that the user saw.
func (a *Author) ChangeSuite(typedPath, revision string, change SuiteChange) (path string, err error) {
	if path, err = FullPath(typedPath); err != nil {
		return "", err
	}
	saved, err := edit.Read(path, suite.MaxBytes)
	if err != nil {
		return "", err
	}
	if saved.Revision != revision {
		return "", &fault.Input{
			File: path, Problem: "the file was changed outside this page, so it was not overwritten",
			Fix: "reload the page, and make the change again",
		}
	}
	before, err := suite.Parse(saved.Text, path)
	if err != nil {
		return "", err
	}
	text, err := suite.Rewrite(before, saved.Text, change(lo.ToSlicePtr(slices.Clone(before.Prompts))))
	if err != nil {
		return "", err
	}
	return path, edit.Write(path, text, revision, suite.MaxBytes)
}

// PutPrompt replaces the prompt at an index, or else adds it. It is held out if
// the others of its workload are. With no others, it stays as it was.
func PutPrompt(index int, prompt record.Prompt) SuiteChange {
	return func(prompts []*record.Prompt) []*record.Prompt {
		if index >= 0 && index < len(prompts) {
			prompt.HeldOut = prompts[index].HeldOut
		}
		if !prompt.HeldOut {
			prompt.Workload = cmp.Or(prompt.Workload, "general")
		}
		for i, other := range prompts {
			if i != index && strings.EqualFold(other.Workload, prompt.Workload) {
				prompt.HeldOut = other.HeldOut
			}
		}
		return SetPrompt(index, prompt)(prompts)
	}
}

// SetPrompt is PutPrompt for a prompt that says itself whether it is held out.
func SetPrompt(index int, prompt record.Prompt) SuiteChange {
	return func(prompts []*record.Prompt) []*record.Prompt {
		if index < 0 || index >= len(prompts) {
			return append(prompts, &prompt)
		}
		prompts[index] = &prompt
		return prompts
	}
}

// DropPrompt removes the prompt at an index.
func DropPrompt(index int) SuiteChange {
	return func(prompts []*record.Prompt) []*record.Prompt {
		if index >= 0 && index < len(prompts) {
			prompts[index] = nil
		}
		return prompts
	}
}

// HoldOut holds a whole workload out, or gives it back to development.
func HoldOut(workload string, heldOut bool) SuiteChange {
	return func(prompts []*record.Prompt) []*record.Prompt {
		for _, prompt := range prompts {
			if prompt.Workload == workload {
				prompt.HeldOut = heldOut
			}
		}
		return prompts
	}
}
