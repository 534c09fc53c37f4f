//go:build unix

package app

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
)

// detachedVariable tells a copy of this program that it is the one to do the work.
const detachedVariable = "ASSAY_DETACHED"

// The files that such a copy gets: the user's two outputs, and a pipe on which it says that it needs them no more.
const (
	lentStdout = 3 + iota
	lentStderr
	letGoPipe
)

// detach runs this command line again in a session of its own. The copy has
// the terminal until its work is queued, and the home's log from then on.
func (c *cli) detach(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := c.openQueueLog()
	if err != nil {
		return err
	}
	defer log.Close()
	heard, letGo, err := os.Pipe()
	if err != nil {
		return err
	}
	defer heard.Close()
	worker := &exec.Cmd{
		Path: self, Args: os.Args, Env: append(os.Environ(), detachedVariable+"=1"), Stdout: log, Stderr: log,
		ExtraFiles: []*os.File{os.Stdout, os.Stderr, letGo}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if slices.Contains(os.Args, "-") { // it reads the recipe from there
		worker.Stdin = os.Stdin
	}
	err = worker.Start()
	_ = letGo.Close()
	if err != nil {
		return fmt.Errorf("starting in the background: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = worker.Process.Signal(os.Interrupt) })()
	if said, _ := io.ReadAll(heard); len(said) > 0 {
		return nil
	}
	_ = worker.Wait()
	if status := worker.ProcessState.ExitCode(); status >= 0 {
		return exitStatus(status)
	}
	return fmt.Errorf("the background process ended (%v); see %s", worker.ProcessState, log.Name())
}

// adoptTerminal makes the copy that detach started write to the user, until letGo.
func (c *cli) adoptTerminal() {
	if os.Getenv(detachedVariable) == "" {
		return
	}
	_ = os.Unsetenv(detachedVariable)
	lent := func(descriptor int) *os.File {
		syscall.CloseOnExec(descriptor)
		return os.NewFile(uintptr(descriptor), "terminal")
	}
	stdout, stderr, pipe := lent(lentStdout), lent(lentStderr), lent(letGoPipe)
	c.stdout, c.stderr = stdout, stderr
	c.letGo = func() {
		c.stdout, c.stderr = os.Stdout, os.Stderr
		_, _ = pipe.Write([]byte{0})
		_, _, _ = stdout.Close(), stderr.Close(), pipe.Close()
	}
}
