package secret

import (
	"slices"
	"strings"
	"testing"
)

func TestIsName(t *testing.T) {
	for _, name := range strings.Fields("HF_TOKEN --api-key -hft apiKey AWS_SECRET_ACCESS_KEY DB_PASSWORD OPENAI_API_KEY_2 Authorization --api_key") {
		if !IsName(name) {
			t.Errorf("%s is a secret", name)
		}
	}
	for _, name := range strings.Fields("max_tokens --tokenizer --api-key-file api_key_env OLLAMA_KEEP_ALIVE timings_per_token eos_token --keep MONKEY --") {
		if IsName(name) {
			t.Errorf("%s is no secret", name)
		}
	}
}

func TestMaskArgs(t *testing.T) {
	for _, c := range []struct{ args, want, values string }{
		{"-c|512|--api-key|a,b|c|-t|1", "-c|512|--api-key|***|***|-t|1", "a|b|c"},
		{"--hf-token=hf_x|model", "--hf-token=***|model", "hf_x"},
		{"run|-e|HF_TOKEN=hf_x|image", "run|-e|HF_TOKEN=***|image", "hf_x"},
		{"-mu|https://me:pw@host/m?token=t&x=1", "-mu|https://***@host/m?token=***&x=1", "me:pw|t"},
		{"-H|Authorization: Bearer sk-1", "-H|Authorization: Bearer ***", "sk-1"},
		{`--config|{"api_key": "sk-1", "n": 2}`, `--config|{"api_key": "***", "n": 2}`, "sk-1"},
		{"sh|-c|HF_TOKEN=hf_x serve --api-key sk-1 -c 5", "sh|-c|HF_TOKEN=*** serve --api-key *** -c 5", "hf_x|sk-1"},
	} {
		args := strings.Split(c.args, "|")
		if got := strings.Join(MaskArgs(args), "|"); got != c.want {
			t.Errorf("MaskArgs = %s, want %s", got, c.want)
		}
		if got := Values(args, nil); !slices.Equal(got, strings.Split(c.values, "|")) {
			t.Errorf("Values(%s) = %v", c.args, got)
		}
	}
}

func TestMaskEnv(t *testing.T) {
	env := map[string]string{"HF_TOKEN": "hf_x", "HTTPS_PROXY": "http://me:pw@proxy", "OMP_NUM_THREADS": "4"}
	masked := MaskEnv(env)
	if masked["HF_TOKEN"] != Mask || masked["HTTPS_PROXY"] != "http://***@proxy" || masked["OMP_NUM_THREADS"] != "4" || env["HF_TOKEN"] != "hf_x" {
		t.Errorf("masked %v, from %v", masked, env)
	}
}
