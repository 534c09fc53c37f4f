package frontend

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/model"
	"assay/backend/recipe"
	"assay/backend/recipe/edit"
	"assay/backend/recipe/suite"
	"assay/backend/record"
	"assay/backend/store"
	"assay/frontend/view"
	"assay/internal/fault"
	"assay/internal/home"
)

// Settings that hold one item a line, latest first.
const (
	recentRecipesSetting    = "recent-recipes"
	recentSuitesSetting     = "recent-suites"
	modelFoldersSetting     = store.ModelFolders
	approvedProgramsSetting = "approved-programs"
)

const starterTemplate = "starter"

// recipePages serves the list of recipes, the editor and the suites.
type recipePages struct {
	*Server
	files  edit.Files
	models *model.Library
	help   recipeHelp
}

func (p *recipePages) remembered(setting string) []string {
	return lo.Compact(strings.Split(p.setting(setting), "\n"))
}

func (p *recipePages) remember(setting, item string) error {
	const most = 100
	return p.store.SetSetting(setting, strings.Join(lo.Slice(lo.Uniq(append([]string{item}, p.remembered(setting)...)), 0, most), "\n"))
}

func (p *recipePages) forget(setting, item string) error {
	return p.store.SetSetting(setting, strings.Join(lo.Without(p.remembered(setting), item), "\n"))
}

// recipeFilePath checks a path that a page sent. The server's own folder means nothing to a user.
func recipeFilePath(typed string) (string, error) {
	path := home.Expand(strings.TrimSpace(typed))
	if !filepath.IsAbs(path) {
		return "", &fault.Input{Problem: fmt.Sprintf("%q is not a full path", typed), Fix: "start it with / or ~/"}
	}
	return filepath.Clean(path), nil
}

// chosenPath is the path that a form sent, or else the answer of the window's dialog; "" if that was cancelled.
func (p *recipePages) chosenPath(r *http.Request, title string) (string, error) {
	if typed := r.PostFormValue("path"); typed != "" || p.desktop == nil {
		return recipeFilePath(typed)
	}
	if r.FormValue("folder") != "" {
		return p.desktop.OpenFolder(title)
	}
	return p.desktop.OpenFile(title)
}

