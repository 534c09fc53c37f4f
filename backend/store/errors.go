package store

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"

	"assay/internal/fault"
)

// ErrWrite is in an error when history could not be written, and can be again once the cause is gone.
var ErrWrite = errors.New("what was stored before is intact")

// explain turns what SQLite and the system say into what the user can do.
// It goes by SQLite's fixed messages, since the driver's codes need cgo to compile.
func (s *Store) explain(err error) error {
	if err == nil || len(fault.Inputs(err)) > 0 || errors.Is(err, ErrWrite) {
		return err
	}
	says := func(text string) bool { return strings.Contains(err.Error(), text) }
	switch {
	case says("file is not a database"), says("database disk image is malformed"), says("malformed database schema"), errors.Is(err, errUnreadable):
		return s.damaged(err.Error())
	case says("database or disk is full"), says("no space left"), errors.Is(err, syscall.EDQUOT):
		return s.unwritten("the disk is full", "free some space, or give a folder on another disk with --home")
	case says("file too large"):
		return s.unwritten("the file has reached the size that this system allows", "raise the limit (ulimit -f), or give another folder with --home")
	case says("disk I/O error"):
		return s.unwritten(fmt.Sprintf("the disk failed (%v)", err), "check the disk, its mount and your quota, or give another folder with --home")
	case says("database is locked"):
		return s.unwritten("another program has kept it locked for a minute", "close that program; 'fuser' on the file names it")
	case says("readonly database"), says("unable to open database"), errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return s.refuse(fmt.Sprintf("the home is read-only (%v)", err), "make the folder writable, or give another with --home")
	default:
		return fmt.Errorf("%s: %w", s.home.Database(), err)
	}
}

func (s *Store) unwritten(problem, fix string) error {
	return fmt.Errorf("%s: %s; %w\n  fix: %s", s.home.Database(), problem, ErrWrite, fix)
}

func (s *Store) refuse(problem, fix string) error {
	return &fault.Input{File: s.home.Database(), Problem: problem + "; Assay has left it as it is", Fix: fix}
}

func (s *Store) damaged(detail string) error {
	return s.refuse(fmt.Sprintf("the history database is damaged (%s)", strings.Join(strings.Fields(detail), " ")),
		"restore a backup, rescue it with the sqlite3 program's .recover command, or move it away to start afresh")
}

func notFound(id string) error {
	return &fault.Input{
		Problem:  fmt.Sprintf("no run or experiment has the ID %q", id),
		Fix:      "'assay history' lists the IDs",
		NotFound: true,
	}
}
