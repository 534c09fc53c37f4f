package userfile

import "io"

// replace writes in place, since Windows has no atomic rename.
func replace(path string, fill func(io.Writer) error) error { return writeInPlace(path, fill) }
