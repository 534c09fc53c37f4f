package view

import (
	"assay/backend/engine"
	"assay/backend/lab"
	"assay/backend/recipe/edit"
	"assay/backend/record"
	"assay/backend/service"
	"assay/internal/fault"
)

// File names the field that ImportedFile embeds.
type File = service.ImportedFile

// These are the service's types. They are not aliases, since a released type must stay in its package.
//
//nolint:revive // Their comments are in the service.
type (
	RecipeDevice   service.RecipeDevice
	RecipeFlagHelp service.RecipeFlagHelp
	RecipeGallery  service.RecipeGallery
	SettleOffer    service.SettleOffer
	SuiteEntry     service.SuiteEntry
	TuneRecipe     service.TuneRecipe
)

// RecipeEditor is service.RecipeEditor, with the types above in its fields.
type RecipeEditor struct {
	edit.Draft
	Saved      edit.Saved
	Unreadable error
	Desktop    bool // the page can open file dialogs

	Recipe   *edit.Recipe
	Plan     *record.Plan
	Preview  lab.Preview
	Problems []*fault.Input

	Installed []engine.Program
	Help      map[string]RecipeFlagHelp
	Model     *record.Model
	Folders   []string
	Devices   []RecipeDevice

	Experiment         string
	Foreign, LostSuite bool
}

// EditorOf gives what the service found to the editor's page.
func EditorOf(e service.RecipeEditor, desktop bool) RecipeEditor {
	page := RecipeEditor{
		Draft: e.Draft, Saved: e.Saved, Unreadable: e.Unreadable, Desktop: desktop,
		Recipe: e.Recipe, Plan: e.Plan, Preview: e.Preview, Problems: e.Problems,
		Installed: e.Installed, Help: map[string]RecipeFlagHelp{}, Model: e.Model, Folders: e.Folders,
		Experiment: e.Experiment, Foreign: e.Foreign, LostSuite: e.LostSuite,
	}
	for table, help := range e.Help {
		page.Help[table] = RecipeFlagHelp(help)
	}
	for _, device := range e.Devices {
		page.Devices = append(page.Devices, RecipeDevice(device))
	}
	return page
}
