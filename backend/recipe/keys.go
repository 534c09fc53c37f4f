package recipe

import (
	"fmt"
	"slices"
	"strings"

	"assay/internal/suggest"
)

// The keys of each table.
var (
	topKeys    = strings.Fields("version name question notes tags pins engine workload gates experiment arms sweep guards")
	engineKeys = strings.Fields(`kind model draft_model command url args env devices api_key_env headers_env options
		start_timeout_s model_sha256 engine_sha256 quantization`)
	workloadKeys = strings.Fields(`lane suite max_tokens concurrency arrival_rates depths requests_per_level duration_s
		temperature top_p top_k seed ignore_eos ttft_target_ms tpot_target_ms stall_timeout_s first_token_timeout_s telemetry_hz
		context take_turns new_tokens answer_tokens together hold_out_pct hold_out_seed`)
	gateKeys       = strings.Fields("canary_repeats waive")
	experimentKeys = strings.Fields("waves max_waves quick turns slots margin_pct skip_held_out cool_to_c idle_pct max_wait_s")
	sweepKeys      = strings.Fields("args env options model draft_model command exclude")
	armKeys        = slices.Concat([]string{"name", "unset"}, engineKeys)
	guardKeys      = slices.Concat([]string{"name", "metric", "max_loss_pct"}, workloadKeys)
)

// synonyms are what other tools call some keys.
var synonyms = map[string]string{
	"headers": "headers_env", "flags": "args", "arguments": "args", "environment": "env", "type": "kind", "backend": "kind",
	"binary": "command", "cmd": "command", "path": "model", "modelpath": "model", "baseurl": "url", "endpoint": "url",
	"gpu": "devices", "gpus": "devices", "prompts": "suite", "npredict": "max_tokens", "maxnewtokens": "max_tokens",
	"ctx": "context", "ctxsize": "context", "interleave": "take_turns",
	"repeats": "waves", "runs": "waves", "title": "name", "description": "question",
}

// fixForKey says what an unknown key was probably meant to be, or where it belongs.
func fixForKey(key string, known []string) string {
	for _, home := range []struct {
		where string
		keys  []string
	}{
		{"above the first [table]", topKeys},
		{"under [engine]", engineKeys},
		{"under [workload]", workloadKeys},
		{"under [gates]", gateKeys},
		{"under [experiment]", experimentKeys},
		{"under an [[arms]] table", armKeys},
		{"under [sweep]", sweepKeys},
	} {
		if spelled(key, home.keys) != "" {
			return "move it " + home.where
		}
	}
	meant := synonyms[suggest.Fold(key)]
	if !slices.Contains(known, meant) {
		meant = suggest.Closest(key, known)
	}
	if meant != "" {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	return "remove it, or use one of " + strings.Join(known, ", ")
}

// spelled returns the known word that word is, letter case and separators aside.
func spelled(word string, known []string) string {
	word = suggest.Fold(word)
	for _, candidate := range known {
		if suggest.Fold(candidate) == word {
			return candidate
		}
	}
	return ""
}
