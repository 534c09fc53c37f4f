package bench

import (
	"fmt"
	"strings"
	"testing"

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
		"/x/m.gguf /y/m.gguf -ngl -1":               "/x/m.gguf: -ngl -1 | /y/m.gguf: -ngl -1",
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
		"--no-warmup": "--no-warmup", "--delay 5": "--delay", "-embd 1": "-embd", "--nonsense": "--nonsense",
		"-p": "-p", "-fa -d 0": "-fa", "-fa 2": "-fa", "-p 512-128": "-p", "-ub 0-8*2": "-ub", "-d -1": "-d", "-d 1-999": "-d",
		"-n 1": "-n", "-p 0 -n 0": "-p", "-pg 5": "-pg", "-r 0": "-r", "-mmp yes": "-mmp", "--kind nope": "--kind",
		"--kind ollama -ngl 9": "-ngl", "--url http://127.0.0.1:1 -t 2": "-t", "--waves many": "--waves",
		"-t 1-20 -b 1-20": "-b",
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
