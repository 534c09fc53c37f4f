package tune

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"assay/backend/adapter"
	"assay/backend/recipe"
	"assay/backend/recipe/suite"
	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/tomldoc"
)

// Purpose is what a model will be used for.
type Purpose string

// PurposeSpec says how a purpose is measured.
type PurposeSpec struct {
	Name Purpose
	Aim  string // what is made better
	// readsMuch says that reading prompts is a large part of the work.
	readsMuch bool
	slots     int
	fuller    string // a built-in suite for the confirmation
	workload  string // the recipe's [workload]; {ctx} is the context of a slot
}

// Purposes lists them all. The first is the default.
var Purposes = []PurposeSpec{
	{Name: "chat", Aim: "the speed of one chat's answers", slots: 1, fuller: suite.Everyday, workload: "suite = 'brief'"},
	{
		Name: "agent", Aim: "the wait over an agent's long conversation", readsMuch: true, slots: 1,
		workload: "lane = 'conversation'\nsuite = 'agent'\ncontext = {ctx}",
	},
	{
		Name: "throughput", Aim: "the total speed of eight chats at once", readsMuch: true, slots: 8,
		workload: "lane = 'concurrency'\nconcurrency = 8\nrequests_per_level = 16\nmax_tokens = 104",
	},
}

// Spec returns a purpose's row, which has no name for an unknown one.
func (p Purpose) Spec() PurposeSpec {
	if i := slices.IndexFunc(Purposes, func(spec PurposeSpec) bool { return spec.Name == p }); i >= 0 {
		return Purposes[i]
	}
	return PurposeSpec{}
}

// Request asks for a model to be tuned. Its paths are absolute.
type Request struct {
	Model         string
	ContextTokens int     // over all slots
	Purpose       Purpose // empty for the default
	Program       string  // empty to try every build that is installed
	DraftModel    string  // to try for speculation
	MaxKLD        float64 // the divergence that a lossy setting may cause; with 0, none is tried
	// Args go to every launch. A setting that they name is not searched.
	Args []string
}

const (
	// leastSlotContext holds the suites' longest prompt with its answer.
	leastSlotContext = 1024
	// proofMargin leaves room for a chat template and a short answer.
	proofMargin = 128
)

func (r Request) purpose() PurposeSpec { return cmp.Or(r.Purpose, Purposes[0].Name).Spec() }

func (r Request) check() error {
	purpose := r.purpose()
	switch own := (adapter.Settings{Args: r.Args, Dialect: tunedEngine().Flags}); {
	case r.Model == "":
		return &fault.Input{Key: "model", Problem: "no model is named", Fix: "give a GGUF file, or hf:OWNER/REPO/FILE"}
	case purpose.Name == "":
		return &fault.Input{Key: "for", Problem: fmt.Sprintf("there is no purpose %q", r.Purpose), Fix: "write chat, agent or throughput"}
	case r.ContextTokens < leastSlotContext*purpose.slots:
		return &fault.Input{
			Key: "ctx", Problem: fmt.Sprintf("tuning for %s needs a context of %d tokens or more", purpose.Name, leastSlotContext*purpose.slots),
			Fix: "give the context that you will serve with, such as --ctx 32768",
		}
	case !(r.MaxKLD >= 0 && r.MaxKLD <= math.MaxFloat32):
		return &fault.Input{Key: "max-kld", Problem: fmt.Sprintf("a divergence cannot be %v", r.MaxKLD), Fix: "write it like --max-kld 0.02"}
	case own.Has("--ctx-size", "--parallel"):
		return &fault.Input{Problem: "the engine's arguments set the context or the slots", Fix: "leave that to --ctx and --for"}
	}
	return nil
}

// Control is the plan of the engine's defaults at the asked context.
func (r Request) Control() (record.Plan, error) {
	if err := r.check(); err != nil {
		return record.Plan{}, err
	}
	return r.plan(strings.ReplaceAll(r.purpose().workload, "{ctx}", strconv.Itoa(r.ContextTokens/r.purpose().slots)))
}

// proof fills one slot to its end. The engine sets the other slots' caches aside as it loads.
func (r Request) proof() (record.Guard, error) {
	depth := r.ContextTokens/r.purpose().slots - proofMargin
	plan, err := r.plan(fmt.Sprintf("lane = 'depth'\ndepths = [%d]\nnew_tokens = [0]\nanswer_tokens = [16]\nrequests_per_level = 1", depth))
	return record.Guard{Workload: plan.Workload, Suite: plan.Suite}, err
}

func (r Request) plan(workload string) (record.Plan, error) {
	purpose := r.purpose()
	name := fmt.Sprintf("%s for %s", strings.TrimSuffix(filepath.Base(r.Model), ".gguf"), purpose.Name)
	args := append([]string{"--ctx-size", strconv.Itoa(r.ContextTokens), "--parallel", strconv.Itoa(purpose.slots)}, r.Args...)
	engine := []tomldoc.Pair{{Key: "kind", Value: string(tunedEngine().Kind)}, {Key: "model", Value: r.Model}, {Key: "args", Value: args}}
	if r.Program != "" {
		engine = append(engine, tomldoc.Pair{Key: "command", Value: r.Program})
	}
	source := fmt.Sprintf("name = %s\n[engine]\n%s[workload]\n%s\n[experiment]\nquick = true\n[[arms]]\nname = %q\n",
		tomldoc.Encode(name), tomldoc.Lines(engine), workload, defaultsName)
	return recipe.Parse(source, "")
}

// tunedEngine is the one whose flags the candidates are written in.
func tunedEngine() *adapter.Engine { return adapter.For(record.LlamaCpp) }
