package tune

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/tomldoc"
)

// Request asks for a model to be tuned. Its paths are absolute.
type Request struct {
	Model         string
	ContextTokens int // over all slots
	// MaxContext asks for the largest context that fits and stays fast. The search for it starts at ContextTokens.
	MaxContext bool
	Purpose    Purpose // empty for the default
	Suite      string  // the user's own work, or a built-in suite; empty for the purpose's
	Program    string  // empty to try every build that is installed
	DraftModel string  // to try for speculation
	MaxKLD     float64 // the divergence that a lossy setting may cause; with 0, none is tried
	// Args go to every launch. A setting that they name is not searched.
	Args []string

	// servedTemperature is the engine's, for arguments that name none.
	servedTemperature string
}

const (
	// leastSlotContext holds the suites' longest prompt with its answer.
	leastSlotContext = 1024
	// firstSlotContext is where the search for the largest context starts.
	firstSlotContext = 4096
)

// SetContext reads a context as the user typed it: a number of tokens, or "max".
func (r *Request) SetContext(typed string) error {
	tokens, err := strconv.Atoi(typed)
	r.ContextTokens, r.MaxContext = tokens, strings.EqualFold(typed, "max")
	if err != nil && !r.MaxContext {
		problem := fmt.Sprintf("the context %q is not a number of tokens", typed)
		return &fault.Input{Key: "ctx", Problem: problem, Fix: "write it like 32768, or max"}
	}
	return nil
}

// Settled fills in what the request leaves open, as far as the model and the engine are known.
func (s Setup) Settled() Request {
	r, trained := s.Request, s.Anatomy.ContextTokens
	if own := s.Anatomy.Temperature; own != nil {
		r.servedTemperature = fmt.Sprint(*own)
	} else if len(s.Builds) > 0 {
		r.servedTemperature = s.Builds[0].defaultOf("--temp")
	}
	if r.Purpose == "" && r.Suite != "" {
		own, _ := r.ownSuite() // Control reports a suite that cannot be read
		if laneFor(own, "") != "" {
			r.Purpose = Agent
		}
	}
	if r.MaxContext {
		first := min(firstSlotContext, cmp.Or(trained, firstSlotContext))
		r.ContextTokens = max(first, leastSlotContext) * r.purpose().slots
	}
	return r
}

func (r Request) purpose() PurposeSpec { return cmp.Or(r.Purpose, Purposes[0].Name).Spec() }

func (r Request) own() adapter.Settings {
	return adapter.Settings{Args: r.Args, Dialect: tunedEngine().Flags}
}

func (r Request) check() error {
	purpose := r.purpose()
	least := leastSlotContext * purpose.slots
	switch {
	case r.Model == "":
		return &fault.Input{Key: "model", Problem: "no model is named", Fix: "give a GGUF file, or hf:OWNER/REPO/FILE"}
	case purpose.Name == "":
		problem := fmt.Sprintf("there is no purpose %q", r.Purpose)
		return &fault.Input{Key: "for", Problem: problem, Fix: "write chat, agent or throughput"}
	case r.ContextTokens < least:
		return &fault.Input{
			Key: "ctx", Problem: fmt.Sprintf("tuning for %s needs a context of %d tokens or more", purpose.Name, least),
			Fix: "give the context that you will serve with, such as --ctx 32768, or --ctx max",
		}
	case !(r.MaxKLD >= 0 && r.MaxKLD <= math.MaxFloat32):
		problem := fmt.Sprintf("a divergence cannot be %v", r.MaxKLD)
		return &fault.Input{Key: "max-kld", Problem: problem, Fix: "write it like --max-kld 0.02"}
	case r.own().Has("--ctx-size", "--parallel"):
		problem := "the engine's arguments set the context or the slots"
		return &fault.Input{Problem: problem, Fix: "leave that to --ctx and --for"}
	}
	return nil
}

// Control is the plan of the engine's defaults at the asked context, on the largest size of work.
func (r Request) Control() (record.Plan, error) {
	if err := r.check(); err != nil {
		return record.Plan{}, err
	}
	workloads, err := r.workloads()
	if err != nil {
		return record.Plan{}, err
	}
	return r.plan(workloads[len(workloads)-1])
}

// sampling is what the command will serve with: greedy answers would flatter speculation.
// Requests must carry it, since they overrule the server's own.
func (r Request) sampling() (pairs []tomldoc.Pair, err error) {
	for _, setting := range []struct{ key, flag, typed string }{
		{"temperature", "--temp", cmp.Or(r.own().Flag("--temp"), r.own().Flag("--temperature"), r.servedTemperature)},
		{"top_p", "--top-p", r.own().Flag("--top-p")},
		{"top_k", "--top-k", r.own().Flag("--top-k")},
	} {
		if setting.typed == "" {
			continue
		}
		number, err := strconv.ParseFloat(setting.typed, 64)
		if err != nil {
			problem := fmt.Sprintf("%q is not a number", setting.typed)
			return nil, &fault.Input{Key: setting.flag, Problem: problem, Fix: "write it like --temp 0.7 --top-k 40"}
		}
		pairs = append(pairs, tomldoc.Pair{Key: setting.key, Value: lo.Ternary[any](setting.key == "top_k", int(number), number)})
		if setting.key == "temperature" && number > 0 { // so that launches write alike
			pairs = append(pairs, tomldoc.Pair{Key: "seed", Value: 1})
		}
	}
	return pairs, nil
}

// plan takes the lines of a recipe's [workload].
func (r Request) plan(workload string) (record.Plan, error) {
	purpose := r.purpose()
	name := fmt.Sprintf("%s for %s", strings.TrimSuffix(filepath.Base(r.Model), ".gguf"), purpose.Name)
	size := []string{"--ctx-size", strconv.Itoa(r.ContextTokens), "--parallel", strconv.Itoa(purpose.slots)}
	engine := []tomldoc.Pair{
		{Key: "kind", Value: string(tunedEngine().Kind)},
		{Key: "model", Value: r.Model},
		{Key: "args", Value: slices.Concat(size, r.Args)},
	}
	if r.Program != "" {
		engine = append(engine, tomldoc.Pair{Key: "command", Value: r.Program})
	}
	source := fmt.Sprintf("name = %s\n[engine]\n%s[workload]\n%s\n[experiment]\nquick = true\n[[arms]]\nname = %q\n",
		tomldoc.Encode(name), tomldoc.Lines(engine), workload, defaultsName)
	plan, err := recipe.Parse(source, "")
	for _, problem := range fault.Inputs(err) {
		if problem.File == "" {
			problem.Line = 0 // the user never saw this recipe
		}
	}
	return plan, err
}

// tunedEngine is the one whose flags the candidates are written in.
func tunedEngine() *adapter.Engine { return adapter.For(record.LlamaCpp) }
