package edit

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/recipe"
)

// summary is a pasted recipe as "model | command | flags | variables".
func summary(t *testing.T, pasted string) (line, source string) {
	t.Helper()
	source, err := FromCommand(pasted)
	if err != nil {
		t.Fatalf("%s: %v", pasted, err)
	}
	r := lo.Must(Open(source))
	if _, err := recipe.Parse(source, "/lab/r.toml"); err != nil && r.Text("engine", "model") != "" {
		t.Errorf("%v\n%s", err, source)
	}
	if strings.Contains(source, "s3cret") || strings.Contains(source, placeholderMark) {
		t.Errorf("%s\nleft something in:\n%s", pasted, source)
	}
	env := lo.Map(r.Pairs("engine", "env"), func(p Pair, _ int) string { return p.Name + "=" + p.Value })
	return strings.Join([]string{
		r.Text("engine", "model"), r.Text("engine", "command"), joinWords(r.List("engine", "args")), strings.Join(env, " "),
	}, " | "), source
}

func TestPublishedCommands(t *testing.T) {
	t.Setenv("HOME", "/home/u")
	const published = "--rm -p 127.0.0.1:{port}:{port}"
	sourcing := func(option, script string) string {
		return fmt.Sprintf(`bash %s 'engine=("$@"); set --; source %s; exec "${engine[@]}"' bash`, option, script)
	}
	for _, test := range []struct{ pasted, want, note string }{
		{"llama-server -m /a.gguf \\\n  # -t 9 \\\n  # it's off\n  -b 1 \\ # why\n  -c 2 # wide \\\n -ub 3 `# too` \\\n\n -np 1", "/a.gguf |  | -b 1 -c 2 -ub 3 -np 1 | ", ""},
		{"```sh\nllama-server -m /a.gguf\n  -b 1\n  --alias 'a #1' \\ -c 2\n```", "/a.gguf |  | -b 1 --alias 'a #1' -c 2 | ", ""},
		{"A=1 xpu-smi\nexport B=2 C=3\nunset C\npkill llama-server\nllama-server -m /a.gguf\nexport D=4", "/a.gguf |  |  | B=2", ""},
		{"cd /src\nLD_LIBRARY_PATH=./lib bin/llama-server -m a.gguf --lora x.gguf,y.gguf --slot-save-path slots -a o/name\ncd /",
			"/src/a.gguf | /src/bin/llama-server | --lora /src/x.gguf,/src/y.gguf --slot-save-path /src/slots -a o/name | LD_LIBRARY_PATH=/src/lib", ""},
		{"#!/bin/bash\nset -eu\nM=\"${1:-$HOME/a.gguf}\"\n: \"${C:=8}\"\nA=(\n -b 1 # small\n)\nif true; then A+=(-a 'x y'); fi\nexec llama-server -m \"$M\" \"${A[@]}\" -c $C \"$@\" | tee log",
			"~/a.gguf |  | -b 1 -a 'x y' -c 8 | ", "a condition"},
		{"llama-server –m /a.gguf –ngl 9 –jinja —ctx-size 8 –n –1 -ot “exps=CPU”", "/a.gguf |  | -ngl 9 --jinja --ctx-size 8 -n -1 -ot exps=CPU | ", ""},
		{`llama-server -m /a.gguf --chat-template-kwargs {"a":false,"b":1} -ot "blk.[ab]=CPU" -r '<end>' <in >out`,
			`/a.gguf |  | --chat-template-kwargs '{"a":false,"b":1}' -ot blk.[ab]=CPU -r <end> | `, ""},
		{"llama-server -m <model file>.gguf -c [context size] --threads=<n> -ngl 9", " |  | -c --threads -ngl 9 | ", "Fill in -c: the command had [context size]"},
		{`bash -lc 'source /v.sh && Z=0 llama-server -m /a.gguf -b 1'`, "/a.gguf | " + sourcing("-lc", "/v.sh") + " llama-server | -b 1 | Z=0", ""},
		{"sudo HF_TOKEN=s3cret llama-server -m /a.gguf", "/a.gguf | sudo llama-server |  | ", "HF_TOKEN was left out"},
		{"llama-server -m /a.gguf\nllama-server -m /b.gguf", "/a.gguf |  |  | ", "more than one"},

		{"docker pull x/llama-server\ndocker run -itd --name n --device /dev/dri -e HF_TOKEN=s3cret -e G=1 -v ~/m:/models:z -p9000:80 x/llama-server:vk -m /models/a.gguf -b 1 --port 80",
			"~/m/a.gguf | docker run " + published + " --device /dev/dri -e HF_TOKEN -v ~/m:/models:z x/llama-server:vk | -b 1 --host 0.0.0.0 | G=1", "-i, -t, -d, --name: left out"},
		{"cd /w\npodman run --network=host\n -v $(pwd)/m:/m\n x/llama.cpp:full\n --server -m /m/a.gguf --api-key s3cret",
			"/w/m/a.gguf | podman run --rm --network host -v /w/m:/m x/llama.cpp:full --server |  | ", ""},
		{`docker run --gpus all --env "HUGGING_FACE_HUB_TOKEN=s3cret" --ipc=host vllm/vllm-openai:latest --model o/m -tp 2`,
			"o/m | docker run " + published + " --gpus all --env HUGGING_FACE_HUB_TOKEN --ipc host vllm/vllm-openai:latest | -tp 2 --host 0.0.0.0 | ", ""},
		{"docker run --net host --mount type=bind,src=/m,dst=/llm --entrypoint /bin/bash -e LD_LIBRARY_PATH=/l x/xpu -c 'source /v.sh; HF_TOKEN=s3cret vllm serve /llm/q'",
			"/m/q | docker run -e LD_LIBRARY_PATH=/l -e HF_TOKEN --rm --net host --mount type=bind,src=/m,dst=/llm --entrypoint bash x/xpu " +
				strings.TrimPrefix(sourcing("-c", "/v.sh"), "bash ") + " vllm |  | ", ""},
		{"docker run -v models:/m x/y /app/llama-server -m /m/a.gguf", "/m/a.gguf | docker run " + published + " -v models:/m x/y /app/llama-server | --host 0.0.0.0 | ", "in no folder"},
		{"docker exec -it box llama-server -m /a.gguf", "/a.gguf | docker exec box llama-server |  | ", "must be running"},
		{"toolbox run -c vk -- env R=1 llama-server -m ~/a.gguf -b 1", "~/a.gguf | toolbox run -c vk -- llama-server | -b 1 | R=1", ""},
		{"toolbox enter vk\nllama-server -m /a.gguf", "/a.gguf | toolbox run -c vk llama-server |  | ", ""},
		{"distrobox enter vk -- llama-server -m /a.gguf", "/a.gguf | distrobox enter vk -- llama-server |  | ", ""},
	} {
		if got, source := summary(t, test.pasted); got != test.want || !strings.Contains(source, test.note) {
			t.Errorf("%s\n got %s\nwant %s, noting %q\n%s", test.pasted, got, test.want, test.note, source)
		}
	}
	for _, pasted := range []string{
		"docker run -it x/llama-box bash", "docker run ollama/ollama", "docker run", "toolbox run -c", `export A='sh -c "$A"'; sh -c "$A"`,
	} {
		if source, err := FromCommand(pasted); err == nil {
			t.Errorf("%s became:\n%s", pasted, source)
		}
	}
}

