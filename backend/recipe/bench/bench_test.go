package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/recipe"
	"assay/backend/record"
	"assay/internal/fault"
)

func planOf(line string) (record.Plan, error) {
	request, err := Parse(strings.Fields(line))
	if err != nil {
		return record.Plan{}, err
	}
	return request.Plan()
}

func TestFlagsBecomeArms(t *testing.T) {
	for line, want := range map[string]string{
		"m.gguf":                                    "m: ",
		"-m m.gguf -ngl 99 -fa 0,1":                 "-fa 0: -ngl 99 -fa off | -fa 1: -ngl 99 -fa on",
		"m.gguf -ub 128-512*2":                      "-ub 128: -ub 128 | -ub 256: -ub 256 | -ub 512: -ub 512",
		"m.gguf -t 2-5+2 --threads 2,7":             "-t 2: -t 2 | -t 4: -t 4 | -t 7: -t 7",
		"-m a.gguf,b.gguf -mmp 0 -nkvo 1":           "a: --no-mmap --no-kv-offload | b: --no-mmap --no-kv-offload",
		"/x/m.gguf /y/m.gguf -ngl -1":               "/x/m.gguf: -ngl 999 | /y/m.gguf: -ngl 999",
		"m.gguf -ngl 9 -fitt 0,512":                 "-fitt 0: -ngl 9 --fit off | -fitt 512: --fit-target 512",
		"m.gguf -ngl 9 -fitc 256,8192":              "-fitc 256:  | -fitc 8192: --ctx-size 8192",
		"m.gguf -mmp 1 --no-warmup":                 "m: --mmap",
		"m.gguf -ts 3/1 -dev CUDA0/CUDA1,auto":      "-dev CUDA0/CUDA1: -ts 3,1 -dev CUDA0,CUDA1 | -dev auto: -ts 3,1",
		"m.gguf -ot ,up=CPU;down=CPU":               "without -ot:  | -ot up=CPU;down=CPU: -ot up=CPU,down=CPU",
		"m.gguf --vary --spec-type=,ngram-mod":      "without --spec-type:  | --spec-type ngram-mod: --spec-type ngram-mod",
		"m.gguf --vary=swa-full -- -c 9 --jinja":    "without swa-full: -c 9 --jinja | swa-full: -c 9 --jinja --swa-full",
		"m.gguf --vary tb=1-2 -- --threads-batch 8": "tb 1: -tb 1 | tb 2: -tb 2",
		"m.gguf --vary GGML_X=0,1":                  "GGML_X 0: GGML_X=0 | GGML_X 1: GGML_X=1",
		"--url http://127.0.0.1:1":                  "server: ",
	} {
		plan, err := planOf(line)
		var arms []string
		for _, arm := range plan.Arms {
			settings := arm.Engine.Args
			for name, value := range arm.Engine.Env {
				settings = append(settings, name+"="+value)
			}
			arms = append(arms, arm.Name+": "+strings.Join(settings, " "))
		}
		if got := strings.Join(arms, " | "); err != nil || got != want || plan.Waves != 1 {
			t.Errorf("%s\n got %s (%d waves, error %v)\nwant %s", line, got, plan.Waves, err, want)
		}
	}
}

func TestLengthsBecomeTests(t *testing.T) {
	for line, want := range map[string]string{
		"":                        "5 pp512, 5 tg128",
		"-d 4096,0 -r 2":          "2 pp512, 2 tg128, 2 pp512 @ d4096, 2 tg128 @ d4096",
		"-p 64,128 -n 0":          "5 pp64, 5 pp128",
		"-p 0 -n 0 -pg 256,32":    "5 pp256+tg32",
		"-p 0 --n_gen=16,32 -r 1": "1 tg16, 1 tg32",
	} {
		plan, err := planOf("m.gguf " + line)
		var tests []string
		for _, batch := range recipe.Batches(plan) {
			tests = append(tests, fmt.Sprint(len(batch.Prompts), " ", batch.Level.TestName(batch.Prompts[0].Workload)))
		}
		if got := strings.Join(tests, ", "); err != nil || got != want {
			t.Errorf("%s: got %s (%v), want %s", line, got, err, want)
		}
	}
}

