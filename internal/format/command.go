package format

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/kballard/go-shellquote"
)

// marks stand for a port, a masked secret and a home folder, and read best unescaped.
var marks = strings.NewReplacer(`\{port}`, "{port}", `\*\*\*`, "***", `\~/`, "~/")

// Command quotes words as a shell needs. It spells out any character that does
// not print, which could otherwise hide a part of the command.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if strings.ContainsFunc(word, func(c rune) bool { return !unicode.IsPrint(c) }) {
			escaped := strconv.QuoteToASCII(word)
			quoted[i] = "$'" + strings.ReplaceAll(escaped[1:len(escaped)-1], "'", `\'`) + "'"
		} else if quoted[i] = shellquote.Join(word); !strings.Contains(word, `\`) {
			quoted[i] = marks.Replace(quoted[i])
		}
	}
	return strings.Join(quoted, " ")
}

// CommandLine is a command after its environment settings.
func CommandLine(env map[string]string, words []string) string {
	var line strings.Builder
	for _, name := range slices.Sorted(maps.Keys(env)) {
		line.WriteString(name + "=" + Command(env[name]) + " ")
	}
	return line.String() + Command(words...)
}
