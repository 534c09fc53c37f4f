package userfile

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"assay/internal/fault"
)

// Write puts what fill writes at path. On any error, a file that was there is
// left as it was.
func Write(path string, fill func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	existing, err := os.Stat(path)
	if err == nil && !existing.Mode().IsRegular() {
		return writeInPlace(path, fill)
	}
	temporary, err := os.OpenFile(filepath.Join(filepath.Dir(path), ".assay-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return unwritable(path, err)
	}
	defer func() { _ = os.Remove(temporary.Name()) }()
	if existing != nil {
		_ = temporary.Chmod(existing.Mode().Perm()) // not every file system has modes
	}
	// After a failed write, syncing and closing only fail the same way.
	if err = cmp.Or(buffered(temporary, fill), temporary.Sync(), temporary.Close()); err == nil {
		err = os.Rename(temporary.Name(), path)
	}
	return Failed(path, temporary.Name(), err)
}

// writeInPlace serves a pipe or a device, which a rename would replace.
func writeInPlace(path string, fill func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return unwritable(path, err)
	}
	return Failed(path, path, cmp.Or(buffered(file, fill), file.Close()))
}

func buffered(file io.Writer, fill func(io.Writer) error) error {
	w := bufio.NewWriter(file)
	if err := fill(w); err != nil {
		return err
	}
	return w.Flush()
}

func unwritable(path string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return &fault.Input{File: path, Problem: fmt.Sprintf("cannot write this file: %v", err), Fix: "name a file in a folder that exists and that you may write to"}
}

// Failed names the user's file and the fix in an error of writing it by way of another. Other errors pass unchanged.
func Failed(path, written string, err error) error {
	var cause error
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == written {
		cause = failed.Err
	} else if failed, ok := errors.AsType[*os.LinkError](err); ok && failed.Old == written {
		cause = failed.Err
	} else {
		return err
	}
	fix := "check the disk, or name a file elsewhere"
	if errors.Is(cause, syscall.ENOSPC) || errors.Is(cause, syscall.EDQUOT) {
		fix = "free some space, or name a file on another disk"
	}
	return fmt.Errorf("%s: cannot write this file: %w\n  fix: %s", path, cause, fix)
}
