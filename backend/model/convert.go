package model

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"assay/internal/conda"
)

// ggufPackage is llama.cpp's own library for writing models, at the version that convert.py is written for.
const ggufPackage = "gguf==0.19.0"

//go:embed convert.py
var convertScript string

// convert turns the weights in work into a GGUF there. Whatever it installs stays in work.
func convert(ctx context.Context, work string, progress Progress) (string, error) {
	progress("Installing llama.cpp's gguf package in a temporary folder", 0, 0)
	python, err := pythonWithPip(ctx, work)
	if err != nil {
		return "", err
	}
	libraries, output := filepath.Join(work, "libraries"), filepath.Join(work, starterName)
	err = runPython(ctx, python, libraries, "-m", "pip", "install", "--quiet", "--no-compile", "--only-binary", ":all:", "--target", libraries, ggufPackage)
	if err != nil {
		return "", fmt.Errorf("installing %s: %w", ggufPackage, err)
	}
	progress("Converting the model to GGUF", 0, 0)
	return output, runPython(ctx, python, libraries, "-c", convertScript, work, output)
}

// pythonWithPip returns the system's Python, a virtual environment of it, or conda-forge's.
func pythonWithPip(ctx context.Context, work string) (string, error) {
	environment := filepath.Join(work, "python")
	if runPython(ctx, "python3", "", "-c", "import sys; sys.exit(sys.version_info < (3, 10))") == nil {
		if runPython(ctx, "python3", "", "-m", "pip", "--version") == nil {
			return "python3", nil
		}
		if runPython(ctx, "python3", "", "-m", "venv", environment) == nil {
			return filepath.Join(environment, "bin", "python"), nil
		}
	}
	manager, ok := conda.Find()
	if !ok {
		return "", errors.New("it needs Python 3.10 or later with pip or venv\n  fix: sudo apt-get install python3-venv")
	}
	var log bytes.Buffer
	bin, err := manager.Create(ctx, environment, &log, "python=3.12", "pip")
	return filepath.Join(bin, "python"), withLog(err, log.Bytes())
}

func runPython(ctx context.Context, python, libraries string, args ...string) error {
	command := exec.CommandContext(ctx, python, args...)
	// Python imports from its working folder, which must not be the user's.
	command.Dir, command.WaitDelay = filepath.VolumeName(libraries)+string(filepath.Separator), time.Second
	command.Env = append(os.Environ(), "PYTHONPATH="+libraries, "PIP_REQUIRE_VIRTUALENV=0", "PIP_USER=0")
	log, err := command.CombinedOutput()
	return withLog(err, log)
}

func withLog(err error, log []byte) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w\n%s", err, strings.TrimSpace(string(log[max(0, len(log)-1500):])))
}
