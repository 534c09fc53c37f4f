package frontend

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"github.com/samber/lo"

	"assay/backend/engine"
	"assay/backend/record"
	"assay/frontend/view"
)

// recipeHelp holds what each program said of its flags. Some take half a minute to say it.
type recipeHelp struct {
	mu      sync.Mutex
	answers map[string]*recipeHelpAnswer
}

type recipeHelpAnswer struct {
	done chan struct{}
	help view.RecipeFlagHelp // set before done is closed
}

// recipeLoaderVariable matches the variables that decide what code a command runs.
var recipeLoaderVariable = regexp.MustCompile(`^(LD_|DYLD_|PYTHON|BASH_|PATH$|ENV$|GGML_BACKEND_PATH$)`)

func recipeLoaderEnv(spec record.EngineSpec) map[string]string {
	return lo.PickBy(spec.Env, func(name, _ string) bool { return recipeLoaderVariable.MatchString(name) })
}

// recipeProgramKey is equal for specs that run the same code.
func recipeProgramKey(spec record.EngineSpec) string {
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", spec.Kind, spec.URL, spec.Command, recipeLoaderEnv(spec))))
}

// approved reports whether the editor may run a program by itself. A recipe can
// name any command, and a half-typed one can be another program altogether.
func (p *recipePages) approved(spec record.EngineSpec, installed []engine.Program) bool {
	isInstalled := len(spec.Command) == 0 || len(spec.Command) == 1 && slices.ContainsFunc(installed, func(program engine.Program) bool {
		return program.Path == spec.Command[0] || filepath.Base(program.Path) == spec.Command[0]
	})
	return isInstalled && len(recipeLoaderEnv(spec)) == 0 || slices.Contains(p.remembered(approvedProgramsSetting), recipeProgramKey(spec))
}

// askForFlags starts to ask a program, unless it has been asked since it last changed. It returns nil if it may not.
func (p *recipePages) askForFlags(spec record.EngineSpec, installed []engine.Program) (answer *recipeHelpAnswer, needsApproval bool) {
	spec.Env = recipeLoaderEnv(spec)
	command, err := engine.Find(spec, p.home)
	if err != nil || len(command) == 0 {
		return nil, false
	}
	if !p.approved(spec, installed) {
		return nil, true
	}
	key := recipeProgramKey(spec)
	for _, word := range command {
		if info, err := os.Stat(word); err == nil {
			key += info.ModTime().String()
		}
	}
	p.help.mu.Lock()
	defer p.help.mu.Unlock()
	if answer = p.help.answers[key]; answer != nil {
		return answer, false
	}
	answer = &recipeHelpAnswer{done: make(chan struct{})}
	p.help.answers = lo.Assign(p.help.answers, map[string]*recipeHelpAnswer{key: answer})
	if _, err := os.Stat(spec.Dir); err != nil {
		spec.Dir = "" // a new recipe's folder comes with its first save
	}
	p.background(func(ctx context.Context) {
		defer close(answer.done)
		answer.help.Flags, answer.help.Failure = engine.Flags(ctx, spec, p.home)
	})
	return answer, false
}

// flagHelp does not wait for an answer.
func (p *recipePages) flagHelp(spec record.EngineSpec, installed []engine.Program) view.RecipeFlagHelp {
	answer, needsApproval := p.askForFlags(spec, installed)
	if answer == nil {
		return view.RecipeFlagHelp{NeedsApproval: needsApproval}
	}
	select {
	case <-answer.done:
		return answer.help
	default:
		return view.RecipeFlagHelp{Pending: true}
	}
}

func (p *recipePages) awaitFlags(ctx context.Context, spec record.EngineSpec) []engine.Flag {
	answer, _ := p.askForFlags(spec, engine.Installed(p.home))
	if answer == nil {
		return nil
	}
	select {
	case <-answer.done:
		return answer.help.Flags
	case <-ctx.Done():
		return nil
	}
}
