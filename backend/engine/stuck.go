package engine

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// idleLimit is how long an engine may do nothing at all while a request waits for its first token.
	idleLimit = 30 * time.Second
	// idleCPU is what an event loop may use meanwhile.
	idleCPU = 20 * time.Millisecond
	// silenceLimit is how long any server may send no token at all, with a second
	// more for each token that it has to read. It leaves a proxy time to load a model.
	silenceLimit  = 3 * time.Minute
	bytesPerToken = 4
)

// activity is all that shows an engine at work.
type activity struct {
	cpu            time.Duration
	gpu            string
	logged, chunks int64
}

func (s *Server) activity() activity {
	now := activity{logged: s.log.written.Load(), chunks: s.chunks.Load()}
	for _, id := range s.processes() {
		now.cpu, now.gpu = now.cpu+id.CPUTime(), now.gpu+id.GPUWork()
	}
	return now
}

func (a activity) workedSince(before activity) bool {
	return (a.cpu-before.cpu).Abs() > idleCPU || a.gpu != before.gpu || a.logged != before.logged || a.chunks != before.chunks
}

// watchSilence tells a stuck engine from a long prefill, until a token has come or ctx ends.
func (s *Server) watchSilence(ctx context.Context, spoke *atomic.Bool) {
	const looks = 10
	if s.api.Launch.Workload.FirstTokenTimeoutS > 0 { // the recipe has said how long to wait
		return
	}
	step := s.idleLimit / looks
	ticker := time.NewTicker(step)
	defer ticker.Stop()
	// A proxy or a container's client is idle while the engine works.
	visible := sync.OnceValue(func() bool { return s.mainProcess() != 0 && (s.process != nil || !s.kind.Generic()) })
	var before activity
	var idle, silent time.Duration
	for look, chunks := 0, s.chunks.Load(); ; look++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if spoke.Load() {
			return
		}
		idle, silent = idle+step, silent+step
		if now := s.chunks.Load(); now != chunks { // this request is queued behind others
			chunks, silent = now, 0
		}
		if !visible() {
			idle = 0
		} else if now := s.activity(); look == 0 || now.workedSince(before) {
			before, idle = now, 0
		}
		switch allowed := s.silenceLimit + time.Duration(s.unread.Load()/bytesPerToken)*time.Second; {
		case idle >= s.idleLimit:
			s.giveUp(fmt.Errorf("the engine is stuck: no first token came, and for %s it did no work "+
				"(if it waits for another machine, set first_token_timeout_s)", s.idleLimit))
		case silent >= allowed:
			s.giveUp(fmt.Errorf("the server sent no first token within %s (first_token_timeout_s allows more)", allowed))
		}
	}
}

// giveUp ends every request with this reason, so that the run does not wait as long for each.
func (s *Server) giveUp(reason error) {
	s.stuck.Store(&reason)
	s.Stop()
}
