package adapter

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/flags"
)

// lemonade is Lemonade Server, which runs each model in a backend process:
// llama-server, or FastFlowLM on an NPU.
var lemonade = Compatible(Engine{
	Kind: record.Lemonade, Label: "Lemonade", Programs: []string{"lemond", "lemonade-server"}, UsualPort: 13305,
	APIPath: "/api", Models: OwnNames, ByOptions: true,
	Variables: []string{"LEMONADE", "FLM"}, KeyVariable: "LEMONADE_API_KEY",
	LocationVariables: []string{"LEMONADE_CACHE_DIR"},
	Pinning:           Pinning{NPU: true},

	Invoke: lemonadeInvoke, Prepare: lemonadePrepare, Healthy: lemonadeHealthy, Load: lemonadeLoad, CountTokens: lemonadeCount,
	PromptTokens: lemonadePromptTokens,
	Observe:      lemonadeObserve,
	Backend:      func(spec record.EngineSpec, _ Program) string { return lemonadeBackend(spec) },
	// It passes llama-server's fields on, and FastFlowLM ignores them. The recipe's options are for loading.
	Chat: func(s *Server, call Call) Chat { return completion(s, call, llamaFields(), nil, false) },
	Runs: func(_ *Server, p Process) bool {
		return isProgram([]string{"lemond", "lemonade-server", "lemonade-router"}, p.Executable())
	},
})

func lemonadeBackend(spec record.EngineSpec) string {
	return AcceleratorBackend(fmt.Sprint(spec.Options["llamacpp_backend"]))
}

func lemonadeInvoke(l Launch, p Program) Invocation {
	added := Invocation{Location: listenHere(), Settings: []string{"--no-broadcast"}}
	// Its llama-server inherits these. Arguments for it would replace those that the user has saved for the model.
	added.Env = llamaCacheEnv(l.Workload)
	added.Env["LLAMA_ARG_N_PARALLEL"] = strconv.Itoa(slotsFor(l.Workload))
	if strings.Contains(lo.LastOrEmpty(p.Command), "lemonade-server") { // before version 10
		added.Subcommand = []string{"serve"}
	}
	return added
}

// lemonadePrepare keeps our host and port out of the user's config.json, where versions before
// August 2026 save them. Those get a folder of links to the user's files, and a copy of that one.
func lemonadePrepare(l Launch, p Program) (Invocation, error) {
	if !strings.Contains(strings.Join(strings.Fields(p.Ask("--help")), " "), "overrides config.json") {
		return Invocation{}, nil
	}
	cache := cmp.Or(p.Env["XDG_CACHE_HOME"], filepath.Join(p.Env["HOME"], ".cache"))
	theirs := cmp.Or(p.Env["LEMONADE_CACHE_DIR"], filepath.Join(cache, "lemonade"))
	if len(p.Args) > 0 && !flags.IsName(p.Args[0]) {
		return Invocation{}, &fault.Input{
			Key: "engine.args", Problem: "this Lemonade would save Assay's host and port in " + p.Args[0],
			Fix: "give that folder as LEMONADE_CACHE_DIR in env instead, or attach with url",
		}
	}
	ours := filepath.Join(l.Home.Cache(), "lemonade", fmt.Sprintf("%.8x", sha256.Sum256([]byte(theirs))))
	if err := mirror(theirs, ours); err != nil {
		return Invocation{}, fmt.Errorf("copying Lemonade's settings from %s: %w", theirs, err)
	}
	return Invocation{Env: map[string]string{"LEMONADE_CACHE_DIR": ours}}, nil
}

// mirroring keeps the launches of one wave from writing one folder at once.
var mirroring sync.Mutex

// mirror gives ours a copy of each JSON file in theirs, and a link to all else.
func mirror(theirs, ours string) error {
	mirroring.Lock()
	defer mirroring.Unlock()
	entries, err := os.ReadDir(theirs)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(ours, 0o700); err != nil {
		return err
	}
	for _, entry := range entries {
		from, to := filepath.Join(theirs, entry.Name()), filepath.Join(ours, entry.Name())
		var settings []byte
		if filepath.Ext(from) != ".json" {
			err = os.Symlink(from, to)
		} else if settings, err = os.ReadFile(from); err == nil {
			err = os.WriteFile(to, settings, 0o600)
		}
		if err != nil && !errors.Is(err, os.ErrExist) {
			return err
		}
	}
	return nil
}

func lemonadeHealthy(ctx context.Context, s *Server) error {
	// Old versions have only /api/v1, and answer any other path with their web page.
	var err error
	for _, v1 := range []string{"/api/v1", "/v1"} {
		if err = s.get(ctx, v1+"/health", &struct{}{}); err == nil {
			s.V1 = v1
			return nil
		}
		if Status(err) == http.StatusServiceUnavailable {
			return ErrLoading
		}
	}
	return err
}

