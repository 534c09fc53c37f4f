//go:build linux

package endtoend

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/samber/lo"

	"assay/internal/testkit"
)

// containerClient hands its arguments to the test's process, and waits. It passes no signal on.
const containerClient = `#!/bin/sh
job=$(mktemp -d "$(dirname "$0")/job.XXXXXX")
printf %s "$LLAMA_API_KEY" >"$job/key"
printf '%s\0' "$(basename "$0")" "$@" >"$job/new" && mv "$job/new" "$job/args"
while [ ! -s "$job/status" ]; do sleep 0.05; done
cat "$job/output"
exit "$(cat "$job/status")"
`

// containerRuntime stands in for docker, podman and toolbox. As under their daemons, an engine is no
// descendant of its client and inherits no variable. There are no namespaces: it refuses a launch
// whose model is not mounted or whose port would not be reached, and runs the real llama-server.
type containerRuntime struct {
	ctx    context.Context
	engine string
	owner  string

	mu         sync.Mutex
	containers map[string]context.CancelFunc
}

func (u *user) startContainerRuntime(t *testing.T) {
	bin := t.TempDir()
	r := &containerRuntime{
		ctx: t.Context(), engine: testkit.Program(t, "llama-server"), owner: u.dir, containers: map[string]context.CancelFunc{},
	}
	for _, name := range []string{"docker", "podman", "toolbox"} {
		lo.Must0(os.WriteFile(filepath.Join(bin, name), []byte(containerClient), 0o700))
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	var working sync.WaitGroup
	t.Cleanup(working.Wait)
	working.Go(func() {
		for ; r.ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			for _, path := range lo.Must(filepath.Glob(filepath.Join(bin, "job.*", "args"))) {
				args := strings.Split(strings.TrimSuffix(string(lo.Must(os.ReadFile(path))), "\x00"), "\x00")
				lo.Must0(os.Remove(path))
				working.Go(func() { r.serve(filepath.Dir(path), args) })
			}
		}
	})
}

func (r *containerRuntime) serve(job string, args []string) {
	output, status := lo.Must(os.Create(filepath.Join(job, "output"))), "0"
	var err error
	switch {
	case args[0] == "toolbox":
		err = r.exec(r.ctx, args[slices.Index(args, "--")+1:], nil, output)
	case args[1] == "rm":
		r.remove(args[len(args)-1])
	default:
		err = r.run(args[2:], string(lo.Must(os.ReadFile(filepath.Join(job, "key")))), output)
	}
	if err != nil {
		_, _ = fmt.Fprintln(output, err)
		status = "125"
	}
	lo.Must0(errors.Join(output.Close(), os.WriteFile(filepath.Join(job, "status"), []byte(status), 0o600)))
}

func (r *containerRuntime) run(args []string, key string, output *os.File) error {
	options := map[string][]string{}
	for ; strings.HasPrefix(args[0], "-"); args = args[1:] {
		switch name := args[0]; name {
		case "--rm":
		case "--name", "--device", "-e", "-v", "-p":
			options[name], args = append(options[name], args[1]), args[1:]
		default:
			return fmt.Errorf("%s does not suit a launch", name)
		}
	}
	args[0] = "llama-server" // the image's entry point
	after := func(flag string) *string { return &args[slices.Index(args, flag)+1] }
	if model, port := *after("-m"), *after("--port"); slices.Contains(args, "--port") {
		if !slices.Contains(options["-v"], model+":"+model+":ro") {
			return fmt.Errorf("the container has no %s", model)
		}
		if *after("--host") != "0.0.0.0" || !slices.Equal(options["-p"], []string{"127.0.0.1:" + port + ":" + port}) {
			return fmt.Errorf("%q publishes no engine on loopback", options["-p"])
		}
		*after("--host") = "127.0.0.1"
	}
	ctx, stop := context.WithCancel(r.ctx)
	name := strings.Join(options["--name"], "")
	r.mu.Lock()
	r.containers[name] = stop
	r.mu.Unlock()
	defer r.remove(name)
	return r.exec(ctx, args, lo.Replace(options["-e"], "LLAMA_API_KEY", "LLAMA_API_KEY="+key, 1), output)
}

func (r *containerRuntime) remove(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if stop := r.containers[name]; stop != nil {
		stop()
	}
}

func (r *containerRuntime) exec(ctx context.Context, args, env []string, output *os.File) error {
	command := exec.CommandContext(ctx, "env", args...)
	command.Env = slices.Concat(env, []string{"PATH=" + filepath.Dir(r.engine) + ":/usr/bin:/bin", "ASSAY_TEST_OWNER=" + r.owner})
	command.Stdout, command.Stderr, command.SysProcAttr = output, output, &syscall.SysProcAttr{Setsid: true}
	return command.Run()
}
