//go:build !linux

package child

import (
	"context"
	"io"
	"os"
	"os/exec"
)

// start has no guard here: Stop ends the program itself, and our own sudden
// death leaves it running.
func (p *Process) start(command Command, output io.Writer) error {
	ctx, cancel := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, command.Args[0], command.Args[1:]...)
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = command.Env, command.Dir, output, output
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = grace
	if err := cmd.Start(); err != nil {
		cancel()
		return err
	}
	p.pid, p.interrupt = cmd.Process.Pid, cancel
	go func() {
		p.err = cmd.Wait()
		cancel()
		command.cleanUp()
		close(p.exited)
	}()
	return nil
}

// PIDs lists the program alone.
func (p *Process) PIDs() []int { return []int{p.pid} }
