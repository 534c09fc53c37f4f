package view

import "assay/backend/service"

// File names the field that ImportedFile embeds.
type File = service.ImportedFile

// These moved to the service, which makes them.
type (
	RecipeDevice   = service.RecipeDevice
	RecipeFlagHelp = service.RecipeFlagHelp
	RecipeGallery  = service.RecipeGallery
	SettleOffer    = service.SettleOffer
	SuiteEntry     = service.SuiteEntry
	TuneRecipe     = service.TuneRecipe
)
