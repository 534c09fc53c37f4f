//go:build linux

package endtoend

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/internal/testkit"
)

// tutorialSteps says what each command of the tutorial must print, and what is added to make it cheap.
var tutorialSteps = []struct{ begins, added, prints string }{
	{"assay probe", "", `(?i)cpu`},
	{"assay bench model.gguf -d", "-r 2", `pp512 @ d256 .* ± (?s:.*)tg128 @ d256 .* ± `},
	{"assay bench model.gguf -p", "-n 32 -r 2", `Decode .* (better|worse|equivalent|inconclusive)`},
	{"assay check", "", `-fa on`},
	// One setting is left to search. The random model never ends an answer, so the server cuts them.
	{"assay tune", "-- -t 1 -ub 512 --spec-type none -n 48", `llama-server -m \S+model.gguf .*--ctx-size 1024`},
	{"assay report ID", "&& cat post.md", `\| Decode \|`},
	{"assay report --check", "", `Problems: 0`},
	{"assay export", "", `flash.zip`},
	{"assay verify", "", `(?i)\bconsistent`},
}

func TestTheTutorialsCommandsRun(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("model.gguf", string(lo.Must(os.ReadFile(testkit.TinyModel(t)))))
	folders := []string{filepath.Dir(testkit.Binary(t)), filepath.Dir(testkit.Program(t, "llama-server")), os.Getenv("PATH")}
	environment := append(os.Environ(),
		"PATH="+strings.Join(folders, ":"), "ASSAY_HOME="+u.home, "ASSAY_LOCK_DIR="+u.dir, "LLAMA_ARG_THREADS=1")

	tutorial := string(lo.Must(os.ReadFile(filepath.Join(testkit.Root(), "docs/tutorial.md"))))
	lines := regexp.MustCompile(`(?m)^assay .*`).FindAllString(tutorial, -1)
	if len(lines) != len(tutorialSteps) {
		t.Fatalf("the tutorial has %d commands, and this test %d steps", len(lines), len(tutorialSteps))
	}
	var comparison string
	for i, step := range tutorialSteps {
		if !strings.HasPrefix(lines[i], step.begins) {
			t.Fatalf("command %d is %q, not %q", i+1, lines[i], step.begins)
		}
		line := strings.NewReplacer("4096", "256", "8192", "1024", " ID ", " "+comparison+" ").Replace(lines[i]) + " " + step.added
		shell := exec.Command("sh", "-c", line)
		shell.Dir, shell.Env = u.dir, environment
		printed, err := shell.CombinedOutput()
		if err != nil || !regexp.MustCompile(step.prints).Match(printed) {
			t.Fatalf("%s: %v; want %s in:\n%s", line, err, step.prints, printed)
		}
		if strings.Contains(line, "--waves") {
			comparison = string(regexp.MustCompile(`\be-[0-9a-f]{12}`).Find(printed))
		}
	}
}
