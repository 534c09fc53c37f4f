// Package child runs a program so that neither it nor anything that it starts
// outlives us.
//
// On Linux a guard stands between: this same executable, started again. It
// adopts every orphan below it, and ends them all when its pipe to us closes,
// which the kernel does even after kill -9.
package child

import (
	"context"
	"io"
	"os/exec"
	"sync"
	"time"
)

// grace is how long a program may take over SIGTERM before it is killed.
const grace = 3 * time.Second

// Command is a program to run. Args[0] is looked up in the PATH of Env.
type Command struct {
	Args []string
	Env  []string
	Dir  string
	// Cleanup is run once the program has gone, to end what it left with a daemon.
	Cleanup []string
}

func (c Command) cleanUp() {
	const patience = 30 * time.Second
	if len(c.Cleanup) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, c.Cleanup[0], c.Cleanup[1:]...)
	cmd.Env, cmd.Dir = c.Env, c.Dir
	_ = cmd.Run() // it fails where nothing was left
}

// Process is a running program, with all that it started.
type Process struct {
	pid       int
	interrupt func()
	once      sync.Once
	exited    chan struct{}
	err       error
}

// Exited is closed once the processes are gone and their output is written.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Err says how the program ended. It is nil while it runs and after status 0.
func (p *Process) Err() error {
	select {
	case <-p.exited:
		return p.err
	default:
		return nil
	}
}

// Stop sends SIGTERM, then SIGKILL, and waits for the end. It can be called again.
func (p *Process) Stop() {
	p.once.Do(p.interrupt)
	<-p.exited
}

// Start runs command, with its standard output and error going to output.
func Start(command Command, output io.Writer) (*Process, error) {
	p := &Process{exited: make(chan struct{})}
	if err := p.start(command, output); err != nil {
		return nil, err
	}
	return p, nil
}
