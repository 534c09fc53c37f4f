package view

import (
	"path"
	"strings"

	"github.com/samber/lo"

	"assay/backend/bundle"
	"assay/backend/record"
	"assay/backend/service/sharing"
	"assay/backend/store"
	"assay/internal/format"
)

// ExportForm is the export page as it opens.
type ExportForm struct {
	IDs       []string
	Selection store.Selection
	Format    sharing.Format
	List      string // the redaction list
}

func (f ExportForm) subject() string {
	names := lo.Uniq(lo.Map(f.Selection.Experiments, func(e record.Experiment, _ int) string { return e.Plan.Name }))
	return format.Count(len(f.Selection.RunIDs), "run") + " of " + lo.Ellipsis(strings.Join(names, "; "), 200)
}

// ExportPreview is what an export would hold.
type ExportPreview struct {
	*sharing.Export
	Bytes     int
	Head      string // the file's beginning
	SavedList string
	Problem   error
}

var exportFormats = []struct {
	format       sharing.Format
	label, about string
}{
	{sharing.Bundle, "Bundle", "One zip with the raw events, which anyone can open, verify and reproduce."},
	{sharing.HTML, "Report, HTML", "One page with charts, which opens offline."},
	{sharing.Markdown, "Report, Markdown", "For a post or a repository. Each number links to its run."},
	{sharing.CSV, "CSV", "One row a run, with its limits."},
	{sharing.JSON, "JSON", "Every number and verdict, for scripts."},
	{sharing.LocalMaxxing, "LocalMaxxing", "A submission of one valid run. It is saved, never sent."},
}

var exportFileMeanings = map[string]string{
	"index.html": "Charts, results and limits", "results.json": "Every number and verdict",
	"results.csv": "One row a run", "comparisons.csv": "One row a comparison",
	"recipe.toml": "The recipe", "suite.jsonl": "The suite's prompts", "experiment.json": "The plan of every arm",
	"run.json": "Identity, hardware and your notes", "telemetry.jsonl": "Sensor readings", "engine.log": "The engine's log",
	"engine.diff": "The engine's uncommitted source",
	"schema.json": "The format", "manifest.json": "Each file's SHA-256",
}

type exportFile struct {
	name, meaning string
	count         int
	bytes         int64
}

// files groups a bundle's files by their name.
func (p ExportPreview) files() []exportFile {
	requests := []string{"Token times"}
	if !p.LeaveOut.Prompts {
		requests = append(requests, "prompts")
	}
	if !p.LeaveOut.Outputs {
		requests = append(requests, "outputs")
	}
	meanings := lo.Assign(exportFileMeanings, map[string]string{"requests.jsonl": strings.Join(requests, ", ")})
	byName := lo.PartitionBy(p.Files, func(e bundle.Entry) string { return path.Base(e.Path) })
	return lo.Map(byName, func(alike []bundle.Entry, _ int) exportFile {
		name, bytes := path.Base(alike[0].Path), lo.SumBy(alike, func(e bundle.Entry) int64 { return e.Bytes })
		return exportFile{name, lo.ValueOr(meanings, name, "An attached file"), len(alike), bytes}
	})
}

func (p ExportPreview) commands() string {
	firsts := lo.UniqBy(p.Set.Runs, func(run record.Run) string { return run.Experiment + run.Arm })
	return strings.Join(lo.Compact(lo.Map(firsts, func(run record.Run, _ int) string {
		return format.Command(run.Identity.Engine.Command...)
	})), "\n\n")
}

func (p ExportPreview) recipes() string {
	return strings.Join(lo.Compact(lo.Map(p.Set.Experiments, func(e record.Experiment, _ int) string { return e.Plan.Recipe })), "\n\n")
}
