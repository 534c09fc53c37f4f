package recipe

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/recipe/suite"
	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/suggest"
	"assay/internal/tomldoc"
	"assay/internal/userfile"
)

// FidelityTokens is the number of positions that are scored unless the recipe says otherwise.
const FidelityTokens = 2048

const fewestFidelityTokens, mostFidelityTokens = 16, 32768

const leastMaxKLD, mostMaxKLD = 1e-6, 10

func (r *reader) fidelity(top table, arms []record.Arm) *record.Fidelity {
	t := top.table("fidelity", fidelityKeys)
	if !top.has("fidelity") || len(arms) == 0 {
		return nil
	}
	asked := &record.Fidelity{
		Reference: cmp.Or(t.text("reference"), controlName),
		Tokens:    t.whole("tokens", FidelityTokens, fewestFidelityTokens, mostFidelityTokens),
		Depths:    readDepths(t),
		MaxKLD:    t.number("max_kld", 0, leastMaxKLD, mostMaxKLD),
	}
	var names []string
	for _, arm := range arms {
		names = append(names, arm.Name)
	}
	written, control := asked.Reference, arms[0].Engine
	switch {
	case slices.Contains(names, written):
	case written == controlName:
		asked.Reference = names[0]
	case !strings.ContainsAny(written, `/\:`) && !strings.EqualFold(filepath.Ext(written), ".gguf") && !userfile.Exists(r.path(written)):
		fix := "name a model file, or one of the arms: " + strings.Join(names[:min(len(names), 12)], ", ")
		if meant := suggest.Closest(written, names); meant != "" {
			fix = fmt.Sprintf("did you mean %q?", meant)
		}
		t.fail("reference", fmt.Sprintf("the reference %q is neither an arm nor a model file", written), fix)
	case control.URL != "":
		t.fail("reference", "a model file is launched as the control is, and the control attaches to a server", "name an arm")
	default:
		asked.Model, asked.Reference = r.modelRef(control, written), path.Base(filepath.ToSlash(written))
		if slices.Contains(names, asked.Reference) {
			asked.Reference += " (file)"
		}
	}
	return asked
}

// FidelityLine returns the line of the recipe that has a key of [fidelity], or 0.
func FidelityLine(plan record.Plan, key string) int {
	root, err := tomldoc.Parse(plan.Recipe)
	if err != nil {
		return 0
	}
	return lo.FromPtr(root.Field("fidelity").Field(key)).Line
}

func fidelitySource(asked *record.Fidelity) string {
	if asked == nil {
		return ""
	}
	var e entries
	e.always("reference", cmp.Or(asked.Model, asked.Reference))
	e.always("tokens", asked.Tokens)
	e.add("depths", asked.Depths)
	e.add("max_kld", asked.MaxKLD)
	return e.under("[fidelity]")
}

// ownCanaries reads the user's questions that are asked after the built-in ones, and returns their file.
func (r *reader) ownCanaries(gates table) (file string, prompts []record.Prompt) {
	if gates.text("canaries") == "" {
		return "", nil
	}
	file = r.path(gates.text("canaries"))
	own, err := suite.Load(file)
	for _, problem := range fault.Inputs(err) {
		problem.Key = gates.get("canaries").Path()
		r.report(problem)
	}
	for _, prompt := range own.Prompts {
		if prompt.Expect == nil {
			gates.fail("canaries", fmt.Sprintf("the canary %q has no known answer", prompt.ID), `give each prompt of the file an "expect"`)
			break
		}
		prompt.HeldOut, prompt.Turns = false, nil
		prompts = append(prompts, prompt)
	}
	return file, prompts
}
