package frontend

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"

	"assay/backend/recipe"
	"assay/backend/recipe/edit"
	"assay/frontend/view"
	"assay/internal/fault"
	"assay/internal/home"
)

// recipeState is what the editor's page holds. Every action takes it, and gives it back with the page redrawn.
type recipeState struct {
	edit.Draft
	// Experiment is the past one that the recipe was opened from.
	Experiment string `json:"experiment"`
	// Touched says that the user has changed the text, which is then worth keeping.
	Touched bool        `json:"touched"`
	Change  edit.Change `json:"change"` // the action's argument

	next   string // the page to go on to
	notice string
}

// recipeReply is read by recipe.js.
type recipeReply struct {
	recipeState
	Next     string `json:"next"`
	HTML     string `json:"html"`
	BadLines []int  `json:"badLines"`
}

// editorAction answers one of the editor's actions with the page redrawn.
func (p *recipePages) editorAction(action func(*recipeState) error) handler {
	return func(w http.ResponseWriter, r *http.Request) error { return p.act(w, r, action) }
}

func changeRecipe(state *recipeState) error { return state.apply(state.Change) }

func (p *recipePages) dropModelFolder(state *recipeState) error {
	return p.forget(modelFoldersSetting, state.Change.Name)
}

func readRecipeState(w http.ResponseWriter, r *http.Request) (state recipeState, err error) {
	const jsonOverhead = 3
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, jsonOverhead*recipe.MaxBytes)).Decode(&state); err != nil {
		return state, errors.Join(&fault.Input{Problem: "the editor's request cannot be read", Fix: "reload the page"}, err)
	}
	state.Path, err = recipeFilePath(state.Path)
	return state, err
}

func (p *recipePages) act(w http.ResponseWriter, r *http.Request, action func(*recipeState) error) error {
	state, err := readRecipeState(w, r)
	if err != nil {
		return err
	}
	// The text is kept whether or not the action worked.
	if err = action(&state); state.Touched {
		err = errors.Join(err, p.files.Keep(state.Draft))
	}
	if err != nil {
		return err
	}
	editor := p.inspect(r.Context(), state)
	var html bytes.Buffer
	if err := view.RecipeEditorBody(editor).Render(r.Context(), &html); err != nil {
		return err
	}
	if state.Draft = editor.Draft; state.notice != "" {
		notify(w, state.notice)
	}
	return sendJSON(w, recipeReply{state, state.next, html.String(), editor.BadLines()})
}

func (state *recipeState) apply(change edit.Change) error {
	source, err := edit.Apply(state.Source, change)
	if err == nil {
		state.Source, state.Touched = source, true
	}
	return err
}

// followOutsideChange loads a file that changed while the editor had nothing unsaved.
func (p *recipePages) followOutsideChange(state *recipeState) error {
	if saved, _ := edit.Read(state.Path, recipe.MaxBytes); state.Unsaved() || saved.Revision == "" || saved.Revision == state.Base {
		return nil
	}
	state.notice = filepath.Base(state.Path) + " was changed outside Assay, and has been loaded again."
	return p.revertRecipe(state)
}

// saveRecipe names a new recipe's file after the name that it has by now.
func (p *recipePages) saveRecipe(state *recipeState) error {
	if state.Base != "" {
		return p.writeRecipe(state, state.Path, state.Base)
	}
	if err := p.files.Discard(state.Path); err != nil {
		return err
	}
	state.Touched = true
	return p.writeRecipe(state, p.newDraft(filepath.Dir(state.Path), state.Source).Path, "")
}

func (p *recipePages) writeRecipe(state *recipeState, path, base string) error {
	err := edit.Write(path, state.Source, base, recipe.MaxBytes)
	if errors.Is(err, edit.ErrChanged) {
		return &fault.Input{File: path, Problem: "the file was changed outside Assay, so it was not overwritten", Fix: "load that version, keep yours, or save under another name"}
	} else if err != nil {
		return err
	}
	if err := errors.Join(p.files.Discard(state.Path), p.remember(recentRecipesSetting, path)); err != nil {
		return err
	}
	state.Path = path
	return p.revertRecipe(state)
}