func TestWhatCannotBeHonouredIsRefusedByName(t *testing.T) {
	for line, flag := range map[string]string{
		"--suite agent -p 8": "-p", "--suite agent -d 9": "-d", "--suite nope": "--suite",
		"--api-key-env sk-1": "--api-key-env", "--stall-timeout soon": "--stall-timeout",
		"--delay 5": "--delay", "-embd 1": "-embd", "--nonsense": "--nonsense",
		"-p": "-p", "-fa -d 0": "-fa", "-fa 2": "-fa", "-p 512-128": "-p", "-ub 0-8*2": "-ub", "-d -1": "-d", "-d 1-999": "-d",
		"-n 1": "-n", "-p 0 -n 0": "-p", "-pg 5": "-pg", "-r 0": "-r", "-mmp yes": "-mmp", "--kind nope": "--kind",
		"--kind ollama -ngl 9": "-ngl", "--url http://127.0.0.1:1 -t 2": "-t", "--waves many": "--waves",
		"-t 1-20 -b 1-20": "-b", "-p 1-64 -n 2-64 -d 0-63 -r 1000": "-r",
	} {
		_, err := planOf("m.gguf " + line)
		if problems := fault.Inputs(err); len(problems) == 0 || problems[0].Key != flag || problems[0].Line != 0 || problems[0].Fix == "" {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestFlashAttentionIsLeftOnlyWhereNothingBearsOnIt(t *testing.T) {
	t.Setenv("LLAMA_ARG_FLASH_ATTN", "")
	for line, want := range map[string]bool{
		"-ngl 99 -ctv f16": true, "-fa 1": false, "-- --flash-attn on": false, "--vary fa=on,off": false,
		"-ctv q8_0": false, "--kind ollama": false, "--url http://127.0.0.1:1": false,
	} {
		if request, err := Parse(strings.Fields(line)); err != nil || request.LeavesFlashAttention() != want {
			t.Errorf("%s: not %v (%v)", line, want, err)
		}
	}
}

func TestAForksFlagsPassToAServerThatListsThem(t *testing.T) {
	listed := map[string]bool{"-mla": false, "-rtr": false, "-no-fmoe": false, "-ser": false, "-cmoe": false, "-tb": true}
	for line, want := range map[string]string{
		"m.gguf -mla 0,3":        "-mla 0 | -mla 3",
		"m.gguf -rtr 0,1 -tb 4":  "-tb 4 | -rtr -tb 4",
		"m.gguf -fmoe 0,1":       "-no-fmoe | ",
		"-cmoe m.gguf -ser 7,1":  "-cmoe -ser 7,1",
		"m.gguf -amb 512":        "refused",
		"m.gguf -fmoe sometimes": "refused",
	} {
		plan, err := lo.Must(Parse(strings.Fields(line))).WithServerFlags(listed).Plan()
		arms := lo.Map(plan.Arms, func(arm record.Arm, _ int) string { return strings.Join(arm.Engine.Args, " ") })
		if got := lo.Ternary(err == nil, strings.Join(arms, " | "), "refused"); got != want {
			t.Errorf("%s: got %q (%v), want %q", line, got, err, want)
		}
	}
}

func TestASuitesKindChoosesTheLane(t *testing.T) {
	t.Chdir(t.TempDir())
	lo.Must0(os.WriteFile("prompts.jsonl", []byte(`{"prompt": "Describe a harbour."}`), 0o600))
	lo.Must0(os.WriteFile("chats.jsonl", []byte(`{"turns": ["Where?", "How far?"]}`), 0o600))
	for name, want := range map[string]record.Lane{
		"prompts.jsonl": record.ShortDecode, "chats.jsonl": record.Conversation,
		"everyday": record.ShortDecode, "agent": record.Conversation, "ladder": record.LongContext, "passages": record.Depth,
	} {
		plan, err := planOf("m.gguf -n 40 --suite " + name)
		if err != nil || plan.Workload.Lane != want || plan.Workload.MaxTokens != 40 {
			t.Errorf("%s: lane %s, answers of %d, error %v", name, plan.Workload.Lane, plan.Workload.MaxTokens, err)
		}
	}
}

func TestCommasInATensorSplitGetAHint(t *testing.T) {
	for value, hinted := range map[string]bool{"50,50": true, "50/50": false, "1/1,3/1": false} {
		notes := strings.Join(lo.Must(Parse([]string{"-ts", value})).Notes, "")
		if strings.Contains(notes, "write -ts 50/50") != hinted || (notes != "") != hinted {
			t.Errorf("-ts %s: %q", value, notes)
		}
	}
}
