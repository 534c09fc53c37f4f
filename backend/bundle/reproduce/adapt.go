package reproduce

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/engine"
	"assay/backend/internal/redact"
	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/flags"
	"assay/internal/format"
	"assay/internal/secret"
)

// adapt makes an arm's engine, models and devices this machine's.
func (p *proposer) adapt(ctx context.Context, arm *record.Arm) error {
	spec, claimed := &arm.Engine, p.identityOf(arm.Name)
	p.restoreSettings(spec)
	spec.EngineSHA256, spec.ModelSHA256, spec.Quantization = "", "", "" // a difference is shown, not refused
	if len(spec.Devices) > 0 || len(p.Devices) > 0 {
		spec.Devices = p.devices(spec.Devices)
	}
	return errors.Join(
		p.chooseEngine(spec),
		p.restoreFiles(spec),
		p.chooseModel(ctx, *spec, &spec.Model, claimed.Model, true),
		p.chooseModel(ctx, *spec, &spec.DraftModel, lo.FromPtr(claimed.Draft), false))
}

var homeMark = regexp.MustCompile(`(^|[=:,])~(/|$)`)

// atHome puts this user's home folder where the exporter's stood.
func atHome(text string) string {
	folder, err := os.UserHomeDir()
	if err != nil {
		return text
	}
	return homeMark.ReplaceAllString(text, "${1}"+strings.ReplaceAll(folder, "$", "$$")+"${2}")
}

// isRedacted also knows the secrets that history had masked before the export.
func isRedacted(text string) bool {
	return strings.Contains(text, redact.Placeholder) || strings.Contains(text, secret.Mask)
}

// restoreSettings drops the flags and variables that redaction made meaningless.
func (p *proposer) restoreSettings(spec *record.EngineSpec) {
	expand := func(word string, _ int) string { return atHome(word) }
	spec.Dir, spec.Command = atHome(spec.Dir), lo.Map(p.withoutRedacted(spec.Command), expand)
	kept, dropped := lo.FilterReject(flags.Split(spec.Args), func(f flags.Flag, _ int) bool { return !slices.ContainsFunc(f.Args(), isRedacted) })
	spec.Args = lo.Map(flags.Join(kept), expand)
	for _, flag := range dropped {
		p.change("The argument %s is left out, because it was redacted.", strings.Join(flag.Args(), " "))
	}
	env := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(spec.Env)) {
		if isRedacted(name + spec.Env[name]) {
			p.change("The variable %s is not set by the recipe, because it was redacted.", name)
		} else {
			env[name] = atHome(spec.Env[name])
		}
	}
	spec.Env, spec.Options = env, maps.Clone(spec.Options)
	for _, name := range slices.Sorted(maps.Keys(spec.Options)) {
		if text, _ := spec.Options[name].(string); isRedacted(name + text) {
			delete(spec.Options, name)
			p.change("The option %s is left out, because it was redacted.", name)
		}
	}
	if len(spec.HeadersEnv) > 0 { // a stranger's recipe may not pick variables of ours to send away
		p.change("No further headers are sent: add headers_env to the recipe yourself if you trust it.")
		spec.HeadersEnv = nil
	}
	if spec.APIKeyEnv != "" && spec.Env[spec.APIKeyEnv] == "" && os.Getenv(spec.APIKeyEnv) == "" {
		p.change("No API key is sent, because the variable %s is not set here.", spec.APIKeyEnv)
		spec.APIKeyEnv = ""
	}
}

func (p *proposer) chooseEngine(spec *record.EngineSpec) error {
	if spec.URL != "" {
		if spec.URL = cmp.Or(p.URL, spec.URL); isRedacted(spec.URL) {
			return &fault.Input{Key: "url", Problem: "the recipe attaches to a server whose address was redacted", Fix: "give the address of your own (--url)"}
		}
		return nil
	}
	if p.Command != "" {
		spec.Command, spec.Build = []string{p.Command}, ""
		if filepath.Base(p.Command) != p.Command {
			spec.Command[0], _ = filepath.Abs(atHome(p.Command)) // if this fails, the program is not found below
		}
	}
	_, err := engine.Find(*spec, p.home)
	if p.Command == "" && (err != nil || slices.ContainsFunc(spec.Command, isRedacted)) {
		usual := *spec
		usual.Command, usual.Build = nil, ""
		if found, usualErr := engine.Find(usual, p.home); usualErr == nil {
			missing := cmp.Or(spec.Build, format.Command(spec.Command...))
			p.change("The command %s is not on this machine, so %s takes its place.", missing, format.Command(found...))
			spec.Command, spec.Build = nil, ""
			return nil
		}
	}
	if err == nil && slices.ContainsFunc(spec.Command, isRedacted) {
		err = &fault.Input{Problem: "a part of the command was redacted: " + format.Command(spec.Command...)}
	}
	for _, problem := range fault.Inputs(err) {
		problem.Key, problem.Fix = "command", "name your own build of the engine (--command), or install one"
	}
	return err
}

// devices returns this machine's devices of the same kinds, or none, which leaves the choice to the engine.
func (p *proposer) devices(claimed []string) []string {
	if len(p.Devices) > 0 {
		return p.Devices
	}
	found := p.like(claimed, map[string]bool{})
	if found == nil {
		p.change("This machine has no device like %s, so the engine chooses its own.", strings.Join(claimed, " and "))
	}
	return found
}

func (p *proposer) slots(claimed [][]string) (slots [][]string) {
	taken := map[string]bool{}
	for _, slot := range claimed {
		if found := p.like(slot, taken); found != nil && len(p.Devices) == 0 {
			slots = append(slots, found)
		}
	}
	if len(slots) < len(claimed) {
		p.change("Of the recipe's %d slots, %d are used here.", len(claimed), len(slots))
	}
	return slots
}

// like finds a free device of the same make for each id, or returns nil.
func (p *proposer) like(ids []string, taken map[string]bool) (found []string) {
	known := lo.FlatMap(p.runs, func(run analysis.Summary, _ int) []record.Device { return run.Identity.Devices })
	for _, id := range ids {
		wanted, _ := lo.Find(known, func(d record.Device) bool { return d.ID == id })
		alike := lo.FilterMap(p.machine.Devices, func(d record.Device, _ int) (string, bool) {
			sameMake := d.Kind == wanted.Kind && (d.Kind == record.CPU || d.Name == wanted.Name)
			return d.ID, sameMake && !taken[d.ID] && !slices.Contains(found, d.ID)
		})
		if len(alike) == 0 {
			return nil
		}
		if !slices.Contains(alike, id) {
			id = alike[0]
		}
		found = append(found, id)
	}
	for _, id := range found {
		taken[id] = true
	}
	return found
}
