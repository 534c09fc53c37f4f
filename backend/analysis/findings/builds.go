package findings

import (
	"cmp"

	"github.com/samber/lo"

	"assay/backend/analysis/internal/phrase"
	"assay/backend/record"
	"assay/internal/format"
)

// BuildName is an engine's version, else its commit, else the beginning of its hash.
func BuildName(engine record.Engine) string {
	return cmp.Or(engine.Version, engine.Checkout.String(), lo.Substring(engine.Binary.SHA256, 0, 7), format.Unknown)
}

// SameBuild compares two engines' own files by content, wherever they lie.
func SameBuild(a, b record.Engine) bool {
	hashes := func(engine record.Engine) string {
		return phrase.Distinct(lo.Map(engine.OwnFiles(), func(file record.File, _ int) string { return file.SHA256 }), " ")
	}
	return a.Version == b.Version && hashes(a) == hashes(b)
}
