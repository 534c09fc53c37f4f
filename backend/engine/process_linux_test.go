package engine

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"assay/backend/adapter"
	"assay/backend/record"
	"assay/internal/proc"
	"assay/internal/testkit/scripted"
)

// The test binary also stands in for an engine, and for an Assay to be killed.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) > 1 && os.Args[1] == "engine":
		log.Fatal(scripted.Main(os.Args[2:]))
	case len(os.Args) > 1 && os.Args[1] == "assay":
		s, err := Start(context.Background(), wrapped(os.Args[2], "--ignore-term"))
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(len(s.PIDs()))
		time.Sleep(time.Hour)
	}
	os.Exit(m.Run())
}

func scriptedLaunch(args ...string) Launch {
	self, _ := os.Executable()
	return Launch{Clock: record.StartClock(), Spec: record.EngineSpec{
		Kind: record.OpenAI, Model: "scripted", Command: []string{self, "engine"}, Args: append([]string{"--port", "{port}"}, args...),
	}}
}

// wrapped runs the engine from a shell script, in which it is "$@".
func wrapped(script string, args ...string) Launch {
	l := scriptedLaunch(args...)
	l.Spec.Command = append([]string{"sh", "-c", script, "wrapper"}, l.Spec.Command...)
	return l
}

// unruly leaves its process group, and its parent leaves it.
const unruly = `(trap '' TERM; setsid sleep 600 &); sleep 600 & "$@"; true`

func wantGone(t *testing.T, ids []proc.ID) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); slices.ContainsFunc(ids, proc.ID.Alive); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("some of %v still run", ids)
		}
	}
}

func TestNothingOutlivesAKilledAssay(t *testing.T) {
	t.Parallel()
	self, _ := os.Executable()
	assay := exec.Command(self, "assay", unruly)
	assay.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	out, _ := assay.StdoutPipe()
	if err := assay.Start(); err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(out).ReadString('\n')
	started := proc.ID(assay.Process.Pid).Descendants()
	_ = syscall.Kill(-assay.Process.Pid, syscall.SIGKILL)
	_ = assay.Wait()
	if line != "4\n" {
		t.Errorf("it counted %q processes, want the shell, the engine and two sleeps", line)
	}
	wantGone(t, started)
}

func TestStopEndsAnEngineThatIgnoresSIGTERM(t *testing.T) {
	t.Parallel()
	s := start(t, wrapped(unruly, "--ignore-term", "--ttft", "1h"))
	started := s.launched()
	call := question("hello")
	call.OnSent = func(time.Duration) { go s.Stop() }
	if request := s.Send(t.Context(), call); !request.Aborted || request.Error != "" {
		t.Errorf("the request in flight: %+v", request)
	}
	s.Stop()
	if len(started) != 4 || slices.ContainsFunc(started, proc.ID.Alive) {
		t.Errorf("some of %v still run", started)
	}
}

func TestAnEngineGoesWithItsGuard(t *testing.T) {
	t.Parallel()
	s := start(t, wrapped(`echo $PPID; "$@"; true`))
	started := s.launched()
	guard, _, _ := strings.Cut(s.log.head(), "\n")
	if number(guard) <= 1 {
		t.Fatalf("the log does not begin with the guard's id: %q", guard)
	}
	_ = syscall.Kill(number(guard), syscall.SIGKILL)
	<-s.Exited()
	wantGone(t, started)
}

func TestAnEngineThatDiesShowsItsLog(t *testing.T) {
	t.Parallel()
	s := start(t, scriptedLaunch("--die-at", "1"))
	if err := s.ExitError(); err != nil {
		t.Errorf("while it runs: %v", err)
	}
	if request := s.Send(t.Context(), question("hello")); request.Error == "" {
		t.Error("the request did not fail")
	}
	<-s.Exited()
	wantError(t, s.ExitError(), "exit status 3", "dying as told")
}

func TestAnEngineThatCannotStartShowsItsLog(t *testing.T) {
	t.Parallel()
	_, err := Start(t.Context(), wrapped(`printf 'no such model'; exit 7`))
	wantError(t, err, "before it was ready", "exit status 7", "no such model")
}

func TestAnEngineThatHangsIsEnded(t *testing.T) {
	t.Parallel()
	l := wrapped(`echo "loading as $$"; exec sleep 600`)
	l.Spec.StartTimeoutS = 2
	_, err := Start(t.Context(), l)
	wantError(t, err, "not ready after 2s", "loading as")
	if _, pid, _ := strings.Cut(err.Error(), "loading as "); proc.ID(number(pid)).Alive() {
		t.Errorf("process %s still runs", pid)
	}
}

func TestCancelEndsAStart(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := Start(ctx, scriptedLaunch("--load", "1h")); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Start: %v", err)
	}
}

func TestAFloodedLogNeitherBlocksNorGrows(t *testing.T) {
	s := start(t, wrapped(`head -c 30000000 /dev/zero; yes flood | head -n 2000000; exec "$@"`))
	if request := s.Send(t.Context(), question("hello")); request.Error != "" {
		t.Error(request.Error)
	}
	s.Stop()
	if held := cap(s.log.first) + cap(s.log.final) + cap(s.log.partial); held > 2*logHeadBytes {
		t.Errorf("the log holds %d bytes", held)
	}
}

