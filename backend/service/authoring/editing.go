package authoring

import (
	"errors"
	"os"
	"path/filepath"

	"assay/backend/recipe"
	"assay/backend/recipe/edit"
	"assay/backend/store"
	"assay/internal/fault"
	"assay/internal/home"
)

// Editing is a recipe in the editor. The page holds it, and each action changes it.
type Editing struct {
	edit.Draft
	// Experiment is the past one that the recipe was opened from.
	Experiment string `json:"experiment"`
	// Touched says that the user has changed the text, which is then worth keeping.
	Touched bool `json:"touched"`
}

// Apply changes the text.
func (e *Editing) Apply(change edit.Change) error {
	err := e.Draft.Apply(change)
	e.Touched = e.Touched || err == nil
	return err
}

// PlaceDraft finds a free path for a recipe that has neither a file nor a draft yet.
// Another page may have taken the one that it started with.
func (a *Author) PlaceDraft(e *Editing) {
	if e.Base == "" {
		e.Path = a.newDraft(filepath.Dir(e.Path), e.Source).Path
	}
}

// KeepDraft stores changes that are not saved, so that they outlive the page.
func (a *Author) KeepDraft(e *Editing) error {
	if !e.Touched {
		return nil
	}
	return a.ws.Files.Keep(&e.Draft)
}

// FollowFile loads a file that changed while the editor had nothing unsaved.
func (a *Author) FollowFile(e *Editing) (loaded bool, err error) {
	saved, _ := edit.Read(e.Path, recipe.MaxBytes) // InspectRecipe reports a file that cannot be read
	if e.Unsaved() || saved.Revision == "" || saved.Revision == e.Base {
		return false, nil
	}
	return a.RevertRecipe(e)
}

// RevertRecipe drops the changes, and loads the file if there is one.
func (a *Author) RevertRecipe(e *Editing) (loaded bool, err error) {
	saved, err := edit.Read(e.Path, recipe.MaxBytes)
	if err != nil {
		return false, err
	}
	if e.Touched, loaded = false, saved.Revision != ""; loaded {
		e.Source, e.Base = saved.Text, saved.Revision
	}
	return loaded, a.ws.Files.Discard(&e.Draft)
}

// SaveRecipe names a new recipe's file after the name that it has by now.
func (a *Author) SaveRecipe(e *Editing) error {
	if e.Base != "" {
		return a.WriteRecipe(e, e.Path, e.Base)
	}
	if err := a.ws.Files.Discard(&e.Draft); err != nil {
		return err
	}
	e.Touched = true
	return a.WriteRecipe(e, a.newDraft(filepath.Dir(e.Path), e.Source).Path, "")
}

// SaveRecipeAs saves under another name, where no other file is.
func (a *Author) SaveRecipeAs(e *Editing, typedPath string) error {
	path, err := FullPath(typedPath)
	if err != nil {
		return err
	}
	if path == e.Path {
		return a.WriteRecipe(e, path, e.Base)
	}
	if _, err := os.Stat(path); err == nil {
		return &fault.Input{File: path, Problem: "something is already there", Fix: "choose another name"}
	}
	return a.WriteRecipe(e, path, "")
}

// ReplaceRecipe saves over whatever is at path, which the user has agreed to.
func (a *Author) ReplaceRecipe(e *Editing, path string) error {
	saved, err := edit.Read(path, recipe.MaxBytes)
	if err != nil {
		return err
	}
	return a.WriteRecipe(e, path, saved.Revision)
}

// WriteRecipe saves over that revision of the file, and over no later one.
func (a *Author) WriteRecipe(e *Editing, path, revision string) error {
	source := e.Source
	if from := filepath.Dir(e.Path); from != filepath.Dir(path) {
		source = edit.Moved(source, from)
	}
	err := edit.Write(path, source, revision, recipe.MaxBytes)
	if errors.Is(err, edit.ErrChanged) {
		return &fault.Input{
			File: path, Problem: "the file was changed outside Assay, so it was not overwritten",
			Fix: "load that version, keep yours, or save under another name",
		}
	} else if err != nil {
		return err
	}
	if err := errors.Join(a.ws.Files.Discard(&e.Draft), a.ws.Store.Remember(store.RecentRecipes, path)); err != nil {
		return err
	}
	e.Path = path
	_, err = a.RevertRecipe(e)
	return err
}

// RunRecipe saves and queues a recipe. Running its programs approves them.
func (a *Author) RunRecipe(e *Editing) (experimentID string, err error) {
	if err := a.SaveRecipe(e); err != nil {
		return "", err
	}
	plan, err := recipe.Parse(e.Source, e.Path)
	if err != nil {
		return "", err
	}
	if err := a.ApprovePrograms(*e); err != nil {
		return "", err
	}
	return a.ws.Lab.Submit(plan)
}

// RestoreSuite writes the prompts that the past experiment ran to a file, and points the recipe at it.
func (a *Author) RestoreSuite(e *Editing) error {
	past, err := a.experimentWithRecipe(e.Experiment)
	if err != nil {
		return err
	}
	path, err := a.NewSuite(past.Plan.Suite, past.Plan.Suite.Name)
	if err != nil {
		return err
	}
	return e.Apply(edit.Change{Op: "set", Table: "workload", Key: "suite", Value: home.Abbreviate(path)})
}
