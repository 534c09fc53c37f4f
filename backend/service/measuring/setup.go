package measuring

import (
	"context"
	"io"

	"assay/backend/engine"
	"assay/backend/model"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/internal/home"
	"assay/internal/setup"
)

// Setup gets what a first measurement needs into a home. It needs no history.
type Setup struct{ Home home.Dir }

// Setup returns the set-up of this service's home.
func (m *Measurer) Setup() Setup { return Setup{m.ws.Home} }

// Engine is the llama-server that a recipe gets by default, or "".
func (u Setup) Engine() string {
	command, err := engine.Find(record.EngineSpec{Kind: record.LlamaCpp}, u.Home)
	if err != nil {
		return ""
	}
	return command[0]
}

// HasModel says whether the starter model is here.
func (u Setup) HasModel() bool {
	_, present := model.NewLibrary(u.Home).Peek(model.StarterRef)
	return present
}

// EnginePlan says what installing llama.cpp would do, or why it cannot be done.
func (u Setup) EnginePlan() (string, error) { return setup.EnginePlan(u.Home) }

// Steps says what is missing and would be installed, a sentence each.
func (u Setup) Steps(withModel bool) (steps []string, err error) {
	if u.Engine() == "" {
		plan, err := u.EnginePlan()
		if err != nil {
			return nil, err
		}
		steps = append(steps, plan)
	}
	if withModel && !u.HasModel() {
		steps = append(steps, model.NewLibrary(u.Home).StarterPlan())
	}
	return steps, nil
}

// InstallEngine installs llama.cpp, unless it is here.
func (u Setup) InstallEngine(ctx context.Context, log io.Writer) error {
	if u.Engine() != "" {
		return nil
	}
	return setup.InstallEngine(ctx, u.Home, log)
}

// InstallModel returns the starter model, fetching it unless it is here.
func (u Setup) InstallModel(ctx context.Context, progress func(activity string, done, total int64)) (record.Model, error) {
	if err := u.Home.Create(); err != nil {
		return record.Model{}, err
	}
	return model.NewLibrary(u.Home).Get(ctx, model.StarterRef, progress)
}

// StarterPlan is the experiment that a new user runs first.
func StarterPlan() (record.Plan, error) { return recipe.Parse(recipe.Starter(model.StarterRef), "") }

// RunStarter queues that experiment.
func (m *Measurer) RunStarter() (experimentID string, err error) {
	plan, err := StarterPlan()
	if err != nil {
		return "", err
	}
	return m.Submit(plan)
}

// Installation is the latest attempt to install llama.cpp in the background.
type Installation struct {
	Running    bool
	Log        string // its end
	Err        error
	Experiment string // the starter's, if it was to follow
}

// Installation returns how that stands.
func (m *Measurer) Installation() (now Installation) {
	m.locked(func() { now = m.installation })
	return now
}

// StartInstallation installs llama.cpp in the background, unless that is under way.
func (m *Measurer) StartInstallation(thenStarter bool) {
	m.startInstalling(func(ctx context.Context) (string, error) {
		if err := m.Setup().InstallEngine(ctx, installationLog{m}); err != nil || !thenStarter {
			return "", err
		}
		return m.RunStarter()
	})
}

func (m *Measurer) startInstalling(install func(context.Context) (experimentID string, err error)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.installation.Running {
		return
	}
	m.installation = Installation{Running: true}
	m.ws.Background(func(ctx context.Context) {
		experiment, err := install(ctx)
		m.locked(func() { m.installation = Installation{Log: m.installation.Log, Err: err, Experiment: experiment} })
	})
}

type installationLog struct{ *Measurer }

func (l installationLog) Write(text []byte) (int, error) {
	const most = 16 << 10
	l.locked(func() {
		log := l.installation.Log + string(text)
		l.installation.Log = log[max(0, len(log)-most):]
	})
	return len(text), nil
}