func (p *recipePages) saveRecipeAs(state *recipeState) error {
	if state.Change.Value == "" && p.desktop != nil {
		path, err := p.desktop.SaveFile("Save the recipe", filepath.Base(state.Path))
		if err != nil || path == "" {
			return err
		}
		return p.replaceRecipe(state, path) // the dialog has asked about a file that is there
	}
	path, err := recipeFilePath(state.Change.Value)
	if err != nil {
		return err
	}
	if _, err := os.Stat(path); err == nil && path != state.Path {
		return &fault.Input{File: path, Problem: "something is already there", Fix: "choose another name"}
	}
	if path == state.Path {
		return p.writeRecipe(state, path, state.Base)
	}
	return p.writeRecipe(state, path, "")
}

func (p *recipePages) replaceRecipe(state *recipeState, path string) error {
	saved, err := edit.Read(path, recipe.MaxBytes)
	if err != nil {
		return err
	}
	return p.writeRecipe(state, path, saved.Revision)
}

// overwriteRecipe replaces the outside version that the user was shown, and no later one.
func (p *recipePages) overwriteRecipe(state *recipeState) error {
	return p.writeRecipe(state, state.Path, state.Change.Name)
}

func (p *recipePages) revertRecipe(state *recipeState) error {
	saved, err := edit.Read(state.Path, recipe.MaxBytes)
	if err != nil {
		return err
	}
	if state.Touched = false; saved.Revision == "" {
		state.next = "/recipes"
	} else {
		state.Source, state.Base = saved.Text, saved.Revision
	}
	return p.files.Discard(state.Path)
}

func (p *recipePages) runRecipe(state *recipeState) error {
	if err := p.saveRecipe(state); err != nil {
		return err
	}
	plan, err := recipe.Parse(state.Source, state.Path)
	if err != nil {
		return err
	}
	if err := p.approvePrograms(state); err != nil {
		return err
	}
	id, err := p.lab.Submit(plan)
	state.next = "/live?experiment=" + url.QueryEscape(id)
	return err
}

func (p *recipePages) tuneRecipe(state *recipeState) error {
	err := p.saveRecipe(state)
	state.next = "/tune?recipe=" + url.QueryEscape(state.Path)
	return err
}

// browseForField fills a field from the window's file dialog.
func (p *recipePages) browseForField(state *recipeState) error {
	if p.desktop == nil {
		return &fault.Input{Problem: "only the window has a file dialog", Fix: "type the path"}
	}
	path, err := p.desktop.OpenFile("Choose the " + state.Change.Key)
	if err != nil || path == "" {
		return err
	}
	return state.apply(edit.FileChange(state.Change.Table, state.Change.Key, path))
}

func (p *recipePages) addModelFolder(state *recipeState) (err error) {
	folder := state.Change.Value
	if folder == "" && p.desktop != nil {
		if folder, err = p.desktop.OpenFolder("Choose a folder of models"); err != nil || folder == "" {
			return err
		}
	}
	if folder, err = recipeFilePath(folder); err != nil {
		return err
	}
	if info, err := os.Stat(folder); err != nil || !info.IsDir() {
		return &fault.Input{Problem: fmt.Sprintf("there is no folder %s", home.Abbreviate(folder)), Fix: "check the path"}
	}
	return p.remember(modelFoldersSetting, folder)
}

// awaitOutsideChange answers when the file changes, so that an open editor costs nothing until then.
func (p *recipePages) awaitOutsideChange(w http.ResponseWriter, r *http.Request) error {
	path, err := recipeFilePath(r.URL.Query().Get("path"))
	if err != nil {
		return err
	}
	if err = edit.AwaitChange(r.Context(), path, r.URL.Query().Get("revision")); err != nil {
		// Without a watch the page still checks at each edit, and saving does.
		w.WriteHeader(http.StatusNoContent)
	}
	return nil
}
