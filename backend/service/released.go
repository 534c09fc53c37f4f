package service

// Request names the field that Export embeds, which view.ExportPreview promotes.
type Request = ExportRequest
