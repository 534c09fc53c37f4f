package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/engine/internal/child"
	"assay/backend/engine/internal/wire"
	"assay/internal/flags"
	"assay/internal/home"
	"assay/internal/proc"
	"assay/internal/secret"
)

const (
	launchTimeout = 10 * time.Minute
	// attachTimeout is how long a running server may say that it is loading.
	attachTimeout = time.Minute
	// attachPatience is how long an address may refuse connections.
	attachPatience = time.Second
	maxLaunches    = 5
)

var (
	errPortTaken = errors.New("another process took its port")

	portTakenLine   = regexp.MustCompile(`(?i)address already in use|couldn't bind|failed to bind|port is already allocated`)
	unknownFlagLine = regexp.MustCompile(`(?i)(?:invalid argument|unknown (?:argument|speculative)|unrecognized arguments|not expected|error while handling argument).*`)
)

// Start launches an engine or attaches to one, and waits until its model is
// ready. The error of a launch carries the end of the engine's log.
func Start(ctx context.Context, l Launch) (*Server, error) {
	command, err := Find(l.Spec, l.Home)
	if err != nil {
		return nil, err
	}
	if command == nil {
		return attach(ctx, l)
	}
	line := compose(l, command)
	line.key = newLaunchKey(l.Spec, command)
	if err := line.prepare(ctx, l, command); err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		s := newServer(l)
		if err = s.run(ctx, line); err == nil {
			return s, nil
		}
		failure := s.withLog(err) // before the engine adds how it shuts down
		s.Stop()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if attempt == maxLaunches || !s.mend(&line, err) {
			return nil, failure
		}
	}
}

func newServer(l Launch) *Server {
	if l.Hash == nil {
		l.Hash = hashFile
	}
	s := &Server{api: adapter.Server{Launch: adapter.Launch(l), Model: l.Spec.Model}, kind: adapter.For(l.Spec.Kind)}
	s.dial, s.clock = wire.Dial, l.Clock.Now
	s.idleLimit, s.silenceLimit = idleLimit, silenceLimit
	s.api.Alive, s.stop = context.WithCancel(context.Background())
	s.api.Key = apiKey(l.Spec)
	own := secret.Values(slices.Concat(l.Spec.Command, l.Spec.Args, []string{l.Spec.URL}), l.Spec.Env)
	s.api.Headers = lo.MapValues(l.Spec.HeadersEnv, func(name, _ string) string { return strings.TrimSpace(variable(l.Spec, name)) })
	own = slices.AppendSeq(own, maps.Values(s.api.Headers))
	s.log = newEngineLog(l.Log, slices.Concat(own, inheritedSecrets(), []string{s.api.Key}))
	s.log.requestLine = s.kind.RequestLine
	return s
}

// inheritedSecrets are those of our environment, which a wrapper may print. A
// short value there is more likely a word than a key.
func inheritedSecrets() []string {
	const shortestKey = 16
	return slices.DeleteFunc(secret.Values(os.Environ(), nil), func(value string) bool { return len(value) < shortestKey })
}

func attach(ctx context.Context, l Launch) (*Server, error) {
	s := newServer(l)
	parsed, err := adapter.ParseEndpoint(l.Spec.URL)
	if err == nil {
		parsed.Root.Path = strings.TrimSuffix(strings.TrimRight(parsed.Root.Path, "/"), s.kind.APIPath)
		s.api.Root, s.api.V1 = parsed.Root, parsed.V1
		err = s.await(ctx)
	}
	if err != nil {
		s.Stop()
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("cannot use the server at %s: %w", s.api.Endpoint, err))
	}
	return s, nil
}

func (s *Server) run(ctx context.Context, line commandLine) error {
	port, err := reservePort(FixedPort(s.api.Launch.Spec))
	if err != nil {
		return err
	}
	defer reserved.Delete(port)
	s.api.Root = &url.URL{Scheme: "http", Host: net.JoinHostPort(adapter.Loopback, strconv.Itoa(port))}
	s.api.V1 = "/v1"
	if key := line.key.value; len(key) >= shortestSecret {
		const shownEnd = 4 // llama-server logs so much of it
		s.log.secrets = append(s.log.secrets, key, "****"+key[len(key)-shownEnd:])
	}
	s.api.Key = cmp.Or(line.key.value, s.api.Key)
	if s.api.Scratch = slices.Contains(line.prepared, adapter.ScratchMark); s.api.Scratch {
		if line.scratch, err = makeScratch(s.api.Launch.Home); err != nil {
			return fmt.Errorf("cannot make a folder for the engine: %w", err)
		}
		s.line.scratch = line.scratch
	}
	keyed, file, err := line.handKey()
	defer func() { _ = os.Remove(file) }() // a toolbox that has started has removed it
	if err != nil {
		return fmt.Errorf("cannot hand the engine its key: %w", err)
	}
	command := keyed.fill(Launch(s.api.Launch), port)
	s.line, s.argv, s.api.Launched = line, command.Args, true
	if s.process, err = child.Start(command, s.log); err != nil {
		return fmt.Errorf("cannot start the engine: %w", err)
	}
	return s.await(ctx)
}

// makeScratch is in the home, since a depth's state may take gigabytes, and /tmp may be memory.
func makeScratch(h home.Dir) (string, error) {
	if err := os.MkdirAll(h.Cache(), 0o700); err != nil {
		return "", err
	}
	folder, err := os.MkdirTemp(h.Cache(), "launch-")
	if err != nil {
		return "", err
	}
	return filepath.Abs(folder)
}

