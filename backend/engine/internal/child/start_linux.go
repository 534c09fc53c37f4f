package child

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"assay/internal/proc"
)

// report is what the guard tells us: once at the start, once at the end.
type report struct {
	PID     int
	Failure string
}

func (r report) err() error {
	if r.Failure == "" {
		return nil
	}
	return errors.New(r.Failure)
}

func (p *Process) start(command Command, output io.Writer) error {
	reports, guardEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	guard := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{guardName}, Env: os.Environ(),
		Stdout: output, Stderr: output, ExtraFiles: []*os.File{guardEnd},
		// In a session of its own, it survives a signal to our process group.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
		WaitDelay:   grace, // a container's daemon may keep the output open
	}
	orders, err := guard.StdinPipe()
	if err == nil {
		err = guard.Start()
	}
	_ = guardEnd.Close()
	if err != nil {
		_ = reports.Close()
		return fmt.Errorf("starting the engine's guard: %w", err)
	}

	var started report
	decoder := gob.NewDecoder(reports)
	err = errors.Join(gob.NewEncoder(orders).Encode(command), decoder.Decode(&started), started.err())
	p.pid = guard.Process.Pid
	p.interrupt = func() { _, _ = orders.Write([]byte{0}) } // fails only if it has ended
	go func() {
		defer close(p.exited)
		var ended report
		if decoder.Decode(&ended) != nil && started.PID > 0 {
			ended.Failure = "its guard was killed"
			_ = syscall.Kill(-started.PID, syscall.SIGKILL)
			command.cleanUp()
		}
		p.err = ended.err()
		_ = guard.Wait()
		_ = reports.Close()
	}()
	if err != nil {
		_ = orders.Close()
		<-p.exited
	}
	return err
}

// PIDs lists the program and its descendants, parents first.
func (p *Process) PIDs() []int {
	select {
	case <-p.exited:
		return nil
	default:
	}
	var pids []int
	for _, id := range proc.ID(p.pid).Descendants() {
		pids = append(pids, int(id))
	}
	return pids
}
