package tune

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"assay/backend/adapter"
	"assay/backend/lab/preview"
	"assay/backend/record"
)

// commandLine is the launch that was measured, on the engine's usual port.
func commandLine(spec record.EngineSpec, arm preview.Arm) string {
	port := strconv.Itoa(adapter.For(spec.Kind).UsualPort)
	fill := strings.NewReplacer("{port}", port, "{model}", spec.Model, "{draft_model}", spec.DraftModel)
	var words []string
	if needsFolder(spec) {
		words = append(words, "cd", shellquote.Join(spec.Dir), "&&")
	}
	if len(arm.Env) > 0 {
		words = append(words, "env")
	}
	for _, name := range slices.Sorted(maps.Keys(arm.Env)) {
		words = append(words, shellquote.Join(name+"="+fill.Replace(arm.Env[name])))
	}
	for _, arg := range arm.Command {
		words = append(words, shellquote.Join(fill.Replace(arg)))
	}
	if options, err := json.Marshal(spec.Options); err == nil && len(spec.Options) > 0 {
		words = append(words, "# options to send with requests:", string(options))
	}
	return strings.Join(words, " ")
}

// needsFolder says that an argument names a file beside the recipe, where the engine starts.
func needsFolder(spec record.EngineSpec) bool {
	return spec.Dir != "" && slices.ContainsFunc(slices.Concat(spec.Command, spec.Args), func(arg string) bool {
		path := arg[strings.IndexByte(arg, '=')+1:]
		_, err := os.Stat(filepath.Join(spec.Dir, path))
		return path != "" && !filepath.IsAbs(path) && err == nil
	})
}
