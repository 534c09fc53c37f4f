//go:build linux

package endtoend

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/internal/testkit"
)

// pacedEngine is a build whose speed is so far from any other's that no noise leaves a decision open.
func pacedEngine(t *testing.T, interval string) string {
	return fmt.Sprintf("#!/bin/sh\nexec %q \"$@\" --interval %s\n", scriptedProgram(t), interval)
}

type tried struct {
	Decision           string
	Recalled, Accepted bool
	Experiments        []string
}

func (u *user) try(status int, args ...string) (answer tried) {
	u.t.Helper()
	out, _ := u.run(status, append([]string{"try", "brief.toml", "--against", "base", "--json"}, args...)...)
	if !strings.HasPrefix(out, "{\n  \"decision\"") || len(out) > 2048 || json.Unmarshal([]byte(out), &answer) != nil {
		u.t.Fatalf("not a short answer that leads with its decision:\n%s", out)
	}
	return answer
}

func TestTheLoopFromAPatchToAChainOfGains(t *testing.T) {
	u := newUser(t)
	u.briefRecipe("", "./engine.sh", "")
	u.executable("engine.sh", pacedEngine(t, "12ms"))
	u.run(2, "try", "brief.toml", "--against", "base")
	u.run(0, "engine", "keep", "base", "--command", "./engine.sh")

	u.executable("engine.sh", pacedEngine(t, "48ms"))
	if got := u.try(1, "--accept"); got.Decision != "drop" || got.Accepted || len(got.Experiments) != 1 {
		t.Errorf("a loss: %+v", got)
	}
	out, _ := u.run(1, "try", "brief.toml", "--against", "base")
	if wantAll(t, out, "Drop the new build", "Recalled from"); strings.Count(out, "\n") > 15 {
		t.Errorf("over 15 lines:\n%s", out)
	}

	u.executable("engine.sh", pacedEngine(t, "3ms"))
	if got := u.try(0); got.Decision != "keep" || got.Recalled || len(got.Experiments) != 2 {
		t.Errorf("a gain: %+v", got)
	}
	if got := u.try(0, "--accept"); !got.Recalled || !got.Accepted {
		t.Errorf("accepting it afterwards: %+v", got)
	}
	u.executable("engine.sh", "broken since")
	out, _ = u.run(0, "trend", "base")
	wantAll(t, out, "Accepted gains of base", "assay trend --settle base")
	out, _ = u.run(0, "trend", "--settle", "base")
	wantAll(t, out, "Keep base over base.1")
}

func TestAKeptBuildRemembersItsSource(t *testing.T) {
	u := newUser(t)
	first := u.commits("slow")[0]
	u.write("engine.in", "patched\n")
	u.executable("build/server", string(lo.Must(os.ReadFile(scriptedProgram(t)))))
	u.write("build/CMakeCache.txt", "CMAKE_HOME_DIRECTORY:INTERNAL="+u.dir+"\n")
	u.run(0, "engine", "keep", "base", "--command", "build/server")
	u.commits("later")
	u.executable("build/server", "rebuilt")

	out, _ := u.run(0, "run", u.briefRecipe("", "./build/server", ""), "--engine", "base", "--json")
	wantAll(t, out, `"commit": "`+first, `"diff_sha256"`)
}

func TestALaunchFailsIfAKeptBuildLoadsAnotherLibrary(t *testing.T) {
	u := newUser(t)
	out, _ := u.run(0, "engine", "keep", "base", "--command", testkit.Program(t, "llama-server"), "--json")
	library := regexp.MustCompile(`"(/[^"]*/libggml-base[^"]*)"`).FindStringSubmatch(out)
	if library == nil {
		t.Skip("this llama-server has no shared libraries")
	}
	line := []string{"bench", testkit.TinyModel(t), "--engine", "base", "-p", "8", "-n", "0", "-r", "1", "-t", "1"}
	u.run(0, line...)
	out, _ = u.run(1, append(line, "--vary", "LD_PRELOAD="+library[1])...)
	wantAll(t, out, "which is not its own copy")
}

