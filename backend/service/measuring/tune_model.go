package measuring

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/samber/lo"

	"assay/backend/engine"
	"assay/backend/model"
	"assay/backend/recipe/suite"
	"assay/backend/record"
	"assay/backend/service/sharing"
	"assay/backend/tune"
	"assay/internal/fault"
	"assay/internal/home"
)

// PlanTuning works out what tuning a model would try, for Tune or StartTuning. It fetches a
// model that is not here yet, and asks the engine's builds for their flags. It launches no server.
func (m *Measurer) PlanTuning(ctx context.Context, request tune.Request, budget time.Duration, progress model.Progress) (tune.Config, error) {
	request.Model, request.DraftModel = modelRef(request.Model), modelRef(request.DraftModel)
	if request.Program = home.Expand(request.Program); strings.ContainsRune(request.Program, filepath.Separator) {
		request.Program = modelRef(request.Program)
	}
	if _, builtIn := suite.BuiltIn(request.Suite); !builtIn && request.Suite != "" {
		request.Suite, _ = filepath.Abs(home.Expand(request.Suite)) // without a working folder, it is not found
	}
	plan, err := tune.Setup{Request: request}.Settled().Control() // a bad request is told before a download
	if err != nil {
		return tune.Config{}, err
	}
	setup, err := m.setupOf(ctx, request, plan.Arms[0].Engine, progress)
	if err != nil {
		return tune.Config{}, err
	}
	setup.Request = setup.Settled()
	if plan, err = setup.Control(); err != nil {
		return tune.Config{}, err
	}
	config := tune.Config{Plan: plan, Budget: budget, MaxKLD: request.MaxKLD}
	space, err := setup.Space()
	if err != nil {
		return config, err
	}
	preview, err := m.Preview(ctx, plan)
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

func (m *Measurer) setupOf(
	ctx context.Context, request tune.Request, control record.EngineSpec, progress model.Progress,
) (setup tune.Setup, err error) {
	machine := m.Machine()
	setup = tune.Setup{Request: request, Cores: machine.Cores(), Threads: machine.Host.Threads, Nodes: len(machine.Nodes())}
	setup.FastCores, setup.HostMemoryBytes = machine.FastCores(), lo.FromPtr(machine.Host.MemoryBytes)
	if setup.Builds, err = m.builds(ctx, control); err != nil {
		return setup, err
	}
	if setup.Devices = machine.Preferred(); engine.Backend(ctx, control, m.ws.Home) == "cpu" {
		setup.Devices, _ = machine.Select([]string{record.HostDevice}) // a machine without one has no devices
	}
	for ref, into := range map[string]*model.Anatomy{request.Model: &setup.Anatomy, request.DraftModel: &setup.Draft} {
		if ref == "" {
			continue
		}
		found, here := m.ws.Models.Peek(ref)
		if !here {
			if found, err = m.ws.Models.Get(ctx, ref, progress); err != nil {
				return setup, err
			}
		}
		*into = model.Inspect(found)
	}
	return setup, nil
}

// builds lists the control's program and, unless the user chose that one, the others of its kind that answer.
func (m *Measurer) builds(ctx context.Context, control record.EngineSpec) ([]tune.Build, error) {
	command, err := engine.Find(control, m.ws.Home)
	if err != nil {
		return nil, err
	}
	listed, err := engine.Flags(ctx, control, m.ws.Home)
	if err != nil {
		return nil, &fault.Input{Problem: fmt.Sprintf("%s does not list its flags: %v", command[0], err), Fix: "name a llama-server that starts"}
	}
	builds := []tune.Build{{Path: command[0], Flags: listed}}
	for _, program := range m.authoring.Programs() {
		if len(control.Command) > 0 || program.Kind != control.Kind || program.Path == command[0] {
			continue
		}
		other := control
		other.Command = []string{program.Path}
		if listed, err := engine.Flags(ctx, other, m.ws.Home); err == nil {
			builds = append(builds, tune.Build{Path: program.Path, Flags: listed})
		}
	}
	return builds, nil
}

// SaveTuned writes a tuning's choice as a recipe, and returns where. Without a path it goes among the user's recipes.
func (m *Measurer) SaveTuned(report tune.Report, path string) (string, error) {
	if report.Recipe == "" {
		return "", &fault.Input{Problem: "this tuning chose nothing to save", Fix: "let a tuning run to its end"}
	}
	if path == "" {
		if err := os.MkdirAll(m.ws.Home.Recipes(), 0o700); err != nil {
			return "", err
		}
		path = m.ws.Files.FreePath(m.ws.Home.Recipes(), report.Name+" tuned", ".toml")
	}
	return path, sharing.SaveOutput(m.ws.Home, path, func(w io.Writer) error {
		_, err := io.WriteString(w, report.Recipe)
		return err
	})
}
