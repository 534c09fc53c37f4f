package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"assay/backend/record"
)

// lemonade is Lemonade Server, which runs each model in a backend process:
// llama-server, or FastFlowLM on an NPU.
type lemonade struct{}

func (lemonade) programs() []string { return []string{"lemond", "lemonade-server"} }

func (lemonade) invoke(_ Launch, command []string) invocation {
	added := invocation{location: []string{"--host", loopback, "--port", portMark}, settings: []string{"--no-broadcast"}}
	if len(command) > 0 && strings.Contains(command[len(command)-1], "lemonade-server") { // before version 10
		added.subcommand = []string{"serve"}
	}
	return added
}

func (lemonade) healthy(ctx context.Context, s *Server) error {
	// Old versions have only /api/v1, and answer any other path with their web page.
	var err error
	for _, v1 := range []string{"/api/v1", "/v1"} {
		if err = s.endpoint.get(ctx, v1+"/health", &struct{}{}); err == nil {
			s.endpoint.v1 = v1
			return nil
		}
		if status(err) == http.StatusServiceUnavailable {
			return errLoading
		}
	}
	return err
}

// lemonadeModel is an entry of all_models_loaded.
type lemonadeModel struct {
	Name       string `json:"model_name"`
	Checkpoint string `json:"checkpoint"`
	Device     string `json:"device"`
	Recipe     string `json:"recipe"`
	PID        int    `json:"pid"`
	BackendURL string `json:"backend_url"`
	Options    struct {
		Context int    `json:"ctx_size"`
		Backend string `json:"llamacpp_backend"`
	} `json:"recipe_options"`
}

func (a lemonade) load(ctx context.Context, s *Server) (facts, error) {
	// Loading would download a missing model, in silence and inside the load time.
	var entry struct{ Downloaded *bool }
	if s.endpoint.get(ctx, s.endpoint.v1+"/models/"+s.model, &entry) == nil && entry.Downloaded != nil && !*entry.Downloaded {
		return facts{}, fmt.Errorf("the model %s is not downloaded: run `lemonade pull %[1]s`", s.model)
	}
	order := map[string]any{"model_name": s.model}
	if s.process != nil {
		order["ctx_size"] = slotsFor(s.launch.Workload) * contextFor(s.launch)
	}
	maps.Copy(order, s.launch.Spec.Options)
	var reply struct{ Status, Message string }
	if err := s.endpoint.post(ctx, s.endpoint.v1+"/load", order, &reply); err != nil {
		return facts{}, fmt.Errorf("loading %s: %w", s.model, err)
	}
	if reply.Status == "error" {
		return facts{}, fmt.Errorf("loading %s: %s", s.model, reply.Message)
	}

	version, loaded := a.loaded(ctx, s)
	var known facts
	if backend, ok := a.llamaBackend(s, loaded); ok {
		known, _ = llamaFacts(ctx, backend) // what Lemonade says still stands
		version += " (llama.cpp " + cmp.Or(known.version, "unknown") + ")"
	}
	known.version, known.worker = version, loaded.PID
	known.backend = cmp.Or(loaded.Options.Backend, strings.TrimPrefix(loaded.Recipe, "llamacpp"))
	known.contextTokens = cmp.Or(known.contextTokens, positive(loaded.Options.Context))
	if loaded.Recipe == "flm" {
		known.slots = new(1)
	}
	if loaded.Device != "" {
		known.onCPU = new(loaded.Device == "cpu" || loaded.Options.Backend == "cpu")
		known.evidence = "Lemonade loaded the model for the device " + loaded.Device
	}
	return known, nil
}

func (lemonade) loaded(ctx context.Context, s *Server) (version string, model lemonadeModel) {
	var health struct {
		Version string          `json:"version"`
		Models  []lemonadeModel `json:"all_models_loaded"`
	}
	_ = s.endpoint.get(ctx, s.endpoint.v1+"/health", &health) // the identity then says what is unknown
	if i := slices.IndexFunc(health.Models, func(m lemonadeModel) bool { return strings.HasSuffix(m.Name, strings.TrimPrefix(s.model, "user.")) }); i >= 0 {
		model = health.Models[i]
	}
	return health.Version, model
}

// llamaBackend is the llama-server behind a Lemonade on this machine.
func (lemonade) llamaBackend(s *Server, model lemonadeModel) (endpoint, bool) {
	backend, err := parseEndpoint(model.BackendURL)
	return backend, err == nil && model.Recipe == "llamacpp" && backend.root.Hostname() == loopback && s.listener != 0 && !s.remote()
}

// chat uses llama-server's fields, which Lemonade passes on and FastFlowLM ignores.
func (lemonade) chat(s *Server, call Call) chat { return llamaCpp{}.chat(s, call) }

func (a lemonade) countTokens(ctx context.Context, s *Server, messages []record.Message) (int, error) {
	_, loaded := a.loaded(ctx, s)
	backend, ok := a.llamaBackend(s, loaded)
	if !ok {
		return 0, errors.ErrUnsupported
	}
	return llamaCount(ctx, backend, s.model, messages)
}
