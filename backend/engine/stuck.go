package engine

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

const (
	// idleLimit is how long an engine may do nothing at all while a request waits for its first token.
	idleLimit = 30 * time.Second
	// idleCPU is what an event loop may use meanwhile.
	idleCPU = 20 * time.Millisecond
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
	ticker := time.NewTicker(s.idleLimit / looks)
	defer ticker.Stop()
	var before activity
	for look, idle := 0, 0; idle < looks; look++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		// A proxy or a container's client is idle while the engine works.
		if spoke.Load() || look == 0 && (s.mainProcess() == 0 || s.process == nil && s.kind.Generic()) {
			return
		}
		now := s.activity()
		if idle++; look == 0 || now.workedSince(before) {
			before, idle = now, 0
		}
	}
	s.stuck.Store(new(fmt.Errorf("the engine is stuck: no first token came, and for %s it did no work "+
		"(if it waits for another machine, set first_token_timeout_s)", s.idleLimit)))
	s.Stop()
}
