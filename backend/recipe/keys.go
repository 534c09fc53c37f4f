package recipe

import (
	"fmt"
	"slices"
	"strings"

	"assay/internal/suggest"
)

// The names that each table takes.
var (
	topKeys        = append(topTable.names(), "engine", "workload", "gates", "experiment", "arms", "sweep", "guards", "parity", "fidelity")
	engineKeys     = engineTable.names()
	workloadKeys   = workloadTable.names()
	gateKeys       = gatesTable.names()
	experimentKeys = experimentTable.names()
	fidelityKeys   = fidelityTable.names()
	sweepKeys      = sweepTable.names()
	armKeys        = slices.Concat(armsTable.names(), engineKeys)
	guardKeys      = slices.Concat(guardsTable.names(), workloadKeys)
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
		{"under [fidelity]", fidelityKeys},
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
