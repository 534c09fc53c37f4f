package recipe

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/flags"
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
				"name a text file in UTF-8 of at most 256 KiB, from the recipe's folder")
		}
		files = append(files, record.Attachment{Name: filepath.Base(path), Text: text})
	}
	return files
}

// fileFlags name a text file that shapes what the model is asked. vLLM's --chat-template may.
var fileFlags = []string{"--chat-template-file", "--chat-template", "--grammar-file", "--json-schema-file", "-jf"}

// FileArguments returns the values of an engine's flags that name a chat template, a grammar or a schema by its path.
func FileArguments(spec record.EngineSpec) (paths []string) {
	for _, flag := range flags.Split(spec.Args) {
		if !slices.Contains(fileFlags, strings.ReplaceAll(flag.Name, "_", "-")) || len(flag.Values) == 0 {
			continue
		}
		// --chat-template also takes a template's name, or its text.
		if path := flag.Values[0]; !strings.HasSuffix(flag.Name, "template") || filepath.Ext(path) == ".jinja" {
			paths = append(paths, path)
		}
	}
	return paths
}

// ArgumentPath is where an engine finds a file that its flag names.
func ArgumentPath(spec record.EngineSpec, argument string) string {
	if filepath.IsAbs(argument) {
		return argument
	}
	return filepath.Join(spec.Dir, argument)
}

// namedFiles attaches those files, without which nobody could repeat the runs.
// One that cannot be read here may be in a container, so the engine is left to miss it.
func namedFiles(arms []record.Arm) (files []record.Attachment) {
	seen := map[string]bool{}
	for _, arm := range arms {
		for _, argument := range FileArguments(arm.Engine) {
			if seen[argument] {
				continue
			}
			seen[argument] = true
			if text, err := userfile.ReadText(ArgumentPath(arm.Engine, argument), maxAttachmentBytes); err == nil {
				files = append(files, record.Attachment{Name: filepath.Base(argument), Text: text, Argument: argument})
			}
		}
	}
	return files
}
