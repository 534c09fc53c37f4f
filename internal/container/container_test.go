package container

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func parse(t *testing.T, line string) Command {
	t.Helper()
	c, ok := Parse(strings.Fields(line))
	if !ok {
		t.Fatalf("%s enters no container", line)
	}
	return c
}

func TestOnlyAContainerThatAssayNamedIsRemoved(t *testing.T) {
	for line, want := range map[string]string{
		"sudo docker --context c run -it x": "sudo docker --context c rm --force NAME",
		"podman container run x":            "podman container rm --force --time 0 NAME",
		"docker run --name=mine x":          "",
	} {
		marked, end := parse(t, line).Marked()
		if got := strings.Join(end, " "); got != strings.ReplaceAll(want, "NAME", marked.Value("--name")) {
			t.Errorf("%s ends with %q", line, got)
		}
	}
}

func TestAContainerGetsEveryShardAndTheEnginesVariables(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"m-00001-of-00002.gguf", "m-00002-of-00002.gguf", "other.gguf"} {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	env := map[string]string{"A": "1", "HF_TOKEN": "hidden", "DOCKER_HOST": "elsewhere"}
	for line, want := range map[string]string{
		"docker run x": "docker run -v @/m-00001-of-00002.gguf:@/m-00001-of-00002.gguf:ro " +
			"-v @/m-00002-of-00002.gguf:@/m-00002-of-00002.gguf:ro -e A=1 -e HF_TOKEN x",
		"docker run -v @:@ -e A=2 x": "docker run -e A=1 -e HF_TOKEN -v @:@ -e A=2 x",
		"toolbox run -c x engine":    "toolbox run -c x env A=1 engine",
	} {
		c := parse(t, strings.ReplaceAll(line, "@", dir)).WithEnv(env).WithModels(filepath.Join(dir, "m-00001-of-00002.gguf"), "a/name", "")
		if got := strings.ReplaceAll(strings.Join(c.Words(), " "), dir, "@"); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
