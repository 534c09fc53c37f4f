//go:build linux

package endtoend

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	_ "github.com/mattn/go-sqlite3"
	"github.com/samber/lo"

	"assay/internal/testkit/scripted"
)

func (u *user) query(statement string) (answer string) {
	u.t.Helper()
	db := lo.Must(sql.Open("sqlite3", filepath.Join(u.home, "history.db")))
	defer func() { _ = db.Close() }()
	if err := db.QueryRow(statement).Scan(&answer); err != nil {
		u.t.Fatal(err)
	}
	return answer
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

func TestKillAtRandomMomentsLeavesSoundHistoryAndNoEngine(t *testing.T) {
	u := newUser(t)
	recipe := u.scriptedRecipe("recipe.toml", "", "[experiment]\nwaves = 2\n")
	u.run(0, "check", recipe) // builds the program
	start := time.Now()
	u.run(0, "run", recipe)
	whole, moments := time.Since(start), rand.New(rand.NewPCG(1, 2))

	statuses := map[string]int{}
	for range 100 {
		u.home = filepath.Join(t.TempDir(), "home")
		command := u.command("run", recipe)
		lo.Must0(command.Start())
		time.Sleep(time.Duration(moments.Int64N(int64(whole))))
		_ = command.Process.Kill()
		_ = command.Wait()

		eventually(t, "the engine's end", func() bool { return len(u.engines()) == 0 })
		for _, run := range u.results(0, "history").Runs {
			statuses[run.Status]++
		}
		if verdict := u.query(`PRAGMA integrity_check`); verdict != "ok" {
			t.Fatal(verdict)
		}
	}
	if statuses["interrupted"] == 0 || len(lo.OmitByKeys(statuses, []string{"interrupted", "valid"})) > 0 {
		t.Errorf("statuses after the kills: %v", statuses)
	}
}

// stalledAt returns a recipe whose server never answers the nth chat request, and a channel closed when that arrives.
func (u *user) stalledAt(nth int32) (recipe string, reached chan struct{}) {
	reached = make(chan struct{})
	var chats atomic.Int32
	engine, stalled := scripted.New(scripted.Script{Interval: 200 * time.Microsecond}), scripted.New(scripted.Script{TTFT: time.Hour})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/chat/completions") && chats.Add(1) == nth {
			close(reached)
			stalled.ServeHTTP(w, r)
			return
		}
		engine.ServeHTTP(w, r)
	}))
	u.t.Cleanup(server.Close)
	return u.write("stalls.toml", fmt.Sprintf("name = 'x'\n[engine]\nkind = 'openai'\nmodel = 'm'\nurl = %q\n[workload]\nsuite = 'suite.jsonl'\n[gates]\ncanary_repeats = 0\n", server.URL)), reached
}

func TestFinishedRequestsSurviveASignal(t *testing.T) {
	for signal, status := range map[syscall.Signal]string{syscall.SIGKILL: "interrupted", syscall.SIGINT: "cancelled", syscall.SIGTERM: "cancelled"} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			recipe, reached := u.stalledAt(4) // the warm-up, two answers, then silence
			command := u.command("run", recipe)
			lo.Must0(command.Start())
			<-reached
			if got := u.results(0, "history").Runs[0].Status; got != "running" {
				t.Errorf("another command sees the run as %s", got)
			}
			lo.Must0(command.Process.Signal(signal))
			_ = command.Wait()

			run := u.results(0, "show", "last").Runs[0]
			if run.Status != status || len(run.Requests) < 2 || run.Requests[0].Decode == nil || run.Requests[1].Decode == nil {
				t.Errorf("%s with requests %+v", run.Status, run.Requests)
			}
		})
	}
}

func TestSeveralProcessesShareANewHome(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	recipe := u.scriptedRecipe("recipe.toml", "", "[experiment]\nwaves = 2\n")
	server := u.command("serve")
	commands := []*exec.Cmd{u.command("run", recipe), u.command("history"), u.command("run", recipe), u.command("run", recipe), u.command("history")}
	for _, command := range append(commands, server) {
		command.Stderr = new(strings.Builder)
		lo.Must0(command.Start())
	}
	for _, command := range commands {
		if err := command.Wait(); err != nil {
			t.Errorf("%v: %v\n%s", command.Args, err, command.Stderr)
		}
	}
	lo.Must0(server.Process.Signal(syscall.SIGTERM))
	if err := server.Wait(); err != nil {
		t.Errorf("serve: %v\n%s", err, server.Stderr)
	}
	if valid := u.results(0, "history", "--status", "valid").Runs; len(valid) != 6 {
		t.Errorf("%d valid runs of 6", len(valid))
	}
}

// onSmallDisk moves the home to a file system of its own.
func (u *user) onSmallDisk() (disk string) {
	disk = u.t.TempDir()
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=8m"); err != nil {
		u.t.Skipf("cannot mount a small file system: %v", err)
	}
	u.t.Cleanup(func() { _ = syscall.Unmount(disk, syscall.MNT_DETACH) })
	u.home = filepath.Join(disk, "home")
	return disk
}

func TestFullDiskIsNamedAndLosesNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	ballast := filepath.Join(u.onSmallDisk(), "ballast")
	recipe := u.scriptedRecipe("recipe.toml", "", "[experiment]\nwaves = 3\n")
	kept := u.results(0, "run", recipe).Runs[0].ID
	// The disk fills as history opens, as the experiment starts, or during a run.
	for _, spare := range []int64{0, 64 << 10, 256 << 10} {
		_ = os.WriteFile(ballast, make([]byte, 8<<20), 0o600)
		lo.Must0(os.Truncate(ballast, lo.Must(os.Stat(ballast)).Size()-spare))
		_, stderr := u.run(1, "run", recipe)
		wantAll(t, stderr, "the disk is full", "history.db")
		lo.Must0(os.Remove(ballast))
		if len(u.results(0, "show", kept).Runs[0].Requests) != 3 || u.query(`PRAGMA integrity_check`) != "ok" || len(u.engines()) > 0 {
			t.Errorf("with %d bytes to spare, history was harmed or an engine is left", spare)
		}
	}
}

func TestReadOnlyHomeIsNamed(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	disk := u.onSmallDisk()
	recipe := u.scriptedRecipe("recipe.toml", "", "")
	u.run(0, "run", recipe)
	lo.Must0(syscall.Mount("", disk, "", syscall.MS_REMOUNT|syscall.MS_RDONLY, ""))
	_, stderr := u.run(2, "run", recipe)
	wantAll(t, stderr, "read-only", "--home")
}