func (p *recipePages) showRecipes(w http.ResponseWriter, r *http.Request) error {
	gallery := view.RecipeGallery{Folder: p.home.Recipes(), Recipes: p.files.List(p.remembered(recentRecipesSetting))}
	var forThisMachine, forAny []recipe.Template
	for _, template := range recipe.Templates() {
		switch _, fits := template.Needs.Match(p.lab.Machine().Devices); {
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
	return p.render(w, r, view.Recipes(gallery))
}

// newDraft places a recipe that has no file yet. Nothing is stored until it is changed.
func (p *recipePages) newDraft(folder, source string) edit.Draft {
	name := ""
	if opened, err := edit.Open(source); err == nil {
		name = opened.Text("", "name")
	}
	return edit.Draft{Path: p.files.FreePath(folder, name, ".toml"), Source: source}
}

func (p *recipePages) showEditor(w http.ResponseWriter, r *http.Request, state recipeState) error {
	return p.render(w, r, view.RecipeEditorPage(p.inspect(r.Context(), state)))
}

func (p *recipePages) showNewRecipe(w http.ResponseWriter, r *http.Request) error {
	id, source := r.URL.Query().Get("template"), edit.Blank()
	switch template, found := lo.Find(recipe.Templates(), func(t recipe.Template) bool { return t.ID == id }); {
	case found:
		source = template.Source
		if devices, fits := template.Needs.Match(p.lab.Machine().Devices); fits {
			source = edit.WithDevices(source, devices)
		}
	case id == starterTemplate:
		source = recipe.Starter(model.StarterRef)
	case id != "":
		return &fault.Input{Problem: fmt.Sprintf("there is no template %q", id), Fix: "choose one on the Recipes page", NotFound: true}
	}
	return p.showEditor(w, r, recipeState{Draft: p.newDraft(p.home.Recipes(), source)})
}

func (p *recipePages) showRecipe(w http.ResponseWriter, r *http.Request) error {
	path, err := recipeFilePath(r.URL.Query().Get("path"))
	if err != nil {
		return err
	}
	draft, err := p.files.Open(path)
	if err != nil {
		return err
	}
	return p.showEditor(w, r, recipeState{Draft: draft})
}

func (p *recipePages) experimentOf(id string) (record.Experiment, error) {
	selection, err := p.store.Select(id)
	if err != nil {
		return record.Experiment{}, err
	}
	if len(selection.Experiments) == 0 || len(selection.Experiments[0].Plan.Arms) == 0 || selection.Experiments[0].Plan.Recipe == "" {
		return record.Experiment{}, &fault.Input{
			Problem: "this run was measured by another tool, so it has no recipe",
			Fix:     "paste its engine's command line on the Recipes page",
		}
	}
	return selection.Experiments[0], nil
}

// showRunAsRecipe keeps the recipe's own text where that still means the same, and writes it anew otherwise.
func (p *recipePages) showRunAsRecipe(w http.ResponseWriter, r *http.Request) error {
	experiment, err := p.experimentOf(r.PathValue("run"))
	if err != nil {
		return err
	}
	plan, folder := experiment.Plan, p.home.Recipes()
	if _, err := os.Stat(plan.RecipePath); err == nil && experiment.Origin == nil {
		folder = filepath.Dir(plan.RecipePath)
	}
	state := recipeState{Draft: p.newDraft(folder, plan.Recipe), Experiment: experiment.ID}
	if again, err := recipe.Parse(state.Source, state.Path); err != nil || !edit.SameWork(plan, again) {
		if state.Source, err = recipe.Source(plan); err != nil {
			return err
		}
	}
	return p.showEditor(w, r, state)
}

// restoreSuite writes the prompts that an experiment ran to a file, and points the recipe at it.
func (p *recipePages) restoreSuite(state *recipeState) error {
	experiment, err := p.experimentOf(state.Experiment)
	if err != nil {
		return err
	}
	path, err := p.writeSuite(experiment.Plan.Suite, experiment.Plan.Suite.Name)
	if err != nil {
		return err
	}
	return state.apply(edit.Change{Op: "set", Table: "workload", Key: "suite", Value: home.Abbreviate(path)})
}

// lostSuite reports whether the prompts that a past experiment ran are no longer where its recipe looks.
func lostSuite(past record.Plan, named string) bool {
	if past.Suite.Path == "" || filepath.Base(named) != filepath.Base(past.Suite.Path) {
		return false
	}
	now, err := suite.Load(lo.Ternary(filepath.IsAbs(home.Expand(named)), home.Expand(named), past.Suite.Path))
	return err != nil || now.SHA256 != past.Suite.SHA256
}

func (p *recipePages) pasteCommand(w http.ResponseWriter, r *http.Request) error {
	source, err := edit.FromCommand(r.PostFormValue("command"))
	if err != nil {
		return p.render(w, r, view.Problem(err))
	}
	draft := p.newDraft(p.home.Recipes(), source)
	if err := p.files.Keep(draft); err != nil {
		return err
	}
	return redirect(w, r, view.RecipeURL(draft.Path))
}

func (p *recipePages) openRecipe(w http.ResponseWriter, r *http.Request) error {
	path, err := p.chosenPath(r, "Open a recipe")
	if err == nil && path != "" {
		_, err = p.files.Open(path)
	}
	if err != nil || path == "" {
		return p.render(w, r, view.Problem(err))
	}
	if err := p.remember(recentRecipesSetting, path); err != nil {
		return err
	}
	return redirect(w, r, view.RecipeURL(path))
}

// removeRecipe deletes only a file in Assay's own folder. Any other just leaves the list.
func (p *recipePages) removeRecipe(w http.ResponseWriter, r *http.Request) error {
	path, err := recipeFilePath(r.FormValue("path"))
	if err != nil {
		return err
	}
	if err := errors.Join(p.removeOwnFile(path), p.files.Discard(path), p.forget(recentRecipesSetting, path)); err != nil {
		return err
	}
	return redirect(w, r, "/recipes")
}

func (p *recipePages) removeOwnFile(path string) error {
	if folder := filepath.Dir(path); folder != p.home.Recipes() && folder != p.suiteFolder() {
		return nil
	}
	if err := os.Remove(path); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}
