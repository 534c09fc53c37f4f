package frontend

import (
	"cmp"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/engine"
	"assay/backend/model"
	"assay/backend/recipe/edit"
	"assay/backend/recipe/suite"
	"assay/backend/record"
	"assay/frontend/view"
	"assay/internal/home"
)

// recipeChoice is a line of the list under a field, as combobox.js shows it.
type recipeChoice struct {
	Value  string `json:"value"`
	Label  string `json:"label"`
	Detail string `json:"detail"`
	Chip   string `json:"chip"`
	Tone   string `json:"tone"`
}

type recipeChoices struct {
	Choices []recipeChoice `json:"choices"`
	Empty   string         `json:"empty"` // what to do when none fits
}

func (s *Server) sendChoices(w http.ResponseWriter, r *http.Request) error {
	state, err := readRecipeState(w, r)
	if err != nil {
		return err
	}
	opened, err := edit.Open(state.Source)
	if err != nil {
		return sendJSON(w, recipeChoices{[]recipeChoice{}, "Mend the source first."})
	}
	table, dir := state.Change.Table, filepath.Dir(state.Path)
	var list recipeChoices
	switch r.PathValue("of") {
	case "flags":
		list = recipeFlagChoices(s.service.Flags(r.Context(), opened.Program(table, dir)))
	case "models":
		list = s.modelChoices(opened, table)
	case "programs":
		list = s.programChoices(opened.Kind(table))
	case "suites":
		list = s.suiteChoices(dir)
	default:
		return noSuchPage(r)
	}
	list.Choices = lo.CoalesceSliceOrEmpty(list.Choices)
	return sendJSON(w, list)
}

func recipeFlagChoices(known []engine.Flag) recipeChoices {
	list := recipeChoices{Empty: "The engine lists no such flag. Enter adds what you typed."}
	if len(known) == 0 {
		list.Empty = "Type a flag and its value, and press Enter."
	}
	for _, flag := range known {
		// A switch and its negation are listed together, and each is a choice.
		negative, positive := lo.FilterReject(flag.Names, func(name string, _ int) bool { return strings.HasPrefix(name, "--no-") })
		if len(negative) > 0 && len(positive) > 0 {
			positive = lo.Reject(positive, func(name string, _ int) bool { return strings.HasPrefix(name, "-n") })
		}
		for _, names := range [][]string{positive, negative} {
			if len(names) > 0 {
				label := strings.TrimSpace(strings.Join(names, ", ") + " " + flag.Value)
				list.Choices = append(list.Choices, recipeChoice{Value: names[0], Label: label, Detail: flag.Help})
			}
		}
	}
	return list
}

func (s *Server) programChoices(kind record.EngineKind) recipeChoices {
	list := recipeChoices{Empty: "None is on PATH. Type a program's path, or a wrapper and then the program."}
	for _, program := range s.service.Programs() {
		if program.Kind == kind || adapter.For(kind).Generic() {
			list.Choices = append(list.Choices, recipeChoice{
				Value: edit.FileChange("", "command", program.Path).Value, Label: home.Abbreviate(program.Path), Chip: string(program.Kind),
			})
		}
	}
	return list
}

func (s *Server) modelChoices(opened *edit.Recipe, table string) recipeChoices {
	kind := opened.Kind(table)
	list := recipeChoices{Empty: "Type a path, hf:OWNER/REPO/FILE or a name that the server knows, or add a folder to search."}
	if adapter.For(kind).Models == adapter.OwnNames {
		return list
	}
	for _, found := range s.service.Models() {
		choice := recipeChoice{Value: home.Abbreviate(found.Ref), Label: cmp.Or(found.OllamaName, found.Model.Name)}
		if adapter.For(kind).Models == adapter.StoreNames {
			choice.Value = cmp.Or(found.OllamaName, choice.Value)
		}
		if found.Problem != "" {
			choice.Detail, choice.Chip, choice.Tone = found.Problem, "unusable", "bad"
		} else {
			choice.Detail = view.RecipeModelFacts(found.Model) + " · " + home.Abbreviate(found.Source)
			choice.Chip, choice.Tone = view.RecipeFit(s.service.Fit(found.Model, opened))
		}
		list.Choices = append(list.Choices, choice)
	}
	if adapter.For(kind).Models == adapter.ModelFiles {
		list.Choices = append(list.Choices, recipeChoice{
			Value: model.StarterRef, Label: filepath.Base(model.StarterRef), Detail: "The starter's small model, fetched when it is first run", Chip: "Hub",
		})
	}
	return list
}

func (s *Server) suiteChoices(recipeFolder string) recipeChoices {
	list := recipeChoices{Empty: "Type the path of a JSON Lines, TOML or CSV file, or of a folder."}
	for _, entry := range s.service.Suites() {
		choice := recipeChoice{Value: entry.Suite.Name, Label: entry.Suite.Name, Detail: view.SuiteFacts(entry.Suite), Chip: "built in"}
		if path := entry.Suite.Path; path != "" {
			choice.Value, choice.Chip = home.Abbreviate(path), ""
			if relative, err := filepath.Rel(recipeFolder, path); err == nil && filepath.IsLocal(relative) {
				choice.Value = relative
				if _, shadowed := suite.BuiltIn(relative); shadowed {
					choice.Value = "./" + relative
				}
			}
		}
		if entry.Problem == nil {
			list.Choices = append(list.Choices, choice)
		}
	}
	return list
}
