package child

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"assay/internal/proc"
)

const (
	guardName = "engine-guard"
	reportsFD = 3
	// orphanGrace lets a container's client pass SIGTERM on, after we were killed.
	orphanGrace = 500 * time.Millisecond
	// killWait gives up on a process that is stuck in a driver. It has SIGKILL
	// pending, and goes when the driver lets it.
	killWait = 30 * time.Second
)

// Any binary that links this package can be its own guard, a test binary too.
// During init the goroutine keeps the main thread, as Pdeathsig needs.
func init() {
	if len(os.Args) == 1 && os.Args[0] == guardName {
		guard()
		syscall.Exit(0)
	}
}

func guard() {
	_ = os.WriteFile("/proc/self/comm", []byte(guardName), 0) // only for ps
	syscall.CloseOnExec(reportsFD)
	reports := gob.NewEncoder(os.NewFile(reportsFD, "reports"))
	orders := bufio.NewReader(os.Stdin)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)

	var command Command
	pid, err := launch(orders, &command)
	if err != nil {
		_ = reports.Encode(report{Failure: err.Error()})
		return
	}
	_ = reports.Encode(report{PID: pid}) // if nobody reads it, orders is closed too
	failure := supervise(pid, orders, signals)
	command.cleanUp()
	_ = reports.Encode(report{Failure: failure})
}

func launch(orders io.Reader, command *Command) (pid int, err error) {
	if err := gob.NewDecoder(orders).Decode(command); err != nil {
		return 0, err
	}
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return 0, fmt.Errorf("adopting orphans: %w", err)
	}
	for _, entry := range command.Env {
		if path, ok := strings.CutPrefix(entry, "PATH="); ok {
			_ = os.Setenv("PATH", path)
		}
	}
	cmd := exec.Command(command.Args[0], command.Args[1:]...)
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = command.Env, command.Dir, os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	return cmd.Process.Pid, nil
}

// supervise returns when nothing is left below the guard, with how pid failed.
// A wrapper that exits with 0 may have left the engine in the background.
func supervise(pid int, orders *bufio.Reader, signals <-chan os.Signal) (failure string) {
	failed, gone := make(chan string, 1), make(chan struct{})
	go reap(pid, failed, gone)
	stop, orphaned := make(chan struct{}), make(chan struct{})
	go func() {
		if _, err := orders.ReadByte(); err == nil {
			close(stop)
			_, _ = io.Copy(io.Discard, orders)
		}
		close(orphaned)
	}()

	select {
	case failure = <-failed:
	case <-gone:
	case <-stop:
	case <-signals:
	case <-orphaned:
	}
	terminate(gone, orphaned)
	select {
	case failure = <-failed:
	default:
	}
	return failure
}

func reap(pid int, failed chan<- string, gone chan<- struct{}) {
	defer close(gone)
	for {
		var status syscall.WaitStatus
		reaped, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return
		case reaped != pid:
		case status.Signaled():
			failed <- "signal: " + status.Signal().String()
		case status.ExitStatus() != 0:
			failed <- fmt.Sprintf("exit status %d", status.ExitStatus())
		}
	}
}

func terminate(gone, orphaned <-chan struct{}) {
	signalAll(syscall.SIGTERM)
	signalAll(syscall.SIGCONT)
	select {
	case <-gone:
	case <-time.After(grace):
	case <-orphaned:
		closedWithin(gone, orphanGrace)
	}
	// Again and again, since a process may fork while the list is read.
	for deadline := time.Now().Add(killWait); time.Now().Before(deadline); {
		signalAll(syscall.SIGKILL)
		if closedWithin(gone, 50*time.Millisecond) {
			return
		}
	}
}

func signalAll(signal syscall.Signal) {
	for _, id := range proc.ID(os.Getpid()).Descendants() {
		_ = syscall.Kill(int(id), signal) // it may have just gone
	}
}

func closedWithin(done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}
