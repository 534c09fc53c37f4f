package recipe

import "fmt"

// KeyTables lists every key of a recipe. The parser takes no other, and the manual's list is written from it.
var KeyTables = []KeyTable{
	topTable, engineTable, workloadTable, gatesTable, experimentTable, armsTable, sweepTable, guardsTable,
	parityTable, fidelityTable,
}

// KeyTable is one table of a recipe.
type KeyTable struct {
	Heading, About string
	Keys           []Key
}

// Key is one key of a table. Its texts are Markdown.
type Key struct {
	Name, Default, About string
}

func (t KeyTable) names() []string {
	names := make([]string, len(t.Keys))
	for i, key := range t.Keys {
		names[i] = key.Name
	}
	return names
}

const required = "required"

var topTable = KeyTable{Heading: "Top level", Keys: []Key{
	{"version", "1", "The version of this format."},
	{"name", required, "Shown with the results."},
	{"question", "", "Shown with the results."},
	{"notes", "", "Kept with every run."},
	{"tags", "", "Kept with every run."},
	{"pins", "", "Your own facts for each run's identity: `{ patch = \"3f2a9c1\" }`."},
	{"limits", "", "Your own sentences on what the numbers do not establish. They are shown with them."},
	{"attach", "", "Text files to [keep with the results](../trend.md#keep-what-you-changed)."},
}}

var engineTable = KeyTable{Heading: "[engine]", Keys: []Key{
	{"kind", required, "One of the [engines](../engines.md)."},
	{"model", required, "A file, a folder of safetensors, `hf:OWNER/REPO/FILE`, or a name that the server knows."},
	{"draft_model", "", "A model that drafts for speculation, named in the same way."},
	{"command", "the kind's usual program",
		"The program, or a list that ends in it: `[\"numactl\", \"llama-server\"]`."},
	{"build", "", "A [kept build, a release or a program](../builds.md), in place of the engine in `command`."},
	{"url", "", "A running server to attach to. It excludes `command`, `args` and `env`, which could not reach it."},
	{"args", "", "One string an argument, never passed through a shell. `-m` and `-hf` are refused: use `model`."},
	{"env", "", "Variables for the engine."},
	{"devices", "the engine's choice", "What one launch uses, by the ids of `assay probe`. Several split a model."},
	{"api_key_env", "", "The name of the variable that holds the API key."},
	{"headers_env", "", "Further headers, each from a variable: `{ X-Team = \"MY_VARIABLE\" }`."},
	{"options", "", "Settings sent by request, such as Ollama's `num_ctx`. Sampling and length are refused here."},
	{"start_timeout_s", "600", "How long the engine may take to get healthy."},
	{"model_sha256", "", "Refuses any other model file."},
	{"engine_sha256", "", "Refuses any other program."},
	{"quantization", "", "Refuses a model of any other quantization."},
}}

var workloadTable = KeyTable{Heading: "[workload]", Keys: []Key{
	{"lane", "`short-decode`",
		"A [lane](metrics.md#lanes). Without it, a key or a suite of one lane chooses that lane."},
	{"suite", "the lane's own", "A built-in [suite](../suites.md), a file or a folder."},
	{"max_tokens", fmt.Sprint(defaultMaxTokens, "; 256 in a conversation"), "The most tokens of one answer."},
	{"concurrency", "1; `[1, 2, 4, 8]` in its lane", "Simultaneous chats. Each value of a list is a level."},
	{"arrival_rates", "", "Poisson arrivals a second, in place of `concurrency`."},
	{"depths", "`[512, 2048, 8192, 32768]`; `[0]` in the depth lane",
		"The prompt tokens of the ladder, or those already in the context (bench's `-d`)."},
	{"requests_per_level", fmt.Sprint("every prompt, or 30 s of arrivals; ", defaultRepetitions, " in the depth lane"),
		"Development requests (bench's `-r`). Held-out ones are added in proportion."},
	{"duration_s", "one pass", "Of each launch of a soak. For load cycles, leave it out and raise `waves`."},
	{"temperature", "0, which is greedy", "For sampling."},
	{"top_p", "", "For sampling."},
	{"top_k", "", "For sampling."},
	{"seed", "", "For sampling."},
	{"ignore_eos", "`false`", "Forces the length, which makes the run `diagnostic`."},
	{"ttft_target_ms", "", "A request that waits longer for its first token is not goodput."},
	{"tpot_target_ms", "", "A request that takes longer for each token is not goodput."},
	{"stall_timeout_s", fmt.Sprint(defaultStallTimeoutS),
		"The longest silence between two tokens. 0 waits for ever."},
	{"first_token_timeout_s", "", "The longest wait for the first token. By default [it grows with the prompt](../engines.md#timeouts)."},
	{"telemetry_hz", fmt.Sprint(defaultTelemetryHz), "Readings of the sensors a second. 0 samples nothing."},
	{"context", "8192, or an arm's smaller one",
		"The engine's context in a [conversation](../conversations.md). The built-in ones grow to it."},
	{"take_turns", "1", "So many conversations alternate, one request at a time, which is what evicts a cache."},
	{"new_tokens", fmt.Sprint(defaultNewTokens), "Tokens to read at each depth (bench's `-p`). 0 is no test."},
	{"answer_tokens", fmt.Sprint(defaultAnswerTokens), "Tokens to write at each depth (bench's `-n`). 0 is no test."},
	{"together", "", "Both in one request (bench's `-pg`), as pairs: `[[512, 128]]`."},
	{"hold_out_pct", "", "Holds out that share of a suite without workloads, by lot."},
	{"hold_out_seed", "0", "The lot follows from this and the texts, not from their order."},
}}

