package view

import "assay/backend/service"

// File names the field that ImportedFile embeds.
type File = service.ImportedFile