// lemonadeModel is an entry of all_models_loaded.
type lemonadeModel struct {
	Name       string   `json:"model_name"`
	Checkpoint string   `json:"checkpoint"`
	Device     string   `json:"device"`
	Recipe     string   `json:"recipe"`
	PID        int      `json:"pid"`
	Command    []string `json:"launch_command"`
	BackendURL string   `json:"backend_url"`
	Options    struct {
		Context int    `json:"ctx_size"`
		Backend string `json:"llamacpp_backend"`
	} `json:"recipe_options"`
}

func lemonadeLoad(ctx context.Context, s *Server) (Facts, error) {
	// Loading would download a missing model, in silence and inside the load time.
	var entry struct{ Downloaded *bool }
	if s.get(ctx, s.V1+"/models/"+s.Model, &entry) == nil && entry.Downloaded != nil && !*entry.Downloaded {
		return Facts{}, fmt.Errorf("the model %s is not downloaded: run `lemonade pull %[1]s`. "+
			"A Lemonade that runs as a service has a store of its own, which only url reaches", s.Model)
	}
	order := map[string]any{"model_name": s.Model}
	if s.Launched {
		order["ctx_size"] = slotsFor(s.Launch.Workload) * contextFor(s.Launch)
	}
	maps.Copy(order, s.Launch.Spec.Options)
	var reply struct{ Status, Message string }
	if err := s.post(ctx, s.V1+"/load", order, &reply); err != nil {
		return Facts{}, fmt.Errorf("loading %s: %w", s.Model, err)
	}
	if reply.Status == "error" {
		return Facts{}, fmt.Errorf("loading %s: %s", s.Model, reply.Message)
	}

	version, loaded := lemonadeLoaded(ctx, s)
	var known Facts
	if backend, ok := llamaBehind(s, loaded); ok {
		known, _ = llamaFacts(ctx, backend) // what Lemonade says still stands
		version += " (llama.cpp " + cmp.Or(known.Version, "unknown") + ")"
	}
	known.Version, known.Worker, known.WorkerFlags = version, loaded.PID, llamaFlags
	known.Backend = cmp.Or(loaded.Options.Backend, strings.TrimPrefix(loaded.Recipe, "llamacpp"))
	known.ContextTokens = cmp.Or(known.ContextTokens, positive(loaded.Options.Context))
	// A service's llama-server is another user's, so its command line must tell.
	if known.Slots == nil && loaded.Recipe == "llamacpp" {
		known.Slots = positive(number(Settings{Args: loaded.Command, Dialect: llamaFlags}.Flag("--parallel")))
	}
	s.Names = append(s.Names, loaded.Name, loaded.Checkpoint, Settings{Args: loaded.Command, Dialect: llamaFlags}.Flag("-m"))
	if loaded.Recipe == "flm" {
		known.Slots = new(1)
	}
	if loaded.Device != "" {
		known.sighting = placed(loaded.Device == "cpu" || loaded.Options.Backend == "cpu",
			"Lemonade loaded the model for the device "+loaded.Device)
	}
	return known, nil
}

func lemonadeLoaded(ctx context.Context, s *Server) (version string, model lemonadeModel) {
	var health struct {
		Version string          `json:"version"`
		Models  []lemonadeModel `json:"all_models_loaded"`
	}
	_ = s.get(ctx, s.V1+"/health", &health) // the identity then says what is unknown
	if i := slices.IndexFunc(health.Models, func(m lemonadeModel) bool { return strings.HasSuffix(m.Name, strings.TrimPrefix(s.Model, "user.")) }); i >= 0 {
		model = health.Models[i]
	}
	return health.Version, model
}

// llamaBehind is the llama-server behind a Lemonade on this machine.
func llamaBehind(s *Server, model lemonadeModel) (Endpoint, bool) {
	backend, err := ParseEndpoint(model.BackendURL)
	return backend, err == nil && model.Recipe == "llamacpp" && backend.Root.Hostname() == Loopback && s.Local
}

func lemonadeCount(ctx context.Context, s *Server, messages []record.Message) (int, error) {
	_, loaded := lemonadeLoaded(ctx, s)
	backend, ok := llamaBehind(s, loaded)
	if !ok {
		return 0, errors.ErrUnsupported
	}
	return llamaCount(ctx, &Server{Endpoint: backend, Model: s.Model}, messages)
}

func lemonadeObserve(s *Server, own Program, log string) Setup {
	setup := Setup{
		Speculation: llamaSpeculation(own.Settings), Sighting: readPlacement(log),
		AcceleratorAsked: lemonadeBackend(s.Launch.Spec) != "" || s.Facts.Backend == "flm",
	}
	// Lemonade names the device that it meant; only its backend's log shows a fallback.
	if setup.Backend != "cpu" {
		setup.Sighting = s.Facts.seen(setup.Sighting)
	}
	if split := setup.Split; split != nil {
		split.Asked = s.Launch.Spec.Options["llamacpp_args"] != nil
	}
	return setup
}