var gatesTable = KeyTable{Heading: "[gates]", Keys: []Key{
	{"canary_repeats", "1", "How often each canary is asked. 0 asks none."},
	{"canaries", "", "A suite file of your own canaries, each with an `expect`. They follow the built-in ones."},
	{"waive", "",
		"Any [gates](../metrics.md#gates), such as `\"canaries\"`. A waived one still runs and shows."},
}}

var experimentTable = KeyTable{Heading: "[experiment]", Keys: []Key{
	{"waves", "1 for one arm, else `\"auto\"`",
		"Launches of each arm in each slot. `\"auto\"` [stops early](../method.md#stopping-early)."},
	{"max_waves", fmt.Sprint(defaultMaxWaves), "The most that `\"auto\"` runs; at least 3."},
	{"quick", "`false`", "[Spends tokens on the headline](../method.md#quick-experiments)."},
	{"turns", "`\"auto\"`",
		"`\"launch\"` or `\"prompt\"`. The default [alternates by prompt](../method.md#turns-by-prompt) where that is safe."},
	{"slots", "",
		"Like sets of devices that run at once, in place of `devices`: `[[\"0000:23:00.0\"], [\"0000:27:00.0\"]]`."},
	{"margin_pct", "1", "The change within which two arms are equivalent."},
	{"skip_held_out", "`true` for a sweep", "Leaves held-out workloads unrun."},
	{"cool_to_c", "", "Each launch waits until its devices are this cool."},
	{"idle_pct", "", "Each launch waits until the load of its devices and of the CPU is this low."},
	{"max_wait_s", "600", "The longest such wait. Then, or without a sensor, the launch goes ahead with a warning."},
}}

var armsTable = KeyTable{Heading: "[[arms]]", About: "An arm also takes every key of `[engine]`.", Keys: []Key{
	{"name", "", "Shown with its results."},
	{"hold_still", "`false`", "Sends a [conversation's](../conversations.md#prove-the-fix) changing text, such as a clock, as it first was."},
	{"unset", "",
		"Flags, variables, options or `\"draft_model\"` to leave out. One that `[engine]` lacks is an error."},
}}

var sweepTable = KeyTable{Heading: "[sweep]", About: "Each combination becomes an arm beside the control.", Keys: []Key{
	{"args", "", "A list of values for each flag. `true` gives the flag bare, and `false` leaves it out. " +
		"`\"-ctk -ctv\"` gives two flags each value together."},
	{"env", "", "A list of values for each variable."},
	{"options", "", "A list of values for each option."},
	{"model", "", "A list of models."},
	{"draft_model", "", "A list of draft models."},
	{"command", "", "A list of programs."},
	{"build", "", "A list of builds."},
	{"exclude", "", "Combinations to leave out. Each may name only some axes, and a list of values for each."},
}}

var guardsTable = KeyTable{Heading: "[[guards]]", About: "A guard also takes every key of `[workload]`.", Keys: []Key{
	{"name", "the lane", "Shown with its result."},
	{"metric", "the lane's own", "The [metric](metrics.md) that a tuning's winner must not make worse."},
	{"max_loss_pct", "1", "The winner is rejected if its measured loss is larger."},
}}

var fidelityTable = KeyTable{
	Heading: "[fidelity]", About: "With this table, each arm is [scored against a reference](../fidelity.md).",
	Keys: []Key{
		{"reference", "the control", "An arm, or a model file that is launched as the control is."},
		{"tokens", fmt.Sprint(FidelityTokens), "The positions to score at each depth, held-out text included."},
		{"depths", "the workload's own", "The tokens in the context before those that are scored."},
		{"max_kld", "", "The most mean KL divergence that passes the `fidelity` gate. A lossy arm is kept only under one."},
	},
}