func TestATakenPortLeadsToAnother(t *testing.T) {
	t.Parallel()
	l := wrapped(`[ -e tried ] && exec "$@"; touch tried; echo "bind: Address already in use"; exit 1`)
	l.Spec.Dir = t.TempDir()
	var out strings.Builder
	l.Log = &out
	start(t, l).Stop()
	if !strings.Contains(out.String(), "assay: the port was taken") {
		t.Errorf("the log hides the second launch:\n%s", out.String())
	}
}

func TestAnotherServerOnTheRecipesPortIsNotMeasured(t *testing.T) {
	t.Parallel()
	other, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer other.Close()
	l := scriptedLaunch()
	l.Spec.Args[1] = strconv.Itoa(other.Addr().(*net.TCPAddr).Port)
	_, err = Start(t.Context(), l)
	wantError(t, err, "cannot have port "+l.Spec.Args[1])
}

func TestAWrapperIsSeenThroughAndSecretsStayOut(t *testing.T) {
	t.Parallel()
	l := wrapped(`echo "key $HF_TOKEN $*"; GGML_SYCL_NODE_PROFILE=1 "$@" &`, "--api-key", "sk-123456")
	l.Spec.Env = map[string]string{"HF_TOKEN": "hf_abcdefgh", "MY_SETTING": "3"}
	var out strings.Builder
	l.Log = &out
	s := start(t, l)
	if request := s.Send(t.Context(), question("hello")); request.Error != "" {
		t.Error(request.Error)
	}
	engine, _ := s.Identify(t.Context())
	s.Stop()

	self, _ := os.Executable()
	if engine.Binary.Path != self || len(engine.Binary.SHA256) != 64 {
		t.Errorf("binary = %+v, want %s", engine.Binary, self)
	}
	if !slices.Equal(engine.Profilers, []string{"GGML_SYCL_NODE_PROFILE=1"}) || engine.Env["MY_SETTING"] != "3" {
		t.Errorf("profilers %v, environment %v", engine.Profilers, engine.Env)
	}
	if all := fmt.Sprint(engine, out.String()); strings.Contains(all, "sk-123456") || strings.Contains(all, "hf_abcdefgh") || !strings.Contains(all, "key ***") {
		t.Errorf("a secret is in:\n%s", all)
	}
}

// As ik_llama.cpp does, this one prints its whole usage after the complaint.
func TestAFlagThatAnOldBuildLacksIsDropped(t *testing.T) {
	t.Parallel()
	self, _ := os.Executable()
	old := filepath.Join(t.TempDir(), "old.sh")
	script := `case "$*" in *--cache-ram*) echo "error: unknown argument: --cache-ram"; seq 400; exit 1;; esac; exec ` + self + ` engine --port "$6"`
	if err := os.WriteFile(old, []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	s := start(t, Launch{Spec: record.EngineSpec{Kind: record.LlamaCpp, Model: "m.gguf", Command: []string{"sh", old}}})
	engine, _ := s.Identify(t.Context())
	if slices.Contains(engine.Command, "--cache-ram") || !slices.Contains(engine.Command, "--no-cache-prompt") {
		t.Errorf("command = %v", engine.Command)
	}
	if len(engine.Unknown) == 0 {
		t.Errorf("a program that is no llama-server was taken for one: %+v", engine.Binary)
	}
}

func number(text string) int {
	n, _ := strconv.Atoi(strings.TrimSpace(text))
	return n
}

func TestAnIdleEngineIsStuckButABusyOneIsNot(t *testing.T) {
	t.Parallel()
	idle := start(t, scriptedLaunch("--ttft", "1h"))
	idle.idleLimit = 200 * ms
	if request := idle.Send(t.Context(), question("hello")); !strings.Contains(request.Error, "is stuck") || request.Aborted {
		t.Errorf("the request: %+v", request)
	}
	<-idle.Exited()
	wantError(t, idle.ExitError(), "no first token")

	// Whether a starved process gets any CPU is up to the machine, so this one's work is another request's tokens.
	busy := start(t, scriptedLaunch())
	before := busy.activity()
	answer(t, busy, question("hello"))
	for name, now := range map[string]activity{
		"tokens": busy.activity(), "CPU": {cpu: before.cpu + time.Second}, "GPU": {cpu: before.cpu, gpu: "drm-cycles-ccs: 9"},
	} {
		if !now.workedSince(before) || now.workedSince(now) {
			t.Errorf("%s: %+v after %+v", name, now, before)
		}
	}
}

func TestAQuestionThatTimedOutIsAskedAgain(t *testing.T) {
	spec := record.EngineSpec{Kind: "slow", Dir: t.TempDir(), Command: []string{"sh", "-c", `[ -e warm ] || exec sleep 600; echo "--fast  go fast"`}}
	slow := adapter.Compatible(adapter.Engine{Kind: spec.Kind, Patience: 50 * ms})
	defer func(all []*adapter.Engine) { adapter.All = all }(adapter.All)
	adapter.All = append(slices.Clone(adapter.All), slow)
	_, err := Flags(t.Context(), spec, "")
	wantError(t, err, "did not answer --help")

	slow.Patience = time.Minute
	if err := os.WriteFile(filepath.Join(spec.Dir, "warm"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if list, err := Flags(t.Context(), spec, ""); len(list) != 1 {
		t.Errorf("flags %v, %v", list, err)
	}
}
