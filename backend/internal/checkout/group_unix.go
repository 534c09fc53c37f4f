//go:build unix

package checkout

import (
	"os/exec"
	"syscall"
)

// stopAsGroup ends a cancelled command's children too: compilers that went on would disturb the next measurement.
func stopAsGroup(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGTERM) }
}
