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

	"github.com/samber/lo"

	"assay/internal/conda"
)

const program = "llama-server"

// method is one way to get llama-server.
type method struct {
	description string
	// releases lists the numbers of those that it can install, the oldest first. It is nil where one cannot choose.
	releases func(ctx context.Context) ([]int, error)
	install  func(ctx context.Context, release int, folder string, log io.Writer) (program string, err error)
}

// methods lists the ways that this machine has, the preferred one first.
func methods() ([]method, error) {
	var found []method
	if manager, ok := conda.Find(); ok {
		found = append(found, condaMethod(manager))
	}
	if brew, err := exec.LookPath("brew"); err == nil {
		found = append(found, brewMethod(brew))
	}
	if _, ok := releaseAsset(0); ok {
		found = append(found, releaseMethod())
	}
	if len(found) == 0 {
		return nil, errors.New("set-up has no way to install llama.cpp on this system" + manualFix)
	}
	return found, nil
}

const manualFix = "\n  fix: put a llama-server of your own on PATH, or name it in the recipe's command"

func condaMethod(manager conda.Manager) method {
	return method{
		description: fmt.Sprintf("conda-forge's llama.cpp with %s (about 1 GB)", manager.Name()),
		releases: func(ctx context.Context) ([]int, error) {
			versions, err := manager.Versions(ctx, "llama.cpp")
			numbers := lo.Compact(lo.UniqMap(versions, func(version string, _ int) int { return number(version) }))
			slices.Sort(numbers)
			return numbers, err
		},
		install: func(ctx context.Context, release int, folder string, log io.Writer) (string, error) {
			bin, err := manager.Create(ctx, folder, log, condaPackages("/sys", release)...)
			return filepath.Join(bin, program), err
		},
	}
}

// condaPackages keeps to CUDA 12 unless every NVIDIA card is known to be a Turing or newer.
// A driver for an older one, such as a GTX 1070, reports CUDA 13, whose builds have no code for it.
func condaPackages(sys string, release int) []string {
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
	packages := []string{fmt.Sprint("llama.cpp=", release)}
	if runtime.GOOS != "darwin" && (len(cards) == 0 || slices.Min(cards) < firstTuring) {
		packages = append(packages, "cuda-version<13")
	}
	return packages
}

func brewMethod(brew string) method {
	return method{
		description: "Homebrew's llama.cpp, with `brew install llama.cpp`",
		install: func(ctx context.Context, _ int, _ string, log io.Writer) (string, error) {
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

func checkRuns(ctx context.Context, path string) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	if output, err := exec.CommandContext(ctx, path, "--version").CombinedOutput(); err != nil {
		return fmt.Errorf("%s does not run: %w: %.500s", path, err, bytes.TrimSpace(output))
	}
	return nil
}
