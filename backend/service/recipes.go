package service

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/model"
	"assay/backend/recipe"
	"assay/backend/recipe/edit"
	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/home"
)

const starterTemplate = "starter"

// FullPath checks a path that a page sent. The server's own folder means nothing to a user.
func FullPath(typed string) (string, error) {
	path := home.Expand(strings.TrimSpace(typed))
	if !filepath.IsAbs(path) {
		return "", &fault.Input{Problem: fmt.Sprintf("%q is not a full path", typed), Fix: "start it with / or ~/"}
	}
	return filepath.Clean(path), nil
}

// RecipeGallery is the user's recipes, and the templates by whether this machine has what they need.
type RecipeGallery struct {
	Folder          string
	Recipes         []edit.Entry
	Fitting, Others []recipe.Template
}

// Recipes lists what a user can open or start from.
func (s *Service) Recipes() RecipeGallery {
	gallery := RecipeGallery{Folder: s.home.Recipes(), Recipes: s.files.List(s.remembered(recentRecipes))}
	var forThisMachine, forAny []recipe.Template
	for _, template := range recipe.Templates() {
		switch _, fits := template.Needs.Match(s.Machine().Devices); {
		case !fits:
			gallery.Others = append(gallery.Others, template)
		case template.Needs.Count > 0:
			forThisMachine = append(forThisMachine, template)
		default:
			forAny = append(forAny, template)
		}
	}
	starter := recipe.Template{
		ID: starterTemplate, Name: "Lookup speculation",
		Question: "Does lookup speculation help on this machine? It runs as it is, on a small model.",
	}
	gallery.Fitting = slices.Concat(forThisMachine, []recipe.Template{starter}, forAny)
	return gallery
}

// newDraft places a recipe that has no file yet. Nothing is stored until it is changed.
func (s *Service) newDraft(folder, source string) edit.Draft {
	name := ""
	if opened, err := edit.Open(source); err == nil {
		name = opened.Text("", "name")
	}
	return edit.Draft{Path: s.files.FreePath(folder, name, ".toml"), Source: source}
}

// NewRecipe starts from a template, on this machine's devices; without one, from a blank.
func (s *Service) NewRecipe(templateID string) (Editing, error) {
	source := edit.Blank()
	switch template, found := lo.Find(recipe.Templates(), func(t recipe.Template) bool { return t.ID == templateID }); {
	case found:
		source = template.Source
		if devices, fits := template.Needs.Match(s.Machine().Devices); fits {
			source = edit.WithDevices(source, devices)
		}
	case templateID == starterTemplate:
		source = recipe.Starter(model.StarterRef)
	case templateID != "":
		problem := fmt.Sprintf("there is no template %q", templateID)
		return Editing{}, &fault.Input{Problem: problem, Fix: "choose one on the Recipes page", NotFound: true}
	}
	return Editing{Draft: s.newDraft(s.home.Recipes(), source)}, nil
}

// EditRecipe opens a file, with any changes to it that were not saved.
func (s *Service) EditRecipe(typedPath string) (Editing, error) {
	path, err := FullPath(typedPath)
	if err != nil {
		return Editing{}, err
	}
	draft, err := s.files.Open(path)
	return Editing{Draft: draft}, err
}

// AddRecipe puts a file from anywhere on the list of recipes.
func (s *Service) AddRecipe(path string) error {
	if _, err := s.files.Open(path); err != nil {
		return err
	}
	return s.remember(recentRecipes, path)
}

// PasteRecipe makes a draft of an engine's command line.
func (s *Service) PasteRecipe(command string) (path string, err error) {
	source, err := edit.FromCommand(command)
	if err != nil {
		return "", err
	}
	draft := s.newDraft(s.home.Recipes(), source)
	return draft.Path, s.files.Keep(draft)
}

func (s *Service) experimentWithRecipe(id string) (record.Experiment, error) {
	experiment, err := s.ExperimentOf(id)
	if err == nil && (len(experiment.Plan.Arms) == 0 || experiment.Plan.Recipe == "") {
		err = &fault.Input{
			Problem: "this run was measured by another tool, so it has no recipe",
			Fix:     "paste its engine's command line on the Recipes page",
		}
	}
	return experiment, err
}

// RecipeOf opens a past run as a recipe: in its own text where that still means the same, and written anew otherwise.
func (s *Service) RecipeOf(id string) (Editing, error) {
	experiment, err := s.experimentWithRecipe(id)
	if err != nil {
		return Editing{}, err
	}
	plan, folder := experiment.Plan, s.home.Recipes()
	if _, err := os.Stat(plan.RecipePath); err == nil && experiment.Origin == nil {
		folder = filepath.Dir(plan.RecipePath)
	}
	e := Editing{Draft: s.newDraft(folder, plan.Recipe), Experiment: experiment.ID}
	if again, bad := recipe.Parse(e.Source, e.Path); bad != nil || !edit.SameWork(plan, again) {
		e.Source, err = recipe.Source(plan)
	}
	return e, err
}

// RemoveRecipe deletes only a file in Assay's own folder. Any other just leaves the list.
func (s *Service) RemoveRecipe(typedPath string) error {
	path, err := FullPath(typedPath)
	if err != nil {
		return err
	}
	return errors.Join(s.removeOwnFile(path), s.files.Discard(path), s.forget(recentRecipes, path))
}

func (s *Service) removeOwnFile(path string) error {
	if folder := filepath.Dir(path); folder != s.home.Recipes() && folder != s.SuiteFolder() {
		return nil
	}
	if err := os.Remove(path); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}
