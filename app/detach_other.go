//go:build !unix

package app

import (
	"context"

	"assay/internal/fault"
)

func (*cli) detach(context.Context) error {
	return &fault.Input{Problem: "--detach works on Linux and macOS only", Fix: "leave it out, and keep this terminal open"}
}

func (*cli) adoptTerminal() {}