// commits makes a repository with one commit for each text of its engine's source.
func (u *user) commits(sources ...string) (hashes []string) {
	u.git("init")
	for i, source := range sources {
		u.executable("engine.in", fmt.Sprintln(source, "#", i))
		u.git("add", "engine.in")
		u.git("commit", "-m", fmt.Sprint("commit number ", i))
		hashes = append(hashes, strings.TrimSpace(u.git("rev-parse", "HEAD")))
	}
	return hashes
}

func TestBisectSkipsWhatDoesNotBuildAndCarriesOnAfterAnInterruption(t *testing.T) {
	u := newUser(t)
	fast, slow := pacedEngine(t, "3ms"), pacedEngine(t, "24ms")
	hashes := u.commits(fast, fast, fast, "does not compile", fast, slow, slow)
	recipe, before := u.briefRecipe("", "./out/engine", ""), u.git("status", "--porcelain=2", "--branch", "-uno")
	stop := filepath.Join(t.TempDir(), "stop")
	build := fmt.Sprintf(`grep -q exec engine.in && mkdir -p out && cp engine.in out/engine &&
		if grep -q '# 4' engine.in && mkdir %q; then kill $PPID; sleep 9; fi`, stop)
	args := []string{"bisect", hashes[0], "HEAD", recipe, "--source", ".", "--build", build}

	_, said := u.run(1, args...)
	wantAll(t, said, "is skipped", "the same command carries on")
	out, said := u.run(0, append(args, "--json")...)
	wantAll(t, out, `"first_bad": "`+hashes[5], `"last_good": "`+hashes[4], `"confirmed": true`, "### Slower since")
	if strings.Contains(said, "Building "+hashes[6][:9]) || u.git("status", "--porcelain=2", "--branch", "-uno") != before {
		t.Errorf("an end was built again, or the checkout has changed:\n%s", said)
	}
	u.run(2, "bisect", "HEAD", hashes[0], recipe, "--source", ".", "--build", "true")
	u.run(2, "bisect", hashes[0], "HEAD", recipe, "--source", ".", "--build", "false")
}

func TestBisectFindsTheCommitThatChangesTheText(t *testing.T) {
	u := newUser(t)
	right := pacedEngine(t, "1ms")
	answers := filepath.Join(u.dir, u.write("answers.json", `{"harbour": "Boats lie at the wrong quay all day."}`))
	wrong := pacedEngine(t, "1ms --answers "+answers)
	hashes := u.commits(right, right, wrong, wrong, wrong)
	// With so wide a margin, no noise passes for a loss.
	recipe := u.briefRecipe("", "./engine.in", "[experiment]\nwaves = 2\nmargin_pct = 100\n")
	out, _ := u.run(0, "bisect", hashes[0], "HEAD", recipe, "--source", ".", "--build", "true")
	wantAll(t, out, "The first bad version is "+hashes[2][:9], "output since")
}

func TestTheSkillsCommandsRun(t *testing.T) {
	u := newUser(t)
	server := lo.Must(filepath.EvalSymlinks(testkit.Program(t, "llama-server")))
	engine := fmt.Sprintf("#!/bin/sh\nexec %q \"$@\" -t 1\n", server)
	good := u.commits(engine, engine)[0]
	u.executable("build/bin/llama-server", engine)
	skill, _ := u.run(0, "skill")
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(skill, -1)
	if len(blocks) < 5 {
		t.Fatalf("only %d blocks of commands", len(blocks))
	}
	model := testkit.TinyModel(t)
	for _, block := range blocks {
		shell := exec.Command("sh", "-ec", block[1])
		shell.Dir, shell.Env = u.dir, append(os.Environ(), "ASSAY_HOME="+u.home, "ASSAY_LOCK_DIR="+u.dir,
			"PATH="+filepath.Dir(testkit.Binary(t))+":"+filepath.Dir(server)+":"+os.Getenv("PATH"), "MODEL="+model, "GOOD="+good,
			"BUILD=mkdir -p build/bin && cp engine.in build/bin/llama-server")
		// The two builds are alike, so a decision may well exit 1.
		if out, err := shell.CombinedOutput(); err != nil && !strings.Contains(string(out), `"decision"`) {
			t.Errorf("%s: %v\n%s", block[1], err, out)
		}
	}
}