func TestMovedKeepsWhatPathsMean(t *testing.T) {
	from := t.TempDir()
	t.Setenv("HOME", "/home/u")
	for _, name := range []string{"own.jsonl", "chat.tmpl", "on"} {
		lo.Must0(os.WriteFile(filepath.Join(from, name), nil, 0o600))
	}
	const source = `attach = ["@own.jsonl"]
[gates]
canaries = "@own.jsonl"
[engine]
model = "@a.gguf" # mine
command = ["numactl", "@bin/x.bin"]
args = ["-fa", "on", "--chat-template-file", "@chat.tmpl", "--lora=@l.gguf"]
[workload]
suite = "@own.jsonl"
[[guards]]
suite = "everyday"
[sweep]
model = ["hf:o/r/f.gguf", "~/b.gguf", "@c.gguf"]
`
	if got, want := Moved(strings.ReplaceAll(source, "@", ""), from), strings.ReplaceAll(source, "@", from+"/"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestUnitsAndComposeFilesGiveTheirCommand(t *testing.T) {
	t.Setenv("HOME", "/home/u")
	const run = "docker run --rm -p 127.0.0.1:{port}:{port} "
	for _, test := range []struct{ pasted, want, note string }{
		{`[Unit]
Description=The lab's server
[Service]
WorkingDirectory=%h/src
Environment=A=1 "MORE=-b 2" HF_TOKEN=s3cret
EnvironmentFile=/etc/llama
ExecStart=-/opt/llama-server -m a.gguf \
# -t 9 \
  -ot blk\.(1|2)\.=CPU $MORE -a m${A}`,
			`~/src/a.gguf | /opt/llama-server | -ot 'blk\.(1|2)\.=CPU' -b 2 -a m1 | A=1 MORE=-b 2`, "EnvironmentFile was left out"},
		{"[Service]\nExecStart=/bin/sh -c 'llama-server -m /a.gguf -t $$T'\nEnvironment=T=3", "/a.gguf |  | -t 3 | T=3", ""},
		{`services:
  ui:
    image: x/ui
    ulimits: {nofile: 9}
  chat:
    image: x/llama.cpp:server
    restart: always
    devices: [/dev/dri]
    environment: {G: 1, HF_TOKEN: s3cret}
    volumes:
      - {type: bind, source: /srv/m, target: /models, read_only: true}
    command: >-
      -m /models/a.gguf
      -c ${CTX_UNSET:-8192} --port 80`,
			"/srv/m/a.gguf | " + run + "--device /dev/dri -e HF_TOKEN -v /srv/m:/models:ro x/llama.cpp:server | -c 8192 --host 0.0.0.0 | G=1",
			"left out: restart."},
		{`x-gpu: &gpu
  deploy: {resources: {reservations: {devices: [{driver: nvidia, count: 2}]}}}
services:
  v:
    <<: *gpu
    image: vllm/vllm-openai
    command: [--model, o/m, --gpu-memory-utilization, 0.90]`,
			"o/m | " + run + "--gpus 2 vllm/vllm-openai | --gpu-memory-utilization 0.90 --host 0.0.0.0 | ", ""},
		{"services:\n  s:\n    image: x/llama.cpp\n    volumes: [/m:/m]\n    environment: [LLAMA_ARG_MODEL=/m/a.gguf]",
			"/m/a.gguf | " + run + "-v /m:/m x/llama.cpp | --host 0.0.0.0 | ", ""},
		{"llama-server -m /a.gguf -ngl 9 [-ot a=CPU] -c 8", "/a.gguf |  | -ngl 9 -c 8 | ", "[-ot a=CPU] was left out"},
	} {
		// A browser sends a form's lines with carriage returns.
		got, source := summary(t, strings.ReplaceAll(test.pasted, "\n", "\r\n"))
		if got != test.want || !strings.Contains(source, test.note) {
			t.Errorf("%s\n got %s\nwant %s, noting %q\n%s", test.pasted, got, test.want, test.note, source)
		}
	}
	for pasted, says := range map[string]string{
		"[Container]\nImage=x/llama-server\nExec=-m /a.gguf": "systemd unit",
		"image: x/llama-server\ncommand: -m /a.gguf":         "no whole compose file",
		"services:\n  a: [":            "looks like a compose file",
		"cmd: llama-server -m /a.gguf": "YAML",
	} {
		if source, err := FromCommand(pasted); !strings.Contains(fmt.Sprint(err), says) {
			t.Errorf("%s: got %v\n%s", pasted, err, source)
		}
	}
}

func TestPastingKeepsCommentsWithoutTheirSecrets(t *testing.T) {
	_, source := summary(t, "#!/bin/sh\n# It's for the B70\n# export HF_TOKEN=s3cret\n"+
		"llama-server -m /a.gguf \\ # the small one\n -t 4 \\ # one a core\n # --mlock \\\n -a 'x #1'")
	for _, want := range []string{
		"# It's for the B70\n# export HF_TOKEN=***\n# -m: the small one\n# --mlock\nversion",
		"\"-t\", \"4\", # one a core\n  \"-a\", \"x #1\",\n",
	} {
		if !strings.Contains(source, want) || strings.Contains(source, "bin/sh") {
			t.Errorf("want %q in:\n%s", want, source)
		}
	}
}
