//go:build unix

package userfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/samber/lo"
)

func TestOnlyAPathFromTheCommandLineMayBeAPipe(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	lo.Must0(syscall.Mkfifo(pipe, 0o600))
	if _, err := ReadText(pipe, 64); !strings.Contains(fmt.Sprint(err), "a pipe") {
		t.Errorf("got %v", err)
	}
	go func() { _ = os.WriteFile(pipe, []byte("piped"), 0o600) }()
	if text, err := ReadPiped(pipe, 64); text != "piped" {
		t.Errorf("got %q, %v", text, err)
	}
}
