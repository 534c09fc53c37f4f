//go:build linux

package endtoend

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/samber/lo"
)

type queue struct {
	Queue, Unfinished []struct{ Experiment, State string }
}

func (u *user) queue(args ...string) (parsed queue) {
	u.t.Helper()
	stdout, _ := u.run(0, append([]string{"queue", "--json"}, args...)...)
	lo.Must0(json.Unmarshal([]byte(stdout), &parsed))
	return parsed
}

func TestDetachedWorkIsListedReorderedAndResumedAfterAReboot(t *testing.T) {
	for _, end := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		t.Run(end.String(), func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			stalls, reached := u.stalledAt(1)
			keyed := u.scriptedRecipe("keyed.toml", "", "[[arms]]\nname = 'keyed'\nenv = { MY_TOKEN = 'opensesame' }\n")
			_, stderr := u.run(2, "run", stalls, "missing.toml", "--detach")
			wantAll(t, stderr, "missing.toml")

			var detached struct {
				Queued []string
				PID    int
			}
			stdout, _ := u.run(0, "run", stalls, keyed, keyed, keyed, "--detach", "--json")
			lo.Must0(json.Unmarshal([]byte(stdout), &detached))
			worker, ids := lo.Must(os.FindProcess(detached.PID)), detached.Queued
			t.Cleanup(func() { _ = worker.Kill() })
			<-reached
			u.queue("move", ids[3], "1")
			now := u.queue("cancel", ids[1]).Queue
			if len(now) != 3 || now[0].State != "running" || now[1].Experiment != ids[3] || now[2].Experiment != ids[2] {
				t.Fatalf("of %v, the queue is %+v", ids, now)
			}

			lo.Must0(worker.Signal(end))
			eventually(t, "the worker's end", func() bool { return len(u.queue().Unfinished) == 3 })
			runs := u.results(0, "resume", "--all").Runs
			if len(runs) != 4 || runs[3].Status != "valid" || len(u.queue().Unfinished) != 0 {
				t.Errorf("after resuming: %+v", runs)
			}
			for _, file := range append(lo.Must(filepath.Glob(u.home+"/history.db*")), u.home+"/queue.log") {
				if strings.Contains(string(lo.Must(os.ReadFile(file))), "opensesame") {
					t.Errorf("%s holds the secret", file)
				}
			}
		})
	}
}

func TestARunOutlivesItsReaderAndUnderNohupItsTerminal(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	// Each launch hangs up on Assay, which nohup has turned into the shell's own process.
	engine := u.write("hangs-up.sh", `kill -HUP "$(cat pid)"; exec "$@"`)
	recipe := string(lo.Must(os.ReadFile(filepath.Join(u.dir, u.scriptedRecipe("r.toml", "", "[experiment]\nwaves = 2\n")))))
	before, after, _ := strings.Cut(recipe, "command = ")
	program, after, _ := strings.Cut(after, "\n")
	command := u.command("run", u.write("r.toml", before+"command = ['sh', '"+engine+"', "+program+"]\n"+after))
	command.Path = lo.Must(exec.LookPath("sh"))
	command.Args = append([]string{"sh", "-c", `echo $$ > pid; exec nohup "$@"`, "sh"}, command.Args...)
	reader, writer := lo.Must2(os.Pipe())
	lo.Must0(reader.Close())
	command.Stdout, command.Stderr = writer, writer
	if err := command.Run(); err != nil {
		t.Errorf("assay run: %v", err)
	}
	if valid := u.results(0, "history", "--status", "valid").Runs; len(valid) != 2 {
		t.Errorf("%d valid runs of 2", len(valid))
	}
}
