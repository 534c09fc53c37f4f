package lab

import (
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
	"assay/internal/secret"
)

// readyArm is an arm whose files are here and hashed.
type readyArm struct {
	record.Arm
	model   record.Model
	draft   *record.Model
	anatomy model.Anatomy
	// What the engine says beforehand; empty if it was not asked, or does not say.
	backend string
	memory  *adapter.Memory
}

// loadsFile says that Assay hands the engine this model as a file.
func loadsFile(spec record.EngineSpec, ref string) bool {
	return ref != "" && spec.URL == "" && (adapter.For(spec.Kind).Models == adapter.ModelFiles || model.IsFile(ref))
}

// prepare gets every arm's models before the first launch, so that no download falls between waves.
func (l *Lab) prepare(ctx context.Context, plan record.Plan, progress func(string, int64, int64)) (map[string]*readyArm, error) {
	fetch := func(spec record.EngineSpec, ref string) (record.Model, error) {
		if !loadsFile(spec, ref) {
			return record.Model{Name: ref}, nil
		}
		return l.models.Get(ctx, ref, progress)
	}
	arms := map[string]*readyArm{}
	for _, arm := range withReference(plan) {
		ready, err := withModels(arm, fetch)
		if err != nil {
			return nil, err
		}
		l.consult(ctx, plan, ready)
		if loadsFile(arm.Engine, arm.Engine.Model) {
			if key, err := checkModelPins(arm.Engine, ready.model); err != nil {
				return nil, located(plan, arm.Name, key, err)
			}
		}
		arms[arm.Name] = ready
	}
	return arms, nil
}

func withModels(arm record.Arm, fetch func(record.EngineSpec, string) (record.Model, error)) (*readyArm, error) {
	spec := arm.Engine
	found, err := fetch(spec, spec.Model)
	if err != nil {
		return nil, fmt.Errorf("model of arm %q: %w", arm.Name, err)
	}
	ready := &readyArm{Arm: arm, model: found, anatomy: model.Inspect(found)}
	if method := model.ReadSettings(adapter.For(spec.Kind).Flags, spec.Args).Quantization; method != "" {
		loaded := ready.anatomy.Loaded(method)
		ready.model.Quantization, ready.model.ActiveBytes = loaded.Quantization, loaded.ActiveBytes
	}
	if spec.DraftModel != "" {
		draft, err := fetch(spec, spec.DraftModel)
		if err != nil {
			return nil, fmt.Errorf("draft model of arm %q: %w", arm.Name, err)
		}
		ready.draft = &draft
	}
	return ready, nil
}

// consult asks an arm's engine what it can tell before a launch.
func (l *Lab) consult(ctx context.Context, plan record.Plan, arm *readyArm) {
	arm.backend = l.backend(ctx, arm.Engine)
	l.askMemory(ctx, plan, arm)
}

// backend runs the engine's program, so it asks only where an accelerator makes the answer matter.
func (l *Lab) backend(ctx context.Context, spec record.EngineSpec) string {
	if spec.URL != "" || len(accelerators(l.Machine().Devices)) == 0 {
		return ""
	}
	return engine.Backend(ctx, spec, l.home)
}

// engineLaunch is how an arm starts on the given devices, with warnings about their pinning.
func (l *Lab) engineLaunch(plan record.Plan, arm *readyArm, devices []string) (engine.Launch, []string) {
	launch := engine.Launch{
		Spec:         arm.Engine,
		Home:         l.home,
		ModelPath:    lo.FirstOrEmpty(arm.model.Files).Path,
		DraftPath:    lo.FirstOrEmpty(lo.FromPtr(arm.draft).Files).Path,
		Workload:     plan.Workload,
		Backend:      arm.backend,
		PromptTokens: engine.PromptTokensAtMost(plan),
		Hash:         l.models.HashFile,
	}
	if len(devices) == 0 || arm.Engine.URL != "" {
		return launch, nil
	}
	launch.Spec.Devices = devices
	pinning := l.Machine().Pin(devices, arm.Engine.Kind, arm.backend)
	launch.Env, launch.Prefix = pinning.Env, pinning.Prefix
	warnings := pinning.Warnings
	for _, name := range slices.Sorted(maps.Keys(pinning.Env)) {
		if own, set := arm.Engine.Env[name]; set && own != pinning.Env[name] {
			warnings = append(warnings, fmt.Sprintf("The recipe sets %s=%s, while its devices need %s. Leave the variable out.", name, own, pinning.Env[name]))
		}
	}
	return launch, warnings
}

// setupKey is equal for arms that are planned alike, whatever they or their recipes are called.
func setupKey(plan record.Plan, arm record.Arm) string {
	spec := arm.Engine
	spec.Dir, spec.StartTimeoutS = "", 0
	spec.Args, spec.Command, spec.Env = secret.MaskArgs(spec.Args), secret.MaskArgs(spec.Command), secret.MaskEnv(spec.Env)
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode([]any{spec, plan.Workload, plan.Suite.SHA256, plan.Slots})
	return hex.EncodeToString(hash.Sum(nil)[:12])
}
