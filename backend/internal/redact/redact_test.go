package redact

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pelletier/go-toml/v2"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/internal/home"
	"assay/internal/testkit/staged"
)

func alice() *Redactor {
	return New(Private{
		Users: []string{"alice"}, Homes: []string{"/srv/people/alice"}, Hosts: []string{"bigrig.example.org"},
		Env:   map[string]string{"MY_API_KEY": "kQ7-unmarked", "EDITOR": "editor", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"},
		Words: []string{"fastfuse", "--tile 48", "cafe", "42", "SPLIT_K=9"},
	})
}

func TestTextRemovesWhatIsPrivate(t *testing.T) {
	for text, want := range map[string]string{
		"loading /srv/people/alice/m.gguf":                                        "loading ~/m.gguf",
		"/mnt/c/Users/bob/m.gguf /mnt/d/Users/Bob Smith/t":                        "~/m.gguf ~/t",
		"from /home/bob/m.gguf and /Users/eve":                                    "from ~/m.gguf and ~",
		`C:\Users\Bob Smith\m.gguf C:\\Users\\eve\\m`:                             `~\m.gguf ~\\m`,
		"/mnt/nfs/home/bob/m /run/media/bob/disk":                                 "/mnt/nfs/home/REDACTED-USER/m /run/media/REDACTED-USER/disk",
		"Alice built it on BIGRIG, in /tmp/alice_build":                           "REDACTED-USER built it on REDACTED-HOST, in /tmp/REDACTED-USER_build",
		"http://bigrig.example.org:80 192.168.1.7":                                "http://REDACTED-HOST:80 REDACTED-HOST",
		"http://10.0.0.5:8080 http://nas.local/x":                                 "http://REDACTED-HOST:8080 http://REDACTED-HOST/x",
		"https://bob:p@ss@example.com/?token=abc&x=1":                             "https://REDACTED-SECRET@example.com/?token=REDACTED-SECRET&x=1",
		"sent kQ7-unmarked and hf_abcdefghijklmnopqrstuv":                         "sent REDACTED-SECRET and REDACTED-SECRET",
		"curl -u bob:hunter22 x; curl -fsSu bob:pw --user=a:b":                    "curl -u REDACTED-SECRET x; curl -fsSu REDACTED-SECRET --user=REDACTED-SECRET",
		`["curl", "--proxy-user", "bob:pw"]`:                                      `["curl", "--proxy-user", "REDACTED-SECRET"]`,
		"sshpass -p pw ssh x; docker login -u bob -p pw":                          "sshpass -p REDACTED-SECRET ssh x; docker login -u bob -p REDACTED-SECRET",
		"https://hooks.slack.com/services/T0/B0/abc done":                         "https://hooks.slack.com/REDACTED-SECRET done",
		"'https://discord.com/api/webhooks/12/ab-c'":                              "'https://discord.com/api/webhooks/REDACTED-SECRET'",
		"https://api.telegram.org/bot12:ab/sendMessage":                           "https://api.telegram.org/REDACTED-SECRET",
		"CHAT_WEBHOOK_URL=https://chat.test/x/y":                                  "CHAT_WEBHOOK_URL=REDACTED-SECRET",
		"ask <b.smith+gpu@mail.lab.io>, mailto:zoë@uni.de.":                       "ask <REDACTED-EMAIL>, mailto:REDACTED-EMAIL.",
		"Authorization: Bearer abc.def.ghi":                                       "Authorization: Bearer REDACTED-SECRET",
		`args = ["--api-key", "x y"] # --hf-token abc`:                            `args = ["--api-key", "REDACTED-SECRET"] # --hf-token REDACTED-SECRET`,
		`env = { HF_TOKEN = 'a"b', DB_PASSWORD = "c\"d" }`:                        `env = { HF_TOKEN = 'REDACTED-SECRET', DB_PASSWORD = "REDACTED-SECRET" }`,
		`{"api_key": "abc", "n": 1}`:                                              `{"api_key": "REDACTED-SECRET", "n": 1}`,
		"ggml_FastFuse_v2 --tile=48 at the cafe, 42 times":                        "ggml_REDACTED-1_v2 --REDACTED-2=REDACTED-2 at the REDACTED-3, REDACTED-4 times",
		"Serial Number : 1324520074919, GPU-1c9b2e5a-3b5e-8f7e-1a2b-3c4d5e6f7a8b": "Serial Number : REDACTED-SERIAL-2, REDACTED-SERIAL-1",
	} {
		r := alice()
		got := r.Text(text)
		if got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
		if again := r.Text(got); again != got {
			t.Errorf("redacting twice changed %s into %s", got, again)
		}
	}
}

func TestTextSparesNumbersHashesAndLogs(t *testing.T) {
	for _, text := range []string{
		"3.42 tok/s, 42.5 ms, 1420 tokens, device 0000:42:00.0, editor",
		"sha256 00cafe42aa of r-cafe42cafe42",
		"malice and /srv/people/alicent",
		"print_info: EOS token = 2 '<|im_end|>'", "tokenizer.ggml.bos_token_id u32 = 1", "max_tokens = 512",
		`api_key_env = "MY_API_KEY"`, "--api-key-file keys.txt", "sorted(rows, key=len)", "task-oriented-planning",
		"http://127.0.0.1:8080 with cuRAND 10.3.0.86", "HF_HUB_DISABLE_IMPLICIT_TOKEN=1",
		"docker run -u 1000:1000 -p 8080:8080 --user $(id -u):$(id -g) image@sha256:ab", "-ub 512 -hf owner/repo:Q4_0",
		"git@github.com:a/b.git, ana@example.com, tg64@pp8192, vllm@0.6.1",
	} {
		if got := alice().Text(text); got != text {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestOrdinaryNamesGoOnlyWhereTheyAreNames(t *testing.T) {
	for _, c := range []struct{ user, home, host, text, want string }{
		{"root", "/root", "llama", "the square root, /rootfs, chroot/root, llama-server", ""},
		{"root", "/root", "llama", "/root/m.gguf by root@llama USER=root http://llama:8080", "~/m.gguf by REDACTED-USER@REDACTED-HOST USER=REDACTED-USER http://REDACTED-HOST:8080"},
		{"a", "/home/a", "b70", "a plan, n/a, -a, Arc Pro B70, /mnt/a-disk", ""},
		{"a", "/home/a", "b70", "/home/a/m, /mnt/a/m, hostname=b70", "~/m, /mnt/REDACTED-USER/m, hostname=REDACTED-HOST"},
		{"root", "/root", "vm", "run by user root on host vm", "run by user REDACTED-USER on host REDACTED-HOST"},
		{"max", "/", "strix", "--draft-max 16 on Strix Halo in /usr/lib", ""},
	} {
		want := c.want
		if want == "" {
			want = c.text
		}
		if got := New(Private{Users: []string{c.user}, Homes: []string{c.home}, Hosts: []string{c.host}}).Text(c.text); got != want {
			t.Errorf("user %s:\n got %s\nwant %s", c.user, got, want)
		}
	}
}

const privateRecipe = `name = "fastfuse on bigrig"
[engine]
model = "/srv/people/alice/m.gguf"
url = "http://gpubox:8080"
args = ["--tile", "48", "--api-key", "opensesame"]
env = { FASTFUSE_ON = "1", HF_TOKEN = "xyzzy-token", SPLIT_K = "9" }
`

func privateSet() findings.Set {
	script := staged.Lookup()
	script.Name, script.Waves = "fastfuse on bigrig", 2
	script.Arms[0].Name, script.Arms[1].Name, script.Arms[1].Ending = "fastfuse", "FASTFUSE", " Thanks, alice."
	script.Change = func(run *record.Run) {
		run.Log = "key opensesame, token xyzzy-token, peer gpubox, owner carol"
		run.Identity.Model.Files = []record.File{{Path: "/home/carol/m.gguf"}}
		run.Identity.Engine.Options = map[string]any{"nested": map[string]any{"kernel": []any{"fastfuse", 42.0}}}
		run.Curation.Note = "ask alice"
	}
	e := script.Stage()
	e.Plan.Recipe = privateRecipe
	e.Plan.Arms[0].Engine = record.EngineSpec{URL: "http://gpubox:8080", Args: []string{"--tile", "48", "--api-key", "opensesame"},
		Env: map[string]string{"FASTFUSE_ON": "1", "HF_TOKEN": "xyzzy-token", "SPLIT_K": "9"}}
	return staged.Set(e)
}

func encoded(t *testing.T, value any) string {
	t.Helper()
	raw, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(raw)
}

func TestSetLeavesNothingPrivateAndChangesNoOriginal(t *testing.T) {
	set := privateSet()
	before := encoded(t, set)
	redacted := alice().Set(set, LeaveOut{})
	leaving := strings.ToLower(encoded(t, redacted) + encoded(t, redacted.Results()))
	for _, private := range []string{"alice", "carol", "bigrig", "gpubox", "fastfuse", "--tile", "opensesame", "xyzzy", "split_k"} {
		if at := strings.Index(leaving, private); at >= 0 {
			t.Errorf("%s leaves in …%s…", private, leaving[max(at-60, 0):at+20])
		}
	}
	if encoded(t, set) != before {
		t.Error("redacting changed the records that it was given")
	}
	plan := redacted.Experiments[0].Plan
	if plan.Arms[0].Name == plan.Arms[1].Name || redacted.Runs[1].Arm != plan.Arms[1].Name {
		t.Errorf("arms %q and %q, and a run of %q", plan.Arms[0].Name, plan.Arms[1].Name, redacted.Runs[1].Arm)
	}
	if args := strings.Join(plan.Arms[0].Engine.Args, " "); args != "--REDACTED-2 REDACTED-2 --api-key REDACTED-SECRET" {
		t.Errorf("the arguments lost their shape: %s", args)
	}
	if err := toml.Unmarshal([]byte(plan.Recipe), new(any)); err != nil {
		t.Errorf("the redacted recipe no longer parses: %v\n%s", err, plan.Recipe)
	}
	if redacted.Runs[0].Requests[0].Stated != nil || redacted.Runs[1].Requests[0].Stated == nil {
		t.Error("Stated must mark exactly the requests whose text changed")
	}
}

func TestListedWordsCannotReachAssaysOwnVocabulary(t *testing.T) {
	set := staged.Set(staged.Lookup().Stage())
	r := New(Private{Words: []string{"timed", "finished", "cpu", "user", "stop", "short-decode", "r", "e", "decode_tok_s", "valid", "canaries"}})
	redacted := r.Set(set, LeaveOut{})
	if diff := cmp.Diff(set.Results().Runs[0].Metrics, redacted.Results().Runs[0].Metrics); diff != "" {
		t.Error(diff)
	}
	summary := Value(r, analysis.Summarize(set.Runs[0]))
	if summary.ID != set.Runs[0].ID || summary.Status != analysis.Valid || summary.Value() == nil || summary.Identity.Devices[0].ID != "cpu" {
		t.Errorf("mangled: %+v", summary)
	}
}

func TestLeavingOutTextsKeepsEveryGate(t *testing.T) {
	script := staged.Lookup()
	script.Change = func(run *record.Run) {
		run.Requests[0].Output = strings.Repeat("no ", 100)
		run.Error, run.Log = "the engine died\nlog tail", "verbose: "+run.Requests[1].Prompt.Messages[0].Content+run.Requests[1].Output
	}
	set := staged.Set(script.Stage())
	for leave, gone := range map[LeaveOut]string{{Prompts: true}: "Give me some", {Outputs: true}: "one plain answer", {Logs: true}: "log tail"} {
		redacted := New(Private{}).Set(set, leave)
		if strings.Contains(encoded(t, redacted), gone) {
			t.Errorf("%+v keeps %q", leave, gone)
		}
		if diff := cmp.Diff(set.Results().Runs[0].Gates, redacted.Results().Runs[0].Gates); diff != "" {
			t.Errorf("%+v: %s", leave, diff)
		}
	}
}

func TestTheListIsReadAsWindowsSavesIt(t *testing.T) {
	h := home.Dir(t.TempDir())
	if err := os.WriteFile(h.Redactions(), []byte("\uFEFFfastfuse\r\n\r\n# a comment\r\n  two words \r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	r, err := ForHome(h)
	if err != nil {
		t.Fatal(err)
	}
	if got := r.Text("fastfuse, two  words, # a comment"); got != "REDACTED-1, REDACTED-2  REDACTED-2, # a comment" {
		t.Error(got)
	}
}

func FuzzText(f *testing.F) {
	f.Add(privateRecipe, "fastfuse")
	f.Add("--api-key\x00İ /home/é/ Bearer \xff", "İ")
	f.Fuzz(func(t *testing.T, text, word string) {
		got := New(Private{Users: []string{word}, Words: []string{"zqxjword", word}}).Text(text + " zqxjword")
		if strings.Contains(got, "zqxjword") {
			t.Errorf("a listed word stays in %q", got)
		}
	})
}

func BenchmarkLog(b *testing.B) {
	log := strings.Repeat("slot release: id 0 | task 12 | stop processing: n_tokens = 131, model /home/alice/m.gguf\n", 10_000)
	b.SetBytes(int64(len(log)))
	for b.Loop() {
		alice().Text(log)
	}
}
