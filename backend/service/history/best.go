package history

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/backend/tune"
	"assay/internal/home"
)

// Best lists the commands to serve with, the newest first. A model, if given, is its file or a part of its name.
func (r *Reader) Best(ctx context.Context, model string) ([]tune.Best, error) {
	tunings, err := r.Tunings()
	if err != nil {
		return nil, err
	}
	var answers []tune.Best
	for _, report := range tunings {
		if report.State != record.Finished || report.Serve == nil || report.Evidence() == "" {
			continue
		}
		page, err := r.History(Query{Experiment: report.Evidence()})
		if err != nil {
			return nil, err
		}
		run, found := lo.Find(page.Runs, func(run analysis.Summary) bool { return run.Control != report.Confirmed })
		if found && r.isModel(run.Identity.Model, model) {
			answers = append(answers, tune.BestOf(report, run.Identity, r.changedSince(ctx, run.Identity)))
		}
	}
	return tune.Standing(answers), nil
}

func (r *Reader) isModel(model record.Model, typed string) bool {
	holds := func(text string) bool { return strings.Contains(strings.ToLower(text), strings.ToLower(typed)) }
	path, _ := filepath.Abs(home.Expand(typed)) // without a working folder, the name alone is matched
	named, _ := r.ws.Models.Peek(typed)
	return holds(model.Name) || slices.ContainsFunc(model.Files, func(file record.File) bool {
		return file.Path == path || file.Path == lo.FirstOrEmpty(named.Files).Path || holds(filepath.Base(file.Path))
	})
}

// changedSince says how this machine differs now from a launch's identity.
func (r *Reader) changedSince(ctx context.Context, then record.Identity) (changes []string) {
	engine := append([]record.File{then.Engine.Binary}, then.Engine.Libraries...)
	if change := r.changedFile(ctx, engine); change != "" {
		changes = append(changes, "The engine has changed: "+change+".")
	}
	if change := r.changedFile(ctx, then.Model.Files); change != "" {
		changes = append(changes, "The model has changed: "+change+".")
	}
	devices := r.ws.Lab.Machine().Devices
	for _, device := range then.Devices {
		now, found := lo.Find(devices, func(d record.Device) bool { return d.ID == device.ID && d.Name == device.Name })
		before, after := lo.FromPtr(device.DriverVersion), lo.FromPtr(now.DriverVersion)
		if !found {
			changes = append(changes, device.Name+" is no longer here.")
		} else if before != "" && after != "" && before != after {
			changes = append(changes, fmt.Sprintf("The driver of %s went from %s to %s.", device.Name, before, after))
		}
	}
	return changes
}

// changedFile names the first of some files that is not as it was; "" if all are.
func (r *Reader) changedFile(ctx context.Context, files []record.File) string {
	for _, file := range files {
		if file.SHA256 == "" {
			continue
		}
		now, err := r.ws.Models.HashFile(ctx, file.Path)
		switch name := home.Abbreviate(file.Path); {
		case errors.Is(err, fs.ErrNotExist):
			return name + " is gone"
		case err != nil:
			return name + " cannot be read"
		case now.SHA256 != file.SHA256:
			return name + " is another file"
		}
	}
	return ""
}