// mend reports whether another launch may fare better, and changes line for it.
// The log keeps both, so nothing is tried again in silence.
func (s *Server) mend(line *commandLine, err error) bool {
	tail := s.log.tail()
	if FixedPort(s.api.Launch.Spec) == 0 && (errors.Is(err, errPortTaken) || portTakenLine.MatchString(tail)) {
		s.log.note("the port was taken; launching again on another")
		return true
	}
	if line.key.value != "" && adapter.Status(err) == http.StatusUnauthorized {
		line.key = launchKey{}
		s.log.note("the engine refused the key of this launch, as behind a proxy that drops it; launching again without")
		return true
	}
	// Some builds print their whole usage after the complaint.
	complaint := strings.Fields(strings.NewReplacer(`"`, " ", ":", " ").Replace(unknownFlagLine.FindString(s.log.head())))
	for _, setting := range flags.Split(line.settings) {
		if slices.ContainsFunc(setting.Args(), func(word string) bool { return len(word) > 2 && slices.Contains(complaint, word) }) {
			line.settings = flags.Dialect{}.Without(line.settings, setting.Name)
			s.log.note("this build does not know " + setting.Name + "; launching again without it")
			return true
		}
	}
	for _, word := range complaint {
		if args := s.kind.Respell(line.args, word); args != nil && !line.respelled {
			line.args, line.respelled = args, true
			s.log.note("this build does not know " + word + "; launching again with its own flag for that")
			return true
		}
	}
	return false
}

// reserved holds the ports given to engines that do not listen yet.
var reserved sync.Map

func reservePort(wanted int) (int, error) {
	for range 100 {
		listener, err := net.Listen("tcp", net.JoinHostPort(adapter.Loopback, strconv.Itoa(wanted)))
		if err != nil {
			return 0, fmt.Errorf("the engine cannot have port %d (%w): leave the port to Assay, or give url to attach to the server on it", wanted, err)
		}
		address, _ := listener.Addr().(*net.TCPAddr)
		_ = listener.Close()
		if _, taken := reserved.LoadOrStore(address.Port, true); !taken {
			return address.Port, nil
		}
	}
	return 0, fmt.Errorf("another launch of this experiment has port %d: leave the port to Assay", wanted)
}

// await waits until the server is healthy and has loaded its model.
func (s *Server) await(ctx context.Context) error {
	began := time.Now()
	timeout := cmp.Or(seconds(s.api.Launch.Spec.StartTimeoutS), launchTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	go func() {
		select {
		case <-s.Exited():
			cancel()
		case <-ctx.Done():
		}
	}()

	err := s.awaitHealth(ctx, began)
	if err == nil {
		found := time.Now()
		err = s.findListener()
		s.api.Local = s.listener != 0 && !s.remote()
		s.api.Aside += time.Since(found)
	}
	if err == nil {
		err = s.load(ctx)
	}
	select {
	case <-s.Exited():
		return fmt.Errorf("the engine exited before it was ready (%w)", cmp.Or(s.process.Err(), errors.New("exit status 0")))
	default:
	}
	switch code := adapter.Status(err); {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("the engine was not ready after %s (start_timeout_s allows more)", timeout)
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return fmt.Errorf("%w; api_key_env must name a variable that holds its API key", err)
	case err == nil && s.process != nil:
		s.loadTime = new(time.Since(began) - s.api.Aside)
	}
	if err == nil {
		s.traffic = s.watchTraffic(ctx)
	}
	return cmp.Or(err, ctx.Err())
}

// load hands a server of any kind to the engine that it turns out to be.
func (s *Server) load(ctx context.Context) (err error) {
	s.api.Facts, err = s.kind.Load(ctx, &s.api)
	for _, known := range adapter.All {
		if err == nil && s.kind.Generic() && known.Owner != "" && known.Owner == s.api.Facts.Owner {
			s.kind = known
			s.api.Facts, err = known.Load(ctx, &s.api)
		}
	}
	return err
}

func (s *Server) awaitHealth(ctx context.Context, began time.Time) error {
	for {
		err := s.kind.Healthy(ctx, &s.api)
		waited := time.Since(began)
		switch {
		case err == nil:
			return nil
		case errors.Is(err, adapter.ErrLoading):
			if s.process == nil && s.api.Launch.Spec.StartTimeoutS == 0 && waited > attachTimeout {
				return err
			}
		case adapter.Status(err) != 0 || s.process == nil && waited > attachPatience:
			return err
		}
		// The pause keeps the error of the load time near 2%.
		select {
		case <-time.After(min(max(waited/50, 10*time.Millisecond), time.Second)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// findListener also makes sure that the server that answered is the one that we
// launched. Only a container's engine may be no descendant of ours.
func (s *Server) findListener() error {
	address, local := localAddress(s.api.Root)
	if !local {
		return nil
	}
	if s.listener = proc.Listener(address, s.launched()); s.listener != 0 {
		return nil
	}
	s.listener = proc.Listener(address, proc.All())
	if s.process != nil && s.listener != 0 && !s.mayDetach() {
		return errPortTaken
	}
	return nil
}

// mayDetach reports whether the launch can have handed the engine to a daemon.
func (s *Server) mayDetach() bool {
	return entersContainer(s.argv) || FixedPort(s.api.Launch.Spec) != 0 ||
		slices.ContainsFunc(s.launched(), func(id proc.ID) bool { return entersContainer([]string{id.Name()}) })
}

func seconds(s float64) time.Duration {
	const century = 100 * 365 * 24 * 3600
	return time.Duration(min(max(s, 0), century) * float64(time.Second))
}
