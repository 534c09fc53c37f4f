package authoring

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/samber/lo"

	"assay/backend/engine"
	"assay/backend/recipe/edit"
	"assay/backend/record"
	"assay/backend/store"
)

// RecipeFlagHelp is what a program said of its flags, or why it has not.
type RecipeFlagHelp struct {
	Flags                  []engine.Flag
	Failure                error
	Pending, NeedsApproval bool
}

// helpAnswer is kept because some programs take half a minute to give it.
const askAgainAfter = 30 * time.Second

type helpAnswer struct {
	done chan struct{}
	help RecipeFlagHelp // set before done is closed
}

// loaderVariable matches the variables that decide what code a command runs.
var loaderVariable = regexp.MustCompile(`^(LD_|DYLD_|PYTHON|BASH_|PATH$|ENV$|GGML_BACKEND_PATH$)`)

func loaderEnv(spec record.EngineSpec) map[string]string {
	return lo.PickBy(spec.Env, func(name, _ string) bool { return loaderVariable.MatchString(name) })
}

// programKey is equal for specs that run the same code.
func programKey(spec record.EngineSpec) string {
	code := fmt.Appendf(nil, "%q %q %q %q", spec.Kind, spec.URL, spec.Command, loaderEnv(spec))
	return fmt.Sprintf("%.12x", sha256.Sum256(code))
}

// approved reports whether the editor may run a program by itself. A recipe can
// name any command, and a half-typed one can be another program altogether.
func (a *Author) approved(spec record.EngineSpec, installed []engine.Program) bool {
	named := func(program engine.Program) bool {
		return program.Path == spec.Command[0] || filepath.Base(program.Path) == spec.Command[0]
	}
	isInstalled := len(spec.Command) == 0 || len(spec.Command) == 1 && slices.ContainsFunc(installed, named)
	return isInstalled && len(loaderEnv(spec)) == 0 || slices.Contains(a.ws.Remembered(store.ApprovedPrograms), programKey(spec))
}

// ApprovePrograms lets the editor ask this recipe's programs for their flags and devices from now on.
func (a *Author) ApprovePrograms(e Editing) error {
	opened, err := edit.Open(e.Source)
	if err != nil {
		return err
	}
	keys := lo.UniqMap(append(lo.Times(opened.Count("arms"), edit.ArmTable), "engine"), func(table string, _ int) string {
		return programKey(opened.Program(table, filepath.Dir(e.Path)))
	})
	for _, key := range keys {
		err = errors.Join(err, a.ws.Store.Remember(store.ApprovedPrograms, key))
	}
	return err
}

// askForFlags starts to ask a program, unless it has been asked since it last changed. It returns nil if it may not.
func (a *Author) askForFlags(spec record.EngineSpec, installed []engine.Program) (_ *helpAnswer, needsApproval bool) {
	spec.Env = loaderEnv(spec)
	command, err := engine.Find(spec, a.ws.Home)
	if err != nil || len(command) == 0 {
		return nil, false
	}
	if !a.approved(spec, installed) {
		return nil, true
	}
	key := programKey(spec)
	for _, word := range command {
		if info, err := os.Stat(word); err == nil {
			key += info.ModTime().String()
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if answer := a.helps[key]; answer != nil {
		return answer, false
	}
	answer := &helpAnswer{done: make(chan struct{})}
	a.helps[key] = answer
	if _, err := os.Stat(spec.Dir); err != nil {
		spec.Dir = "" // a new recipe's folder comes with its first save
	}
	a.ws.Background(func(ctx context.Context) {
		defer close(answer.done)
		answer.help.Flags, answer.help.Failure = engine.Flags(ctx, spec, a.ws.Home)
		if answer.help.Failure != nil { // it is shown for a while, and then the program is asked again
			time.AfterFunc(askAgainAfter, func() { a.locked(func() { delete(a.helps, key) }) })
		}
	})
	return answer, false
}

// flagHelp does not wait for an answer.
func (a *Author) flagHelp(spec record.EngineSpec, installed []engine.Program) RecipeFlagHelp {
	answer, needsApproval := a.askForFlags(spec, installed)
	if answer == nil {
		return RecipeFlagHelp{NeedsApproval: needsApproval}
	}
	select {
	case <-answer.done:
		return answer.help
	default:
		return RecipeFlagHelp{Pending: true}
	}
}

// Flags waits for a program's flags. One that is not approved has none.
func (a *Author) Flags(ctx context.Context, spec record.EngineSpec) []engine.Flag {
	answer, _ := a.askForFlags(spec, a.Programs())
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

// Programs lists the engines that are installed here.
func (a *Author) Programs() []engine.Program { return engine.Installed(a.ws.Home) }
