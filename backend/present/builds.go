package present

import (
	"cmp"
	"fmt"

	"assay/backend/record"
	"assay/internal/builds"
	"assay/internal/doc"
	"assay/internal/format"
	"assay/internal/home"
)

// Builds lays out the kept builds and the releases.
func Builds(all []builds.Build) doc.Table {
	return tabulate(
		all,
		textColumn("Name", func(b builds.Build) doc.Text { return code(b.Name) }),
		textColumn("Since", func(b builds.Build) doc.Text { return doc.Words(when(b.Since)) }),
		textColumn("Version", func(b builds.Build) doc.Text { return said(b.Version) }),
		textColumn("Commit", func(b builds.Build) doc.Text { return said((*record.Checkout)(b.Checkout).String()) }),
		numberColumn("Own files", "", func(b builds.Build) doc.Text { return doc.Words(format.Bytes(b.Bytes())) }),
		textColumn(
			"Kept from",
			func(b builds.Build) doc.Text { return muted(cmp.Or(home.Abbreviate(b.From), "a release")) },
		),
	)
}

// Kept says what has been kept. formerAs is the new name of the build that had its name, if one did.
func Kept(b builds.Build, formerAs string) string {
	text := fmt.Sprintf("Kept %s as %s: %s, %s.", home.Abbreviate(b.From), b.Name,
		format.Count(len(b.Files), "file"), format.Bytes(b.Bytes()))
	if formerAs != "" {
		text += fmt.Sprintf(" The former %s is now %s.", b.Name, formerAs)
	}
	if b.Checkout != nil && b.Checkout.Stale {
		text += " Its source has changed since it was built."
	}
	if b.Script {
		text += " It is a script: what it starts from other folders is not kept."
	}
	return text
}
