package recipe

import (
	"fmt"
	"path/filepath"

	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/userfile"
)

const maxAttachments, maxAttachmentBytes = 16, 256 << 10

// attachments reads the files that a recipe keeps with its results. Only text can be redacted, so only text is taken.
func (r *reader) attachments(top table) []record.Attachment {
	var files []record.Attachment
	for i, path := range top.list("attach") {
		if i == maxAttachments {
			top.fail("attach", fmt.Sprintf("a recipe attaches at most %d files", maxAttachments), "join some of them, or leave them out")
			break
		}
		text, err := userfile.ReadText(r.path(path), maxAttachmentBytes)
		for _, problem := range fault.Inputs(err) {
			top.fail("attach", fmt.Sprintf("cannot attach %s: %s", path, problem.Problem),
				"name a text file of at most 256 KiB, from the recipe's folder")
		}
		files = append(files, record.Attachment{Name: filepath.Base(path), Text: text})
	}
	return files
}
