package bundle

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis/findings"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/internal/format"
)

// textCheck checks prompts and outputs against their hashes, and counts those that are not here.
type textCheck struct {
	stated  int
	altered []Finding
}

// watching returns the set with the check riding on its events, which must then be read once.
func (t *textCheck) watching(set findings.Set) findings.Set {
	streamed := map[string]record.Events{}
	for _, run := range set.Runs {
		streamed[run.ID] = set.EventsOf(run).Through(func(request record.Request) record.Request {
			if run.Imported == nil {
				t.check(run.ID, request)
			}
			return request
		}, nil)
	}
	set.Streamed = streamed
	return set
}

func (t *textCheck) check(run string, request record.Request) {
	if request.Stated != nil {
		t.stated++
	} else if part := alteredText(request); part != "" {
		t.altered = append(t.altered, Finding{
			File: runPath(run, requestsFile), Place: fmt.Sprintf("request %d", request.Seq),
			Problem: "its " + part + " does not match the hash taken when it was measured",
		})
	}
}

// texts reports that check, and what else of the set cannot be checked.
func (c *checker) texts(set findings.Set, texts textCheck) {
	for _, f := range texts.altered {
		c.note(&c.Mismatches, f)
	}
	stated, imported := texts.stated, lo.CountBy(set.Runs, func(run record.Run) bool { return run.Imported != nil })
	if stated > 0 {
		why := "redacted"
		if left := c.manifest.LeftOut; left.Prompts || left.Outputs || slices.ContainsFunc(set.Runs, isOfRecording) {
			why = "left out"
		}
		c.Unchecked = append(c.Unchecked, fmt.Sprintf("The prompts or outputs of %s were %s. Their overlap, their sanity and whether they were answered correctly are as the exporter stated; their rates and times were recomputed.", format.Count(stated, "request"), why))
	}
	if c.manifest.LeftOut.Logs {
		c.Unchecked = append(c.Unchecked, "The engine's logs were left out. No number is derived from them.")
	}
	if imported > 0 {
		c.Unchecked = append(c.Unchecked, fmt.Sprintf("Other tools measured %s. Those tools' own figures have no raw events to recompute them from.", format.Count(imported, "run")))
	}
	for _, experiment := range set.Experiments {
		if !set.Whole[experiment.ID] && len(experiment.Plan.Arms) > 0 {
			c.Unchecked = append(c.Unchecked, "Only chosen runs of experiment "+experiment.ID+" are here, so it has no verdict.")
		}
	}
}

func alteredText(request record.Request) string {
	output := sha256.Sum256([]byte(request.Reasoning + request.Output))
	switch {
	case request.OutputSHA256 != "" && request.OutputSHA256 != hex.EncodeToString(output[:]):
		return "output"
	case len(request.Prompt.Messages) > 0 && request.PromptSHA256 != "" && request.PromptSHA256 != recipe.HashPrompt(request.Prompt):
		return "prompt"
	default:
		return ""
	}
}

func isOfRecording(run record.Run) bool { return run.Identity.Suite.Recorded }
