package userfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/dustin/go-humanize"

	"assay/internal/fault"
)

// File is an open file of known size.
type File struct {
	*os.File
	Size      int64
	temporary bool
}

// Open opens the file at path. A pipe is read into a temporary file, up to maxBytes.
func Open(path string, maxBytes int64) (*File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	if info.IsDir() {
		return nil, &fault.Input{File: path, Problem: "this is a folder, not a file", Fix: "name a file in it"}
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	if info.Mode().IsRegular() {
		return &File{File: file, Size: info.Size()}, nil
	}
	defer file.Close()
	return Spool(path, file, maxBytes)
}

// ReadText decodes a file of at most maxBytes. It refuses a pipe or a device, on which it could wait for ever.
// Every error is a *fault.Input.
func ReadText(path string, maxBytes int64) (string, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return "", &fault.Input{File: path, Problem: "this is a pipe or a device, not a file", Fix: "save its text in a file"}
	}
	return ReadPiped(path, maxBytes)
}

// ReadPiped is ReadText for a path from the command line, where the user may mean a pipe.
func ReadPiped(path string, maxBytes int64) (string, error) {
	file, err := Open(path, maxBytes)
	if err != nil {
		return "", unreadable(path, err)
	}
	defer file.Close()
	if file.Size > maxBytes {
		return "", TooLarge(path, maxBytes)
	}
	// A file under /proc states no size.
	raw, err := io.ReadAll(io.NewSectionReader(file, 0, maxBytes))
	if err != nil {
		return "", unreadable(path, err)
	}
	text, err := Decode(raw)
	for _, problem := range fault.Inputs(err) {
		problem.File = path
	}
	return text, err
}

// TooLarge refuses a file that is over its limit.
func TooLarge(name string, maxBytes int64) error {
	return &fault.Input{
		File: name, Problem: "the file is larger than the limit of " + humanize.IBytes(uint64(maxBytes)),
		Fix: "check that it is the right file, or split it",
	}
}

func unreadable(path string, err error) error {
	if len(fault.Inputs(err)) > 0 {
		return err
	}
	if errors.Is(err, fs.ErrNotExist) {
		return &fault.Input{File: path, Problem: "no such file", Fix: "check the path", NotFound: true}
	}
	problem := fmt.Sprintf("cannot read the file: %v", cmp.Or(errors.Unwrap(err), err))
	return &fault.Input{File: path, Problem: problem, Fix: "check the path and its permissions"}
}

// Spool reads a stream into a temporary file, which Close removes.
func Spool(name string, r io.Reader, maxBytes int64) (*File, error) {
	temporary, err := os.CreateTemp("", "assay-input-*")
	if err != nil {
		return nil, err
	}
	file := &File{File: temporary, temporary: true}
	file.Size, err = io.Copy(temporary, io.LimitReader(r, maxBytes+1))
	if err == nil && file.Size > maxBytes {
		err = TooLarge(name, maxBytes)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Close closes the file.
func (f *File) Close() error {
	err := f.File.Close()
	if f.temporary {
		err = errors.Join(err, os.Remove(f.Name()))
	}
	return err
}

// Exists reports whether a path leads to a file or a folder.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Same reports whether two paths lead to one file or folder.
func Same(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
