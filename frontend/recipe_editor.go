package frontend

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"path/filepath"

	"assay/backend/recipe"
	"assay/backend/recipe/edit"
	"assay/backend/service/authoring"
	"assay/frontend/view"
	"assay/internal/fault"
)

// recipeState is what the editor's page holds. Every action takes it, and gives it back with the page redrawn.
type recipeState struct {
	authoring.Editing
	Change edit.Change `json:"change"` // the action's argument
	Fresh  bool        `json:"fresh"`  // nothing of this page's recipe is stored yet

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
func (s *Server) editorAction(action func(*recipeState) error) handler {
	return func(w http.ResponseWriter, r *http.Request) error { return s.act(w, r, action) }
}

func changeRecipe(state *recipeState) error { return state.Apply(state.Change) }

func (s *Server) dropModelFolder(state *recipeState) error {
	return s.service.DropModelFolder(state.Change.Name)
}

func readRecipeState(w http.ResponseWriter, r *http.Request) (state recipeState, err error) {
	const texts = 32 // the source, one for each kind and lane that was left, and room for JSON's escapes
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, texts*recipe.MaxBytes)).Decode(&state); err != nil {
		return state, errors.Join(&fault.Input{Problem: "the editor's request cannot be read", Fix: "reload the page"}, err)
	}
	state.Path, err = authoring.FullPath(state.Path)
	return state, err
}

func (s *Server) act(w http.ResponseWriter, r *http.Request, action func(*recipeState) error) error {
	state, err := readRecipeState(w, r)
	if err != nil {
		return err
	}
	if state.Fresh {
		s.service.PlaceDraft(&state.Editing)
	}
	// The text is kept whether or not the action worked.
	err = action(&state)
	if err := errors.Join(err, s.service.KeepDraft(&state.Editing)); err != nil {
		return err
	}
	editor := s.inspect(r.Context(), state.Editing)
	var html bytes.Buffer
	if err := view.RecipeEditorBody(editor).Render(r.Context(), &html); err != nil {
		return err
	}
	if state.Draft = editor.Draft; state.notice != "" {
		notify(w, state.notice)
	}
	return sendJSON(w, recipeReply{state, state.next, html.String(), editor.BadLines()})
}

func (s *Server) inspect(ctx context.Context, e authoring.Editing) view.RecipeEditor {
	return view.RecipeEditor{RecipeEditor: s.service.InspectRecipe(ctx, e), Desktop: s.desktop != nil}
}

func (s *Server) followOutsideChange(state *recipeState) error {
	loaded, err := s.service.FollowFile(&state.Editing)
	if loaded {
		state.notice = filepath.Base(state.Path) + " was changed outside Assay, and has been loaded again."
	}
	return err
}

func (s *Server) saveRecipe(state *recipeState) error { return s.service.SaveRecipe(&state.Editing) }

func (s *Server) approvePrograms(state *recipeState) error {
	return s.service.ApprovePrograms(state.Editing)
}

func (s *Server) restoreSuite(state *recipeState) error {
	return s.service.RestoreSuite(&state.Editing)
}

func (s *Server) saveRecipeAs(state *recipeState) error {
	if state.Change.Value == "" && s.desktop != nil {
		path, err := s.desktop.SaveFile("Save the recipe", filepath.Base(state.Path))
		if err != nil || path == "" {
			return err
		}
		return s.service.ReplaceRecipe(&state.Editing, path) // the dialog has asked about a file that is there
	}
	return s.service.SaveRecipeAs(&state.Editing, state.Change.Value)
}

// overwriteRecipe replaces the outside version that the user was shown, and no later one.
func (s *Server) overwriteRecipe(state *recipeState) error {
	return s.service.WriteRecipe(&state.Editing, state.Path, state.Change.Name)
}

func (s *Server) revertRecipe(state *recipeState) error {
	loaded, err := s.service.RevertRecipe(&state.Editing)
	if !loaded {
		state.next = "/recipes"
	}
	return err
}

func (s *Server) runRecipe(state *recipeState) error {
	id, err := s.service.RunRecipe(&state.Editing)
	state.next = livePath(id)
	return err
}

func (s *Server) tuneRecipe(state *recipeState) error {
	err := s.saveRecipe(state)
	state.next = "/tune?recipe=" + url.QueryEscape(state.Path)
	return err
}

// browseForField fills a field from the window's file dialog.
func (s *Server) browseForField(state *recipeState) error {
	if s.desktop == nil {
		return &fault.Input{Problem: "only the window has a file dialog", Fix: "type the path"}
	}
	path, err := s.desktop.OpenFile("Choose the " + state.Change.Key)
	if err != nil || path == "" {
		return err
	}
	return state.Apply(edit.FileChange(state.Change.Table, state.Change.Key, path))
}

func (s *Server) addModelFolder(state *recipeState) (err error) {
	folder := state.Change.Value
	if folder == "" && s.desktop != nil {
		if folder, err = s.desktop.OpenFolder("Choose a folder of models"); err != nil || folder == "" {
			return err
		}
	}
	return s.service.AddModelFolder(folder)
}

// awaitOutsideChange answers when the file changes, so that an open editor costs nothing until then.
func (s *Server) awaitOutsideChange(w http.ResponseWriter, r *http.Request) error {
	path, err := authoring.FullPath(r.URL.Query().Get("path"))
	if err != nil {
		return err
	}
	if err = edit.AwaitChange(r.Context(), path, r.URL.Query().Get("revision")); err != nil {
		// Without a watch the page still checks at each edit, and saving does.
		w.WriteHeader(http.StatusNoContent)
	}
	return nil
}
