package model

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"assay/internal/download"
	"assay/internal/userfile"
)

const (
	starterRepository = "HuggingFaceTB/SmolLM2-135M-Instruct"
	starterName       = "SmolLM2-135M-Instruct-Q8_0.gguf"

	// StarterRef names the starter recipe's model. Its makers publish no GGUF,
	// so Get takes a well-known publisher's, or else converts their weights.
	StarterRef = hubPrefix + starterRepository + "/" + starterName
)

var (
	convertedStarter  = hubFile{starterRepository, starterName}
	starterPublishers = []hubFile{
		{"bartowski/SmolLM2-135M-Instruct-GGUF", starterName},
		{"unsloth/SmolLM2-135M-Instruct-GGUF", starterName},
		{"lmstudio-community/SmolLM2-135M-Instruct-GGUF", starterName},
	}
	starterSources = []string{"config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"}
)

// StarterPlan says, in two sentences, what Get would do for StarterRef.
func (l *Library) StarterPlan() string {
	return fmt.Sprintf("Download SmolLM2-135M-Instruct (Apache 2.0, 140 MB) from the Hugging Face Hub, into %s. "+
		"If the Hub has no GGUF of it: convert its weights (270 MB) with llama.cpp's Python package %s, installed in a temporary folder.",
		l.home.Models(), ggufPackage)
}

// localStarter prefers the home's copy, so that history keeps one model file.
func (l *Library) localStarter() (hubFile, bool) {
	candidates := append([]hubFile{convertedStarter}, starterPublishers...)
	for _, file := range candidates {
		if userfile.Exists(l.downloadPath(file)) {
			return file, true
		}
	}
	for _, file := range candidates {
		if _, ok := l.localCopy(file); ok {
			return file, true
		}
	}
	return hubFile{}, false
}

func (l *Library) obtainStarter(ctx context.Context, progress Progress) (string, error) {
	unlock, err := download.Lock(ctx, filepath.Join(l.home.Models(), "starter"))
	if err != nil {
		return "", err
	}
	defer unlock()
	if file, ok := l.localStarter(); ok {
		return l.obtainHubFile(ctx, file, progress)
	}
	for _, file := range starterPublishers {
		path, err := l.obtainHubFile(ctx, file, progress)
		if err == nil || ctx.Err() != nil {
			return path, err
		}
		if unreachable := new(unreachableError); errors.As(err, &unreachable) {
			break // the weights may still be in the cache
		}
	}
	if err := l.convertStarter(ctx, progress); err != nil {
		return "", fmt.Errorf("no GGUF of the starter model could be downloaded, and converting its weights failed: %w", err)
	}
	return l.downloadPath(convertedStarter), nil
}

func (l *Library) convertStarter(ctx context.Context, progress Progress) error {
	work := filepath.Join(l.home.Cache(), "convert")
	if err := errors.Join(os.RemoveAll(work), os.MkdirAll(work, 0o700)); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(work) }()
	for _, name := range starterSources {
		path, err := l.obtainHubFile(ctx, hubFile{starterRepository, name}, progress)
		if err != nil {
			return err
		}
		if err := os.Symlink(path, filepath.Join(work, name)); err != nil {
			return err
		}
	}
	converted, err := convert(ctx, work, progress)
	if err != nil {
		return err
	}
	if _, err := describe(converted); err != nil {
		return err
	}
	target := l.downloadPath(convertedStarter)
	if err := errors.Join(os.MkdirAll(filepath.Dir(target), 0o700), os.Rename(converted, target)); err != nil {
		return err
	}
	for _, name := range starterSources {
		_ = os.Remove(l.downloadPath(hubFile{starterRepository, name})) // absent if it came from the cache
	}
	return nil
}
