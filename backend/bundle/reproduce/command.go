package reproduce

import (
	"slices"
	"strings"

	"assay/internal/format"
)

// withoutRedacted drops the variables and flags of a command whose values are gone, as in
// "env HF_TOKEN=REDACTED-SECRET llama-server" and "docker run -e HF_TOKEN=REDACTED-SECRET".
// A redacted program or path stays, since no command runs without it.
func (p *proposer) withoutRedacted(command []string) (kept []string) {
	for i, word := range command {
		name, _, assigns := strings.Cut(word, "=")
		assigns = assigns && !strings.ContainsAny(name, " /")
		flag := ""
		if last := len(kept) - 1; last > 0 && strings.HasPrefix(kept[last], "-") && kept[last] == command[i-1] && !strings.Contains(kept[last], "=") {
			flag = kept[last]
		}
		isValue := flag != "" && !strings.HasPrefix(word, "-") && !strings.ContainsAny(word, " /")
		if assigns {
			isValue = slices.Contains([]string{"-e", "--env", "--setenv"}, flag)
		}
		switch {
		case i == 0 || !isRedacted(word) || !assigns && !isValue:
			kept = append(kept, word)
		case isValue:
			kept = kept[:len(kept)-1]
			p.change("%s is left out of the command, because it was redacted.", format.Command(flag, word))
		default:
			p.change("%s is left out of the command, because it was redacted.", format.Command(word))
		}
	}
	return kept
}
