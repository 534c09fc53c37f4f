package userfile

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"assay/internal/fault"
)

// Write puts what fill writes at path. On any error, a file that was there is left as it was.
func Write(path string, fill func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return writeInPlace(path, fill) // a rename would replace the pipe or the device
	}
	return replace(path, fill)
}

func writeInPlace(path string, fill func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return unwritable(path, err)
	}
	return cmp.Or(fillFile(path, file, fill), file.Close())
}

// fillFile tells the file's own errors from those of fill.
func fillFile(path string, file io.Writer, fill func(io.Writer) error) error {
	w := bufio.NewWriter(file)
	err := fill(w)
	if failed := w.Flush(); failed != nil {
		return unwritable(path, failed)
	}
	return err
}

// unwritable names the user's file, where the cause names a temporary one.
func unwritable(path string, err error) error {
	problem := fmt.Sprintf("cannot write this file: %v", cmp.Or(errors.Unwrap(err), err))
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fmt.Errorf("%s: %s\n  fix: free some space, or name a file on another disk", path, problem)
	}
	return &fault.Input{File: path, Problem: problem, Fix: "name a file in a folder that exists and that you may write to"}
}
