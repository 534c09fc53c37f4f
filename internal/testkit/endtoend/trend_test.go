//go:build linux

package endtoend

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/internal/testkit"
)

func (u *user) git(args ...string) string {
	u.t.Helper()
	command := exec.Command("git", append([]string{"-c", "user.name=t", "-c", "user.email=t@example.com"}, args...)...)
	command.Dir, command.Env = u.dir, append(os.Environ(), "ASSAY_LOCK_DIR="+u.t.TempDir())
	out, err := command.CombinedOutput()
	if _, missing := exec.LookPath("git"); missing != nil {
		u.t.Skip("no git")
	} else if err != nil {
		u.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func (u *user) executable(name, text string) {
	path := filepath.Join(u.dir, name)
	lo.Must0(os.MkdirAll(filepath.Dir(path), 0o700))
	lo.Must0(os.WriteFile(path, []byte(text), 0o700))
}

// briefRecipe has one short prompt. head stands above its tables, and tail below them.
func (u *user) briefRecipe(head, command, tail string) string {
	u.write("one.jsonl", `{"prompt": "Describe a harbour."}`)
	return u.write("brief.toml", fmt.Sprintf(`name = "brief"
%s
[engine]
kind = "openai"
model = "m"
command = %q
args = ["--port", "{port}", "--interval", "2ms", "--tokens", "8"]
[workload]
suite = "one.jsonl"
[gates]
canary_repeats = 0
%s`, head, command, tail))
}

func scriptedProgram(t *testing.T) string {
	return testkit.Build(t, "./internal/testkit/scripted/cmd", "scripted", "")
}

func TestGitBisectFindsTheSlowCommitPastABrokenOne(t *testing.T) {
	u := newUser(t)
	engine := func(interval string) string {
		return fmt.Sprintf("#!/bin/sh\nexec %q \"$@\" --interval %s\n", scriptedProgram(t), interval)
	}
	// The control is far from both speeds, so that no noise leaves a commit unsettled.
	u.executable("control.sh", engine("6ms"))
	recipe := u.briefRecipe("", "./control.sh", "[experiment]\nwaves = 5\n[[arms]]\nname = \"good\"\n"+
		"[[arms]]\nname = \"this\"\ncommand = \"./engine.sh\"\n")
	u.git("init")
	for i, text := range []string{engine("1ms"), "#!/bin/sh\nexit 1\n", engine("1ms"), engine("30ms"), engine("30ms")} {
		u.executable("engine.sh", fmt.Sprintln(text, "#", i))
		u.git("add", "engine.sh")
		u.git("commit", "-m", fmt.Sprint("commit number ", i))
	}
	u.git("tag", "newest")
	u.git("bisect", "start", "newest", "newest~4")
	u.git("checkout", "newest~3") // the broken one
	out := u.git("bisect", "run", testkit.Binary(t), "run", recipe, "--fail-on", "worse", "--bisect", "--home", u.home)
	wantAll(t, out, "skipping this commit", "--fail-on: Drop this: it writes", "first bad commit", "    commit number 3")
	wantAll(t, u.git("bisect", "log"), "# skip: ")

	lo.Must0(os.Remove(filepath.Join(u.dir, "engine.sh")))
	u.run(125, "run", recipe, "--bisect")
	u.run(128, "run", "mistyped.toml", "--bisect")
	_, refusal := u.run(2, "run", u.briefRecipe("", "./control.sh", ""), "--fail-on", "worse")
	wantAll(t, refusal, "two arms")
}

func TestATrendLeadsToThePairedComparisonOfTwoBuilds(t *testing.T) {
	u := newUser(t)
	for _, build := range []string{"old", "new"} {
		u.executable(build+"/server", string(lo.Must(os.ReadFile(scriptedProgram(t))))+build)
		u.run(0, "run", u.briefRecipe("", "./"+build+"/server", ""))
	}
	trend, _ := u.run(0, "trend", "BRIEF")
	wantAll(t, trend, "engine binary: ", "from one launch")
	pair := regexp.MustCompile(`--pair (\S+)`).FindStringSubmatch(trend)
	if pair == nil {
		t.Fatalf("no offer in:\n%s", trend)
	}
	if paired := u.results(0, "trend", "--pair", pair[1]); len(paired.Comparisons) == 0 || paired.Comparisons[0].Pairs < 3 {
		t.Errorf("not paired: %+v", paired.Comparisons)
	}
	u.executable("old/server", "rebuilt")
	trend, _ = u.run(0, "trend", "brief")
	wantAll(t, trend, "No paired comparison", "old/server has been replaced")
	u.run(2, "trend", "--pair", pair[1])
	u.run(2, "trend", "no such recipe")
}

func TestDiffsAttachmentsAndStatedLimitsReachABundleRedacted(t *testing.T) {
	u := newUser(t)
	token := "hf_" + strings.Repeat("aB3", 12)
	u.git("init")
	u.git("add", u.write("kernel.c", "slow\n"))
	u.git("commit", "-m", "first")
	u.write("kernel.c", "fast "+token+"\n")
	u.executable("build/server", string(lo.Must(os.ReadFile(scriptedProgram(t)))))
	u.write("build/CMakeCache.txt", "CMAKE_HOME_DIRECTORY:INTERNAL="+u.dir+"\n")
	u.write("notes.md", "fans at full speed "+token)
	head := fmt.Sprintf("attach = [\"notes.md\"]\nlimits = [\"The side panel was off\", %q]", token)
	out, _ := u.run(0, "run", u.briefRecipe(head, "./build/server", ""))
	wantAll(t, out, "The side panel was off.")

	u.run(0, "export", "last", "--with-source", "-o", "out.zip")
	u.run(0, "verify", "out.zip")
	bundle := lo.Must(zip.OpenReader(filepath.Join(u.dir, "out.zip")))
	defer bundle.Close()
	texts := map[string]string{}
	for _, file := range bundle.File {
		text := string(lo.Must(fs.ReadFile(bundle, file.Name)))
		if texts[filepath.Base(file.Name)] = text; strings.Contains(text, token) {
			t.Errorf("%s holds the token", file.Name)
		}
	}
	wantAll(t, texts["engine.diff"], "-slow\n+fast")
	wantAll(t, texts["1-notes_md.txt"], "fans at full speed")
	wantAll(t, texts["index.html"], strings.TrimSpace(u.git("rev-parse", "HEAD")), "The side panel was off.")

	_, refusal := u.run(2, "check", u.briefRecipe(`attach = ["build/server"]`, "./build/server", ""))
	wantAll(t, refusal, "brief.toml:2: cannot attach build/server")
}

func TestAFailureGivesTheEnginesLineFromAnywhereInItsLog(t *testing.T) {
	u := newUser(t)
	u.executable("engine.sh", "#!/bin/sh\nseq 300000\necho 'error: invalid argument: --flsh'\nseq 50000\nexit 1\n")
	out, _ := u.run(1, "run", u.briefRecipe("", "./engine.sh", ""))
	wantAll(t, out, "failed before its first answer", "It said: error: invalid argument: --flsh", "Fix: Correct or remove")
	out, _ = u.run(0, "history")
	wantAll(t, out, "failed", "invalid argument: --flsh")
}
