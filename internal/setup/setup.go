// Package setup installs llama.cpp into a home.
package setup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"assay/internal/conda"
	"assay/internal/download"
	"assay/internal/home"
)

const (
	program = "llama-server"
	// testedBuild is the newest released build of llama.cpp that passed `make test-engines`.
	testedBuild = "9222"
)

// method is one way to get llama-server.
type method struct {
	description string
	install     func(ctx context.Context, log io.Writer) (program string, err error)
}

// methods lists the ways that this machine has, the preferred one first.
func methods(h home.Dir) ([]method, error) {
	folder := filepath.Join(h.Engines(), "llama.cpp")
	var found []method
	if manager, ok := conda.Find(); ok {
		found = append(found, condaMethod(manager, folder))
	}
	if brew, err := exec.LookPath("brew"); err == nil {
		found = append(found, brewMethod(brew))
	}
	if asset, ok := releaseAsset(); ok {
		found = append(found, releaseMethod(asset, folder))
	}
	if len(found) == 0 {
		return nil, errors.New("set-up has no way to install llama.cpp on this system" + manualFix)
	}
	return found, nil
}

const manualFix = "\n  fix: put a llama-server of your own on PATH, or name it in the recipe's command"

func condaMethod(manager conda.Manager, folder string) method {
	return method{
		description: fmt.Sprintf("conda-forge's llama.cpp with %s, into %s (about 1 GB)", manager.Name(), folder),
		install: func(ctx context.Context, log io.Writer) (string, error) {
			bin, err := manager.Create(ctx, folder, log, condaPackages("/sys")...)
			return filepath.Join(bin, program), err
		},
	}
}

// condaPackages keeps to CUDA 12 unless every NVIDIA card is known to be a Turing or newer.
// A driver for an older one, such as a GTX 1070, reports CUDA 13, whose builds have no code for it.
func condaPackages(sys string) []string {
	const nvidia, display, firstTuring = "0x10de", "0x03", "0x1e00"
	var cards []string
	devices, _ := filepath.Glob(filepath.Join(sys, "bus", "pci", "devices", "*"))
	for _, device := range devices {
		read := func(name string) string {
			text, _ := os.ReadFile(filepath.Join(device, name)) // what cannot be read is no card
			return string(bytes.TrimSpace(text))
		}
		if read("vendor") == nvidia && strings.HasPrefix(read("class"), display) {
			cards = append(cards, read("device"))
		}
	}
	packages := []string{"llama.cpp=" + testedBuild}
	if runtime.GOOS != "darwin" && (len(cards) == 0 || slices.Min(cards) < firstTuring) {
		packages = append(packages, "cuda-version<13")
	}
	return packages
}

func brewMethod(brew string) method {
	return method{
		description: "Homebrew's llama.cpp, with `brew install llama.cpp`",
		install: func(ctx context.Context, log io.Writer) (string, error) {
			install := exec.CommandContext(ctx, brew, "install", "llama.cpp")
			install.Stdout, install.Stderr, install.WaitDelay = log, log, time.Second
			if err := install.Run(); err != nil {
				return "", fmt.Errorf("brew install: %w", err)
			}
			prefix, err := exec.CommandContext(ctx, brew, "--prefix", "llama.cpp").Output()
			return filepath.Join(string(bytes.TrimSpace(prefix)), "bin", program), err
		},
	}
}

// EnginePlan says, in a sentence or two, what InstallEngine would install and where.
func EnginePlan(h home.Dir) (description string, err error) {
	found, err := methods(h)
	if err != nil {
		return "", err
	}
	sentences := []string{"Install " + found[0].description + "."}
	for _, fallback := range found[1:] {
		sentences = append(sentences, "If that fails: "+fallback.description+".")
	}
	return strings.Join(sentences, " "), nil
}

// InstallEngine carries out EnginePlan, unless the home has a llama-server that
// runs. Afterwards it is bin/llama-server in the home's engines folder.
func InstallEngine(ctx context.Context, h home.Dir, log io.Writer) error {
	found, err := methods(h)
	if err = errors.Join(err, h.Create()); err != nil {
		return err
	}
	link := filepath.Join(h.Engines(), "bin", program)
	unlock, err := download.Lock(ctx, link)
	if err != nil {
		return err
	}
	defer unlock()
	if checkRuns(ctx, link) == nil {
		return nil
	}
	var failures []error
	for _, m := range found {
		fmt.Fprintf(log, "Installing %s\n", m.description)
		err := m.installAs(ctx, link, log)
		if err == nil {
			fmt.Fprintf(log, "Installed %s\n", link)
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		fmt.Fprintf(log, "That failed: %v\n", err)
		failures = append(failures, err)
	}
	return fmt.Errorf("llama.cpp could not be installed: %w%s", errors.Join(failures...), manualFix)
}

// installAs makes the link last, so that a cut installation is never taken for an engine.
func (m method) installAs(ctx context.Context, link string, log io.Writer) error {
	if err := os.RemoveAll(link); err != nil {
		return err
	}
	installed, err := m.install(ctx, log)
	if err != nil {
		return err
	}
	if err := checkRuns(ctx, installed); err != nil {
		return err
	}
	return os.Symlink(installed, link)
}

func checkRuns(ctx context.Context, path string) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	if output, err := exec.CommandContext(ctx, path, "--version").CombinedOutput(); err != nil {
		return fmt.Errorf("%s does not run: %w: %.500s", path, err, bytes.TrimSpace(output))
	}
	return nil
}
