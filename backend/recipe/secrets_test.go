package recipe

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/record"
)

const secretive = `name = "Keys" # a comment
[engine]
kind = "openai"
model = "m"
command = ["docker", "run", "-e", "HF_TOKEN=hunter1", "image"]
args = ["--port", "{port}", "--api-key", "hunter2", "hunter3", "--password=hunter4", "--stop", "***"]
env = { MY_TOKEN = "hunter5", HF_HUB_DISABLE_IMPLICIT_TOKEN = "1" }
[[arms]]
name = "a"
[[arms]]
name = "b"
env = { MY_TOKEN = "hunter6" }
[[arms]]
name = "c"
url = "http://me:hunter7@127.0.0.1:8080"
`

func TestSecretsAreMaskedAndComeBackFromTheRecipeOrTheEnvironment(t *testing.T) {
	path := filepath.Join(t.TempDir(), "keys.toml")
	lo.Must0(os.WriteFile(path, []byte(secretive), 0o600))
	plan := lo.Must(Load(path))
	masked := lo.Must(Masked(plan))
	stored := string(lo.Must(json.Marshal(masked)))
	if strings.Contains(stored, "hunter") || !strings.Contains(masked.Recipe, "# a comment") || masked.Arms[0].Engine.Env["HF_HUB_DISABLE_IMPLICIT_TOKEN"] != "1" {
		t.Fatalf("history would keep %s", stored)
	}
	if back := lo.Must(Unmasked(masked, record.Plan{})); !reflect.DeepEqual(back.Arms, plan.Arms) {
		t.Errorf("from the recipe:\n%+v\nwant\n%+v", back.Arms, plan.Arms)
	}

	lo.Must0(os.Remove(path))
	if back := lo.Must(Unmasked(masked, plan)); !reflect.DeepEqual(back.Arms, plan.Arms) {
		t.Errorf("from another plan: %+v", back.Arms)
	}
	if _, err := Unmasked(masked, record.Plan{}); err == nil || !strings.Contains(err.Error(), "export it as ASSAY_HF_TOKEN") {
		t.Errorf("without a source: %v", err)
	}
	for name, value := range map[string]string{
		"ASSAY_HF_TOKEN": "hunter1", "ASSAY_API_KEY": "hunter2", "ASSAY_API_KEY_2": "hunter3",
		"ASSAY_PASSWORD": "hunter4", "MY_TOKEN": "hunter5", "ASSAY_URL_LOGIN": "me:hunter7",
	} {
		t.Setenv(name, value)
	}
	back := lo.Must(Unmasked(masked, record.Plan{}))
	if !reflect.DeepEqual(back.Arms[0], plan.Arms[0]) || !reflect.DeepEqual(back.Arms[2], plan.Arms[2]) {
		t.Errorf("from the environment: %+v", back.Arms)
	}
}

func TestASecretThatIsAlsoAWordLeavesARecipeThatMeansTheSame(t *testing.T) {
	plan := lo.Must(Parse("name = 'x'\n[engine]\nkind = 'vllm'\nmodel = 'm'\nargs = ['--api-key', 'vllm']\n", ""))
	masked := lo.Must(Masked(plan))
	if spec := lo.Must(Parse(masked.Recipe, "")).Arms[0].Engine; spec.Kind != record.VLLM || spec.Args[1] != "***" {
		t.Errorf("the stored recipe is\n%s", masked.Recipe)
	}
}
