package engine

import (
	"context"
	"os/exec"
	"path/filepath"

	"assay/backend/adapter"
)

// AskMemory has the engine count what a launch would take beside the weights, without
// loading them. It is nil where the engine has no tool for that, or the tool cannot say.
func AskMemory(ctx context.Context, l Launch) *adapter.Memory {
	kind := adapter.For(l.Spec.Kind)
	if kind.Sizer == nil || l.Spec.URL != "" {
		return nil
	}
	command, err := findCommand(l.Spec, l.Home)
	if err != nil || len(command) > 1 { // behind a wrapper, the tool beside it may be another build's
		return nil
	}
	program, _ := filepath.EvalSymlinks(command[0])
	tool, err := exec.LookPath(filepath.Join(filepath.Dir(program), kind.Sizer.Program))
	if err != nil {
		return nil
	}
	line := append([]string{tool}, kind.Sizer.Args(adapter.Settings{Args: compose(l, command).argv(), Dialect: kind.Flags})...)
	spec, last := l.Spec, len(line)-1
	spec.Command, spec.Build = line[:last], ""
	answer, _ := ask(ctx, spec, l.Home, line[last]) // no answer leaves it to the formula
	return kind.Sizer.Read(answer)
}
