package measuring

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/model"
	"assay/backend/service/authoring"
	"assay/internal/builds"
	"assay/internal/fault"
	"assay/internal/format"
)

// modelChoice has the model files on this machine, and the starter model if it is not among them.
func (m *Measurer) modelChoice() Choice {
	options := lo.FilterMap(m.authoring.Models(), func(found model.Found, _ int) (Option, bool) {
		info, err := os.Stat(found.Ref)
		about := []string{found.Model.Name, found.Model.Quantization, format.Bytes(found.Model.Bytes), found.Source}
		loads := found.Problem == "" && err == nil && !info.IsDir() // llama.cpp loads no folder
		return Option{found.Ref, strings.Join(lo.Compact(about), " · ")}, loads
	})
	if !m.Setup().HasModel() || len(options) == 0 {
		options = append(options, Option{model.StarterRef, "The small starter model, from huggingface.co"})
	}
	return Choice{Name: "model", Label: "Model", Options: options, Typed: "~/models/model.gguf or hf:OWNER/REPO:Q4_K_M"}
}

// models lists those that were picked or typed, with whole paths.
func (a answers) models() (refs []string, err error) {
	for _, ref := range a.all("model") {
		if !strings.HasPrefix(ref, "hf:") {
			if ref, err = authoring.FullPath(ref); err != nil {
				return nil, err
			}
		}
		refs = append(refs, ref)
	}
	if refs == nil {
		return nil, &fault.Input{Problem: "no model is chosen", Fix: `pick one, or write its path in "Or another"`}
	}
	return lo.Uniq(refs), nil
}

func (a answers) model() (string, error) {
	refs, err := a.models()
	return lo.LastOrEmpty(refs), err
}

// build is a kept build's name, a release, or a program's whole path.
func (a answers) build(name string) (string, error) {
	if builds.IsPath(a.one(name)) {
		return authoring.FullPath(a.one(name))
	}
	return a.one(name), nil
}

func contextChoice(label string, usual int) Choice {
	choice := Choice{Name: "ctx", Label: label, Usual: strconv.Itoa(usual)}
	for k := 1; k <= 128; k *= 2 {
		choice.Options = append(choice.Options, Option{strconv.Itoa(1024 * k), fmt.Sprintf("%dk tokens", k)})
	}
	return choice
}

func (a answers) context() (int, error) {
	const fewest = 4
	tokens, err := strconv.Atoi(a.one("ctx"))
	if err != nil || tokens < fewest {
		return 0, &fault.Input{Problem: fmt.Sprintf("%q is not a size of context", a.one("ctx")), Fix: `pick one in "Context"`}
	}
	return tokens, nil
}

// usualDepth is how deep a small model is measured in about a minute.
func (m *Measurer) usualDepth() int { return lo.Ternary(m.hasAccelerator(), 16384, 2048) }

// depthWithin leaves room for the tests in the context of each model that is here.
func (m *Measurer) depthWithin(depth int, refs ...string) int {
	const room = 1024
	for _, ref := range refs {
		if found, here := m.ws.Models.Peek(ref); here && found.ContextTokens > room {
			depth = min(depth, found.ContextTokens-room)
		}
	}
	return depth
}
