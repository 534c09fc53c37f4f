package frontend

import (
	"net/http"

	"assay/backend/service/authoring"
	"assay/frontend/view"
)

// chosenPath is the path that a form sent, or else the answer of the window's dialog; "" if that was cancelled.
func (s *Server) chosenPath(r *http.Request, title string) (string, error) {
	if typed := r.PostFormValue("path"); typed != "" || s.desktop == nil {
		return authoring.FullPath(typed)
	}
	if r.FormValue("folder") != "" {
		return s.desktop.OpenFolder(title)
	}
	return s.desktop.OpenFile(title)
}

func (s *Server) showRecipes(w http.ResponseWriter, r *http.Request) error {
	return s.render(w, r, view.Recipes(s.service.Recipes()))
}

func (s *Server) showEditor(w http.ResponseWriter, r *http.Request, open func(string) (authoring.Editing, error), what string) error {
	editing, err := open(what)
	if err != nil {
		return err
	}
	return s.render(w, r, view.RecipeEditorPage(s.inspect(r.Context(), editing)))
}

func (s *Server) showNewRecipe(w http.ResponseWriter, r *http.Request) error {
	return s.showEditor(w, r, s.service.NewRecipe, r.URL.Query().Get("template"))
}

func (s *Server) showRecipe(w http.ResponseWriter, r *http.Request) error {
	open := func(path string) (authoring.Editing, error) { return s.service.EditRecipe(path, r.FormValue("kept")) }
	return s.showEditor(w, r, open, r.URL.Query().Get("path"))
}

func (s *Server) showRunAsRecipe(w http.ResponseWriter, r *http.Request) error {
	return s.showEditor(w, r, s.service.RecipeOf, r.PathValue("run"))
}

func (s *Server) pasteCommand(w http.ResponseWriter, r *http.Request) error {
	path, err := s.service.PasteRecipe(r.PostFormValue("command"))
	if err != nil {
		return s.render(w, r, view.Problem(err))
	}
	return redirect(w, r, view.RecipeURL(path))
}

func (s *Server) openRecipe(w http.ResponseWriter, r *http.Request) error {
	path, err := s.chosenPath(r, "Open a recipe")
	if err == nil && path != "" {
		err = s.service.AddRecipe(path)
	}
	if err != nil || path == "" {
		return s.render(w, r, view.Problem(err))
	}
	return redirect(w, r, view.RecipeURL(path))
}

func (s *Server) removeRecipe(w http.ResponseWriter, r *http.Request) error {
	if err := s.service.RemoveRecipe(r.FormValue("path")); err != nil {
		return err
	}
	return redirect(w, r, "/recipes")
}
