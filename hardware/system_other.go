//go:build !linux

package hardware

import (
	"errors"
	"io"
	"os"
)

func openBlocking(name string) (*os.File, error) { return os.Open(name) }

func readStart(file *os.File, buffer []byte) (int, error) {
	n, err := file.ReadAt(buffer, 0)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return n, err
}

func mayUse(string) error { return errors.ErrUnsupported }

func xeIoctl(*os.File, uint32, []byte) (int, error) { return 0, errors.ErrUnsupported }

func lockHolder(string) string { return "" }
