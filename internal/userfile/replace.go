//go:build !windows

package userfile

import (
	"cmp"
	"io"
	"path/filepath"

	"github.com/google/renameio/v2"
)

func replace(path string, fill func(io.Writer) error) error {
	linked, _ := filepath.EvalSymlinks(path) // a new file has none
	target := cmp.Or(linked, path)
	file, err := renameio.NewPendingFile(target,
		renameio.WithTempDir(filepath.Dir(target)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return unwritable(path, err)
	}
	defer func() { _ = file.Cleanup() }()
	if err := fillFile(path, file, fill); err != nil {
		return err
	}
	if err := file.CloseAtomicallyReplace(); err != nil {
		return unwritable(path, err)
	}
	return nil
}
