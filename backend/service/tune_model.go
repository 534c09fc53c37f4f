package service

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"assay/backend/engine"
	"assay/backend/model"
	"assay/backend/record"
	"assay/backend/tune"
	"assay/internal/fault"
	"assay/internal/home"
)

// PlanTuning works out what tuning a model would try, for Tune or StartTuning. It fetches a
// model that is not here yet, and asks the engine's builds for their flags. It launches no server.
func (s *Service) PlanTuning(ctx context.Context, request tune.Request, budget time.Duration, progress model.Progress) (tune.Config, error) {
	request.Model, request.DraftModel = modelRef(request.Model), modelRef(request.DraftModel)
	if request.Program = home.Expand(request.Program); strings.ContainsRune(request.Program, filepath.Separator) {
		request.Program = modelRef(request.Program)
	}
	plan, err := request.Control()
	if err != nil {
		return tune.Config{}, err
	}
	config := tune.Config{Plan: plan, Budget: budget, MaxKLD: request.MaxKLD}
	ground, err := s.ground(ctx, request, plan.Arms[0].Engine, progress)
	if err != nil {
		return config, err
	}
	space, err := ground.Space()
	if err != nil {
		return config, err
	}
	preview, err := s.Preview(ctx, plan)
	if err != nil {
		return config, err
	}
	space.Fit, config.Space = preview.Arms[0].Fit, &space
	return config.Checked()
}

// modelRef makes a typed path absolute, and leaves a reference to the Hub as it is.
func modelRef(typed string) string {
	if typed = home.Expand(strings.TrimSpace(typed)); typed == "" || model.IsFile(typed) {
		return typed
	}
	path, _ := filepath.Abs(typed) // without a working folder, the model is not found
	return path
}

func (s *Service) ground(ctx context.Context, request tune.Request, control record.EngineSpec, progress model.Progress) (g tune.Ground, err error) {
	machine := s.Machine()
	g = tune.Ground{Request: request, Cores: machine.Cores(), Threads: machine.Host.Threads, Nodes: len(machine.Nodes())}
	if g.Builds, err = s.builds(ctx, control); err != nil {
		return g, err
	}
	if g.Devices = machine.Preferred(); engine.Backend(ctx, control, s.home) == "cpu" {
		g.Devices, _ = machine.Select([]string{record.HostDevice}) // a machine without one has no devices
	}
	for ref, into := range map[string]*model.Anatomy{request.Model: &g.Anatomy, request.DraftModel: &g.Draft} {
		if ref == "" {
			continue
		}
		found, here := s.models.Peek(ref)
		if !here {
			if found, err = s.models.Get(ctx, ref, progress); err != nil {
				return g, err
			}
		}
		*into = model.Inspect(found)
	}
	return g, nil
}

// builds lists the control's program and, unless the user chose that one, the others of its kind that answer.
func (s *Service) builds(ctx context.Context, control record.EngineSpec) ([]tune.Build, error) {
	command, err := engine.Find(control, s.home)
	if err != nil {
		return nil, err
	}
	listed, err := engine.Flags(ctx, control, s.home)
	if err != nil {
		return nil, &fault.Input{Problem: fmt.Sprintf("%s does not list its flags: %v", command[0], err), Fix: "name a llama-server that starts"}
	}
	builds := []tune.Build{{Path: command[0], Flags: listed}}
	for _, program := range s.Programs() {
		if len(control.Command) > 0 || program.Kind != control.Kind || program.Path == command[0] {
			continue
		}
		other := control
		other.Command = []string{program.Path}
		if listed, err := engine.Flags(ctx, other, s.home); err == nil {
			builds = append(builds, tune.Build{Path: program.Path, Flags: listed})
		}
	}
	return builds, nil
}

// SaveTuned writes a tuning's choice as a recipe, and returns where. Without a path it goes among the user's recipes.
func (s *Service) SaveTuned(report tune.Report, path string) (string, error) {
	if report.Recipe == "" {
		return "", &fault.Input{Problem: "this tuning chose nothing to save", Fix: "let a tuning run to its end"}
	}
	if path == "" {
		if err := os.MkdirAll(s.home.Recipes(), 0o700); err != nil {
			return "", err
		}
		path = s.files.FreePath(s.home.Recipes(), report.Name+" tuned", ".toml")
	}
	return path, s.SaveFile(path, func(w io.Writer) error {
		_, err := io.WriteString(w, report.Recipe)
		return err
	})
}
