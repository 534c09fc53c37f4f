//go:build !unix

package checkout

import "os/exec"

func stopAsGroup(*exec.Cmd) {}
