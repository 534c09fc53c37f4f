package lab

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/lab/live"
	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/testkit"
)

// wrapped launches the scripted server on a model file, through a script that first runs some lines.
func wrapped(t *testing.T, lines string) (plan record.Plan, script, model string) {
	t.Helper()
	dir := t.TempDir()
	script, model = filepath.Join(dir, "serve"), filepath.Join(dir, "m.gguf")
	must(t, os.WriteFile(model, lo.Must(os.ReadFile(testkit.TinyModel(t))), 0o600))
	text := fmt.Sprintf("#!/bin/sh\nmodel=%q\n%s\nexec %q scripted --port \"$1\" --interval 200us\n", model, lines, lo.Must(os.Executable()))
	must(t, os.WriteFile(script, []byte(text), 0o700))
	engine := fmt.Sprintf("[engine]\nkind = 'openai'\nmodel = %q\ncommand = %q\nargs = ['{port}']\n", model, script)
	return planOf(t, engine, shortDecode, "[experiment]\nwaves = 3\n"), script, model
}

func TestAChangedFileStopsTheExperimentUntilItIsPutBack(t *testing.T) {
	// The second launch makes the change, as a rebuild in another terminal would.
	const once = `if [ -e "$0.1" ] && [ ! -e "$0.2" ]; then touch "$0.2"; %s; fi; touch "$0.1"`
	for name, c := range map[string]struct{ change, says, stopped string }{
		"wrapper": {`echo "# new" >> "$0"`, "the program", "1 control valid, 2 control valid"},
		"model":   {`echo new >> "$model"`, "the model file", "1 control valid, 2 control interrupted"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			plan, script, model := wrapped(t, fmt.Sprintf(once, c.change))
			oldScript, oldModel := lo.Must(os.ReadFile(script)), lo.Must(os.ReadFile(model))
			id, err := l.Run(t.Context(), plan)
			for range 2 { // in the middle, and on resuming
				if err == nil || !strings.Contains(err.Error(), c.says) || !strings.Contains(err.Error(), "resume "+id+" --fresh") {
					t.Fatalf("got %v", err)
				}
				if got := story(resultsOf(t, l, id)); got != c.stopped {
					t.Fatalf("got %s, want %s", got, c.stopped)
				}
				must(t, l.Resume(id))
				err = l.Wait(t.Context(), id)
			}
			must(t, os.WriteFile(script, oldScript, 0o700))
			must(t, os.WriteFile(model, oldModel, 0o600))
			must(t, l.Resume(id))
			must(t, l.Wait(t.Context(), id))
			if got := story(resultsOf(t, l, id)); !strings.HasSuffix(got, "2 control valid, 3 control valid") {
				t.Errorf("with the file put back: %s", got)
			}
		})
	}
}

func TestARebuiltLibraryIsAChangeButAnotherArmsIsNot(t *testing.T) {
	built := func(hash string) record.Identity {
		return record.Identity{Engine: record.Engine{Libraries: []record.File{{Path: "/app/libggml.so", SHA256: hash}}}}
	}
	var same sameness
	same.recall("a", built("1111"))
	if changes := same.admit(answersOf("b", built("2222"))) + same.admit(answersOf("a", built(""))); changes != "" {
		t.Errorf("another container, or an unknown hash, counts as a change: %s", changes)
	}
	if got, want := same.admit(answersOf("a", built("2222"))), `the library /app/libggml.so of arm "a" changed from 1111 to 2222`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestADeletedLaunchIsNeverRepeated(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	id := lo.Must(l.Submit(planOf(t, launched(), shortDecode, "[experiment]\nwaves = 2\nturns = 'launch'\n[[arms]]\nname = 'a'\nargs = ['--die-at', '3']\n[[arms]]\nname = 'b'\nargs = ['--ttft', '1h']\n")))
	watchUntil(t, l, func(run live.RunUpdate) bool { return run.Arm == "b" })
	l.Cancel(id)
	must(t, l.Wait(t.Context(), id))
	failed := resultsOf(t, l, id).Runs[0].ID
	must(t, l.store.Delete([]string{failed}))
	if problems := fault.Inputs(l.Resume(id)); len(problems) != 1 || !strings.Contains(problems[0].Fix, "assay restore "+failed) {
		t.Fatalf("resuming without the failed launch gave %v", problems)
	}
	must(t, l.store.Restore([]string{failed}))
	must(t, l.Resume(id))
}
