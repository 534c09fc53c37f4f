//go:build linux

package endtoend

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/samber/lo"

	"assay/backend/recipe/edit"
	"assay/internal/testkit"
)

func TestAPastedContainerIsMeasuredAndNeverOutlivesAssay(t *testing.T) {
	tiny := testkit.TinyModel(t)
	run := fmt.Sprintf(" run --rm -it --name llm --device /dev/dri -e HF_TOKEN=hf_s3cretValue -e GGML_MARK=inside -v %s:/models -p 9000:8080 \\\n"+
		"  example/llama-server:vulkan -m /models/%s -t 1 --host 0.0.0.0", filepath.Dir(tiny), filepath.Base(tiny))
	for client, pasted := range map[string]string{
		"docker":  "docker" + run,
		"podman":  "podman" + run,
		"toolbox": "toolbox run -c vulkan -- env HF_TOKEN=hf_s3cretValue GGML_MARK=inside llama-server -t 1 -m " + tiny,
	} {
		t.Run(client, func(t *testing.T) {
			u := newUser(t)
			u.startContainerRuntime(t)
			engine, _, _ := strings.Cut(lo.Must(edit.FromCommand(pasted)), "[workload]")
			if strings.Contains(engine, "s3cret") {
				t.Fatalf("the token is in the recipe:\n%s", engine)
			}
			const rest = "[workload]\nsuite = 'suite.jsonl'\nmax_tokens = 8\n%s\n[gates]\ncanary_repeats = 0\n"
			serving := func() bool {
				return slices.ContainsFunc(u.engines(), func(path string) bool {
					line, _ := os.ReadFile(filepath.Join(filepath.Dir(path), "cmdline"))
					environment, _ := os.ReadFile(path)
					keyed := regexp.MustCompile(`LLAMA_API_KEY=\w`)
					return bytes.Contains(line, []byte("--port")) && keyed.Match(environment) && !keyed.Match(line) &&
						bytes.Contains(environment, []byte("GGML_MARK=inside"))
				})
			}

			measured := u.results(0, "run", u.write("once.toml", engine+fmt.Sprintf(rest, ""))).Runs[0]
			if measured.Metrics["ttft_ms"].Median == nil || len(measured.Requests) == 0 || measured.Requests[0].Error != nil {
				t.Errorf("the run is %+v", measured)
			}
			eventually(t, "the container's end after a run", func() bool { return len(u.engines()) == 0 })

			endless := u.write("endless.toml", engine+fmt.Sprintf(rest, "lane = 'soak'\nduration_s = 600"))
			for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
				command := u.command("run", endless)
				lo.Must0(command.Start())
				t.Cleanup(func() { _ = command.Process.Kill() })
				eventually(t, "an engine with its key and the pasted variable", serving)
				lo.Must0(command.Process.Signal(signal))
				_ = command.Wait()
				eventually(t, "the container's end after "+signal.String(), func() bool { return len(u.engines()) == 0 })
			}
		})
	}
}
