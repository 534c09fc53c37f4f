// Package conda installs conda-forge's packages with the user's own package manager.
package conda

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// Manager is the path of micromamba, mamba, conda or pixi.
type Manager string

// Find returns the first manager that is installed.
func Find() (Manager, bool) {
	// Their shell set-up defines a function, and may leave only these variables for other programs.
	for _, name := range []string{"micromamba", "mamba", os.Getenv("MAMBA_EXE"), "conda", os.Getenv("CONDA_EXE"), "pixi"} {
		if path, err := exec.LookPath(name); err == nil {
			return Manager(path), true
		}
	}
	return "", false
}

// Name is the manager's, without its folder.
func (m Manager) Name() string { return strings.TrimSuffix(filepath.Base(string(m)), ".exe") }

// Create installs the packages in folder, replacing what it held, and returns
// the folder of their programs.
func (m Manager) Create(ctx context.Context, folder string, log io.Writer, packages ...string) (bin string, err error) {
	if err := os.RemoveAll(folder); err != nil {
		return "", err
	}
	if m.Name() != "pixi" {
		create := []string{"create", "--yes", "--quiet", "--prefix", folder, "--override-channels", "--channel", "conda-forge"}
		return filepath.Join(folder, "bin"), m.run(ctx, log, append(create, packages...))
	}
	if err := m.run(ctx, log, []string{"init", "--channel", "conda-forge", folder}); err != nil {
		return "", err
	}
	add := []string{"add", "--manifest-path", filepath.Join(folder, "pixi.toml")}
	return filepath.Join(folder, ".pixi", "envs", "default", "bin"), m.run(ctx, log, append(add, packages...))
}

// listedVersion matches a version in each manager's JSON, whose layouts differ, and in pixi's table.
var listedVersion = regexp.MustCompile(`(?m)(?:"version": *"|^Version +|^)(\d[\w.]*)(?:"| +\w|$)`)

// Versions lists those that conda-forge has of a package for this system.
func (m Manager) Versions(ctx context.Context, name string) ([]string, error) {
	search := []string{"search", "--json", "--override-channels", "--channel", "conda-forge", name}
	if m.Name() == "pixi" {
		search = []string{"search", "--channel", "conda-forge", name}
	}
	listing, err := exec.CommandContext(ctx, string(m), search...).Output()
	if err != nil {
		return nil, fmt.Errorf("%s search: %w", m.Name(), err)
	}
	var versions []string
	for _, match := range listedVersion.FindAllSubmatch(listing, -1) {
		versions = append(versions, string(match[1]))
	}
	return versions, nil
}

func (m Manager) run(ctx context.Context, log io.Writer, args []string) error {
	command := exec.CommandContext(ctx, string(m), args...)
	command.Stdout, command.Stderr, command.WaitDelay = log, log, time.Second
	if err := command.Run(); err != nil {
		return fmt.Errorf("%s %s: %w", m.Name(), args[0], err)
	}
	return nil
}
