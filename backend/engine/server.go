package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/engine/internal/child"
	"assay/backend/engine/internal/wire"
	"assay/backend/record"
	"assay/internal/proc"
)

// Server is an engine that is ready for prompts. Its methods are safe for
// concurrent use.
type Server struct {
	api  adapter.Server
	kind *adapter.Engine // what it turned out to be
	log  *engineLog

	// These are set for an engine that we launched.
	process  *child.Process
	line     commandLine
	argv     []string
	loadTime *time.Duration

	listener proc.ID // 0 if unknown

	dial     wire.Dialer
	clock    wire.Clock
	rejected rejections
	prompts  promptMemory
	traffic  *trafficWatch // nil if it serves us alone

	stop context.CancelFunc // ends every request

	noTokenizer atomic.Bool // PromptTokens has failed, and is not tried again

	// These tell a stuck engine.
	idleLimit, silenceLimit time.Duration
	unread                  atomic.Int64 // bytes of the prompts in flight
	chunks                  atomic.Int64
	stuck                   atomic.Pointer[error]

	pidsMu sync.Mutex
	pids   []int
	pidsAt time.Time
}

// CountTokens returns the length of a chat as the engine would count it,
// template included. The error is errors.ErrUnsupported if it cannot say.
func (s *Server) CountTokens(ctx context.Context, messages []record.Message) (int, error) {
	count, err := s.kind.CountTokens(ctx, &s.api, messages)
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	if err != nil || count <= 0 {
		return 0, errors.Join(errors.ErrUnsupported, err)
	}
	return count, nil
}

// PromptTokens returns the tokens that the engine would read for a request, template
// and tools included. The error is errors.ErrUnsupported if it cannot say.
func (s *Server) PromptTokens(ctx context.Context, prompt record.Prompt) ([]int, error) {
	if s.noTokenizer.Load() {
		return nil, errors.ErrUnsupported
	}
	ctx, cancel := context.WithTimeout(ctx, adapter.AskTimeout)
	defer cancel()
	tokens, err := s.kind.PromptTokens(ctx, &s.api, prompt)
	if err != nil || len(tokens) == 0 {
		s.noTokenizer.Store(true)
		return nil, errors.Join(errors.ErrUnsupported, err)
	}
	return tokens, nil
}

// Detokenize returns the text of tokens. An engine that can say takes a prompt as tokens too.
func (s *Server) Detokenize(ctx context.Context, tokens []int) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, adapter.AskTimeout)
	defer cancel()
	return adapter.Detokenize(ctx, &s.api, tokens)
}

// RejectedFields lists the optional request fields that the server has refused so far.
func (s *Server) RejectedFields() []string { return s.rejected.list() }

// Load is the time from launch until the model was ready; nil when attached.
func (s *Server) Load() *time.Duration { return s.loadTime }

// PIDs lists the engine's processes on this machine, as of the last few seconds.
func (s *Server) PIDs() []int {
	const fresh = 5 * time.Second // telemetry asks ten times a second
	s.pidsMu.Lock()
	defer s.pidsMu.Unlock()
	if time.Since(s.pidsAt) > fresh {
		s.pids, s.pidsAt = nil, time.Now()
		for _, id := range s.processes() {
			s.pids = append(s.pids, int(id))
		}
	}
	return s.pids
}

// processes lists the listener and its descendants, then the rest of the launch.
func (s *Server) processes() []proc.ID {
	var ids []proc.ID
	if s.listener != 0 {
		ids = append([]proc.ID{s.listener}, s.listener.Descendants()...)
	}
	// A server of the user's may have started us.
	return lo.Without(lo.Union(ids, s.launched()), proc.ID(os.Getpid()))
}

func (s *Server) launched() []proc.ID {
	var ids []proc.ID
	if s.process != nil {
		for _, pid := range s.process.PIDs() {
			ids = append(ids, proc.ID(pid))
		}
	}
	return ids
}

// Exited is closed when a launched engine has gone, and never for an attached one.
func (s *Server) Exited() <-chan struct{} {
	if s.process == nil {
		return nil
	}
	return s.process.Exited()
}

// ExitError says how the engine ended, with the end of its log. It is nil while it runs.
func (s *Server) ExitError() error {
	select {
	case <-s.Exited():
		if stuck := s.stuck.Load(); stuck != nil {
			return s.withLog(*stuck)
		}
		return s.withLog(fmt.Errorf("the engine exited (%w)", cmp.Or(s.process.Err(), errors.New("exit status 0"))))
	default:
		return nil
	}
}

func (s *Server) withLog(err error) error {
	if s.process == nil {
		return err
	}
	if tail := s.log.tail(); tail != "" {
		if line := s.log.errorLine(); !strings.Contains(tail, line) {
			err = fmt.Errorf("%w\nEarlier in its log:\n%s", err, line)
		}
		return fmt.Errorf("%w\nThe end of its log:\n%s", err, tail)
	}
	return fmt.Errorf("%w, and wrote no log", err)
}

// Stop ends the requests in flight, then a launched engine with all that it
// started. It can be called again.
func (s *Server) Stop() {
	s.stop() // llama-server may hang on SIGTERM while a stream is open
	if s.process != nil {
		s.process.Stop()
		s.log.flush()
	}
	_ = os.RemoveAll(s.line.scratch) // it is only space
}
