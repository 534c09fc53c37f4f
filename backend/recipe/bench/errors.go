package bench

import (
	"strings"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/internal/fault"
)

// flagOfKey names the flag that sets a key of the recipe.
var flagOfKey = map[string]string{
	"depths": "-d", "new_tokens": "-p", "answer_tokens": "-n", "together": "-pg", "requests_per_level": "-r",
	"kind": "--kind", "command": "--command", "build": "--engine",
	"url": "--url", "waves": "--waves", "tokens": "--quality-tokens",
	"suite": "--suite", "api_key_env": "--api-key-env", "waive": "--waive", "max_tokens": "-n",
	"start_timeout_s": "--start-timeout", "stall_timeout_s": "--stall-timeout",
	"first_token_timeout_s": "--first-token-timeout", "max_kld": "--max-kld",
}

// inFlagWords turns the advice that Assay gives the author of a recipe into advice for a command line.
var inFlagWords = strings.NewReplacer(
	`api_key_env = "MY_API_KEY"`, "--api-key-env MY_API_KEY",
	"api_key_env", "--api-key-env",
	"start_timeout_s", "--start-timeout",
	"stall_timeout_s", "--stall-timeout",
	"first_token_timeout_s", "--first-token-timeout",
	`add "model" to waive under [gates]`, "add --waive model",
	" as command", " with --command",
	"give url to", "give --url to",
	`url = "http://127.0.0.1:8080"`, "--url http://127.0.0.1:8080",
	`args = ["--port", "{port}"]`, "-- --port {port}",
	"or a command to", "or --command to",
	"with the key model", "with -m",
	"Set temperature under [workload] instead.", "To sample, write a recipe with --save, and set it there.",
)

// TextInFlags rewords a message for someone who gave flags, and saw no recipe.
func TextInFlags(text string) string { return inFlagWords.Replace(text) }

// ResultsInFlags does that to what results say of their failures.
func ResultsInFlags(results findings.Results) {
	for i := range results.Runs {
		run := &results.Runs[i]
		if run.Error != nil {
			run.Error = new(TextInFlags(*run.Error))
		}
		for j := range run.Gates {
			run.Gates[j].Reason = TextInFlags(run.Gates[j].Reason)
		}
		for j := range run.Warnings {
			run.Warnings[j] = TextInFlags(run.Warnings[j])
		}
		limitsInFlags(run.Limits)
	}
	for _, outcome := range results.Experiments {
		for _, arm := range outcome.Arms {
			limitsInFlags(arm.Limits)
		}
	}
}

func limitsInFlags(limits []analysis.Limit) {
	for i := range limits {
		limits[i].Text = TextInFlags(limits[i].Text)
	}
}

// InFlags moves an error's problems from the lines of a recipe that the user never saw to the flags that wrote them.
func InFlags(err error) error {
	for _, problem := range fault.Inputs(err) {
		if problem.File != "" {
			continue
		}
		problem.Line, problem.Problem, problem.Fix = 0, TextInFlags(problem.Problem), TextInFlags(problem.Fix)
		if !strings.HasPrefix(problem.Key, "-") {
			key, _, _ := strings.Cut(problem.Key[strings.LastIndexByte(problem.Key, '.')+1:], "[")
			problem.Key = flagOfKey[key]
		}
		if problem.Key != "" && problem.Key != "--command" && !strings.HasPrefix(problem.Problem, problem.Key) {
			problem.Problem = problem.Key + ": " + problem.Problem
		}
	}
	return err
}
