//go:build desktop && linux

package app

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"assay/internal/home"
)

var errWindowOpen = errors.New("the home has a window already")

// claimWindow makes this process the home's one window, and calls raise when
// another tries. Wails' own lock needs a D-Bus session, and knows nothing of homes.
func claimWindow(h home.Dir, raise func()) (release func(), err error) {
	if err := h.Create(); err != nil {
		return nil, err
	}
	lock, bell := flock.New(filepath.Join(h.Locks(), "window.lock")), filepath.Join(h.Locks(), "window.pipe")
	var first bool
	if err = os.MkdirAll(h.Locks(), 0o700); err == nil {
		first, err = lock.TryLock()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write in Assay's home: %w\n  fix: give a writable folder with --home or ASSAY_HOME", err)
	}
	if !first {
		ringBell(bell)
		return nil, errWindowOpen
	}
	stop := answerBell(bell, raise)
	return func() {
		stop()
		_ = lock.Close()
	}, nil
}

func ringBell(bell string) {
	if pipe, err := os.OpenFile(bell, os.O_WRONLY|unix.O_NONBLOCK, 0); err == nil {
		_, _ = pipe.Write([]byte{0})
		_ = pipe.Close()
	}
}

// answerBell does nothing on a file system without pipes, where the lock still holds.
func answerBell(bell string, raise func()) (stop func()) {
	_ = unix.Mkfifo(bell, 0o600)
	// As a writer too, it never reads the end of the pipe.
	pipe, err := os.OpenFile(bell, os.O_RDWR, 0)
	if err != nil {
		return func() {}
	}
	go func() {
		for buffer := make([]byte, 16); ; raise() {
			if _, err := pipe.Read(buffer); err != nil {
				return
			}
		}
	}()
	return func() { _ = pipe.Close() }
}
