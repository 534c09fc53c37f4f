package userfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"assay/internal/fault"
	"assay/internal/format"
)

// File is an open file of known size.
type File struct {
	*os.File
	Size      int64
	temporary bool
}

// Open opens the file at path. A pipe is read into a temporary file, up to maxBytes.
func Open(path string, maxBytes int64) (*File, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, &fault.Input{File: path, Problem: "no such file", Fix: "check the path", NotFound: true}
	}
	if err != nil {
		return nil, &fault.Input{File: path, Problem: fmt.Sprintf("cannot read the file: %v", errors.Unwrap(err)), Fix: "check the path and its permissions"}
	}
	info, err := file.Stat()
	if err == nil && info.Mode().IsRegular() {
		return &File{File: file, Size: info.Size()}, nil
	}
	defer file.Close()
	if err == nil && info.IsDir() {
		return nil, &fault.Input{File: path, Problem: "this is a folder, not a file", Fix: "name a file in it; a bundle must be zipped"}
	}
	return Spool(path, file, maxBytes)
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
		err = &fault.Input{File: name, Problem: "the file is larger than the limit of " + format.Bytes(maxBytes), Fix: "check that it is the right file, or split it"}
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
