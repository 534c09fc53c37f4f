// Package prepare holds a plan against this machine before any launch: files, devices, memory and command lines.
package prepare

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/engine"
	"assay/backend/model"
	"assay/backend/record"
	"assay/hardware"
	"assay/internal/home"
	"assay/internal/secret"
)

// Preparer knows the machine that plans are held against.
type Preparer struct {
	Home    home.Dir
	Models  *model.Library
	Machine func() *hardware.Machine
}

// Arm is an arm whose files are here and hashed.
type Arm struct {
	record.Arm
	Model   record.Model
	Draft   *record.Model
	anatomy model.Anatomy
	// What the engine says beforehand; empty if it was not asked, or does not say.
	backend string
	memory  *adapter.Memory
}

// loadsFile says that Assay hands the engine this model as a file.
func loadsFile(spec record.EngineSpec, ref string) bool {
	return ref != "" && spec.URL == "" && (adapter.For(spec.Kind).Models == adapter.ModelFiles || model.IsFile(ref))
}

// Arms gets every arm's models before the first launch, so that no download falls between waves.
func (p Preparer) Arms(
	ctx context.Context, plan record.Plan, progress func(string, int64, int64),
) (map[string]*Arm, error) {
	fetch := func(spec record.EngineSpec, ref string) (record.Model, error) {
		if !loadsFile(spec, ref) {
			return record.Model{Name: ref}, nil
		}
		return p.Models.Get(ctx, ref, progress)
	}
	arms := map[string]*Arm{}
	for _, arm := range withReference(plan) {
		ready, err := WithModels(arm, fetch)
		if err != nil {
			return nil, err
		}
		// A model that was just downloaded has not been checked.
		unloadable := located(plan, arm.Name, "model", checkLoadable(ready.Model))
		isReference := len(arms) == len(plan.Arms) // which is only scored
		if err := cmp.Or(unloadable, checkContext(plan, arm.Engine, ready.Model)); err != nil && !isReference {
			return nil, err
		}
		p.Consult(ctx, plan, ready)
		if loadsFile(arm.Engine, arm.Engine.Model) {
			if key, err := CheckModelPins(arm.Engine, ready.Model); err != nil {
				return nil, located(plan, arm.Name, key, err)
			}
		}
		arms[arm.Name] = ready
	}
	return arms, nil
}

// WithModels returns an arm with the models that fetch finds.
func WithModels(arm record.Arm, fetch func(record.EngineSpec, string) (record.Model, error)) (*Arm, error) {
	spec := arm.Engine
	found, err := fetch(spec, spec.Model)
	if err != nil {
		return nil, fmt.Errorf("model of arm %q: %w", arm.Name, err)
	}
	ready := &Arm{Arm: arm, Model: found, anatomy: model.Inspect(found)}
	if method := model.ReadSettings(adapter.For(spec.Kind).Flags, spec.Args).Quantization; method != "" {
		loaded := ready.anatomy.Loaded(method)
		ready.Model.Quantization, ready.Model.ActiveBytes = loaded.Quantization, loaded.ActiveBytes
	}
	if spec.DraftModel != "" {
		draft, err := fetch(spec, spec.DraftModel)
		if err != nil {
			return nil, fmt.Errorf("draft model of arm %q: %w", arm.Name, err)
		}
		ready.Draft = &draft
	}
	return ready, nil
}

// Consult asks an arm's engine what it can tell before a launch.
func (p Preparer) Consult(ctx context.Context, plan record.Plan, arm *Arm) {
	arm.backend = p.backend(ctx, arm.Engine)
	p.askMemory(ctx, plan, arm)
}

// backend runs the engine's program, so it asks only where an accelerator makes the answer matter.
func (p Preparer) backend(ctx context.Context, spec record.EngineSpec) string {
	if spec.URL != "" || len(Accelerators(p.Machine().Devices)) == 0 {
		return ""
	}
	return engine.Backend(ctx, spec, p.Home)
}

// EngineLaunch is how an arm starts on the given devices, with warnings about their pinning.
func (p Preparer) EngineLaunch(plan record.Plan, arm *Arm, devices []string) (engine.Launch, []string) {
	launch := engine.Launch{
		Spec:         arm.Engine,
		Home:         p.Home,
		ModelPath:    lo.FirstOrEmpty(arm.Model.Files).Path,
		DraftPath:    lo.FirstOrEmpty(lo.FromPtr(arm.Draft).Files).Path,
		Workload:     plan.Workload,
		Backend:      arm.backend,
		PromptTokens: engine.PromptTokensAtMost(plan),
		Hash:         p.Models.HashFile,

		Tools:             slices.ContainsFunc(plan.Suite.Prompts, offersTools),
		CannotRewind:      !arm.anatomy.Rewinds(),
		DraftArchitecture: lo.FromPtr(arm.Draft).Architecture,
	}
	if len(devices) == 0 || arm.Engine.URL != "" {
		return launch, nil
	}
	launch.Spec.Devices = devices
	pinning := p.Machine().Pin(devices, arm.Engine.Kind, arm.backend)
	launch.Env, launch.Prefix = pinning.Env, pinning.Prefix
	warnings := pinning.Warnings
	for _, name := range slices.Sorted(maps.Keys(pinning.Env)) {
		if own, set := arm.Engine.Env[name]; set && own != pinning.Env[name] {
			warnings = append(warnings, fmt.Sprintf("The recipe sets %s=%s, while its devices need %s. Leave the variable out.", name, own, pinning.Env[name]))
		}
	}
	return launch, warnings
}

// SetupKey is equal for arms that are planned alike, whatever they or their recipes are called.
func SetupKey(plan record.Plan, arm record.Arm) string {
	spec := arm.Engine
	spec.Dir, spec.StartTimeoutS = "", 0
	spec.Args, spec.Command, spec.Env = secret.MaskArgs(spec.Args), secret.MaskArgs(spec.Command), secret.MaskEnv(spec.Env)
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode([]any{spec, plan.Workload, plan.Suite.SHA256, plan.Slots})
	if arm.HoldStill {
		hash.Write([]byte("held still"))
	}
	return hex.EncodeToString(hash.Sum(nil)[:12])
}

// Peeker describes models from their headers, each once. One that is not here yet goes by its name.
func (p Preparer) Peeker() func(record.EngineSpec, string) (record.Model, error) {
	known := map[string]record.Model{}
	return func(spec record.EngineSpec, ref string) (record.Model, error) {
		if !loadsFile(spec, ref) {
			return record.Model{Name: ref}, nil
		}
		if _, ok := known[ref]; !ok {
			found, here := p.Models.Peek(ref)
			if !here {
				found = record.Model{Name: ref, Files: []record.File{{Path: ref}}}
			}
			known[ref] = found
		}
		return known[ref], nil
	}
}

func offersTools(prompt record.Prompt) bool {
	return prompt.Tools != "" || slices.ContainsFunc(prompt.Turns, func(turn record.Turn) bool { return turn.Tools != "" })
}
