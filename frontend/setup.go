package frontend

import (
	"context"
	"net/http"
	"strings"
	"sync"

	"assay/frontend/view"
	"assay/internal/setup"
)

const setupLogBytes = 16 << 10

// engineSetup installs llama.cpp once the user has agreed. It goes on if the page is left.
type engineSetup struct {
	*Server

	mu         sync.Mutex
	installing bool
	log        []byte
	err        error
	experiment string // the starter's, if it was to follow
}

func (e *engineSetup) show(w http.ResponseWriter, r *http.Request) error {
	e.mu.Lock()
	page := view.SetupView{Installing: e.installing, Log: string(e.log), Err: e.err, Starter: r.FormValue("starter") != ""}
	experiment := e.experiment
	e.mu.Unlock()
	if isHTMX(r) && experiment != "" {
		return redirect(w, r, livePath(experiment))
	}
	if !page.Installing {
		page.Engine = strings.Join(e.starterEngine(), " ")
		page.Plan, page.Impossible = setup.EnginePlan(e.home)
	}
	return e.render(w, r, view.Setup(page))
}

func (e *engineSetup) begin(w http.ResponseWriter, r *http.Request) error {
	thenStarter := r.FormValue("starter") != ""
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.installing {
		e.installing, e.log, e.err, e.experiment = true, nil, nil, ""
		e.background(func(ctx context.Context) { e.install(ctx, thenStarter) })
	}
	return redirect(w, r, "/setup")
}

func (e *engineSetup) install(ctx context.Context, thenStarter bool) {
	var experiment string
	err := setup.InstallEngine(ctx, e.home, e)
	if err == nil && thenStarter {
		experiment, err = e.submitStarter()
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.installing, e.err, e.experiment = false, err, experiment
}

// Write keeps the end of the installer's output.
func (e *engineSetup) Write(text []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.log = append(e.log, text...)
	e.log = e.log[max(0, len(e.log)-setupLogBytes):]
	return len(text), nil
}
