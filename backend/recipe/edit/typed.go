package edit

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"assay/backend/adapter"
)

// rewriteUnquoted offers rewrite each place outside quotes, with the byte before it (a line feed at the start).
// rewrite says what replaces how many bytes there, or 0 to leave the place alone.
func rewriteUnquoted(text string, rewrite func(before byte, rest string) (with string, length int)) string {
	var out strings.Builder
	before, quote := byte('\n'), byte(0)
	for text != "" {
		with, length := "", 0
		if quote == 0 {
			with, length = rewrite(before, text)
		}
		if length == 0 {
			switch length = 1; {
			case text[0] == '\\' && quote != '\'':
				length = min(2, len(text))
			case text[0] == quote:
				quote = 0
			case quote == 0 && (text[0] == '\'' || text[0] == '"'):
				quote = text[0]
			}
			with = text[:length]
		}
		out.WriteString(with)
		before, text = text[length-1], text[length:]
	}
	return out.String()
}

func isBlank(b byte) bool { return b == ' ' || b == '\t' || b == '\n' }

func singleQuoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// quoteJSON protects JSON that was written bare, whose quotes a shell would take for its own.
func quoteJSON(before byte, rest string) (string, int) {
	var value json.RawMessage
	if !isBlank(before) && before != '=' || rest[0] != '{' && rest[0] != '[' ||
		json.NewDecoder(strings.NewReader(rest)).Decode(&value) != nil {
		return "", 0
	}
	return singleQuoted(string(value)), len(value)
}

// words splits what was typed in a field as a shell would, or at blanks while a quote is still open.
// Bare JSON keeps its quotes, and a pattern its backslashes.
func words(text string) []string {
	split, err := shellquote.Split(rewriteUnquoted(text, func(before byte, rest string) (string, int) {
		if len(rest) > 1 && rest[0] == '\\' && !strings.ContainsAny(rest[1:2], " \t\n'\"\\") {
			return `\\`, 1
		}
		return quoteJSON(before, rest)
	}))
	if err != nil {
		return strings.Fields(text)
	}
	return split
}

// placeholderMark starts what stands for a value of the reader's own, such as <path to model>.
const placeholderMark = "\ue000"

var (
	typography = strings.NewReplacer("\r\n", "\n", "\u00a0", " ", "\u200b", "", "“", `"`, "”", `"`, "‘", "'", "’", "'",
		"\u2010", "-", "\u2011", "-", placeholderMark, "")
	longDash = regexp.MustCompile(`(^|\s)-?[–—−]+-?([\w-]*)`)
	// windowsPath would lose its backslashes to the shell's rules.
	windowsPath = regexp.MustCompile(`\b[A-Za-z]:(?:\\[^\s\\]+)+`)
	promptSign  = regexp.MustCompile("(?m)^\\s*(\\$ |```\\w*$)")
	commentLine = regexp.MustCompile(`^[ \t]*#.*\n?`)
	// A comment beside a flag may stand before the backslash, or in backquotes.
	comment     = regexp.MustCompile("^(?:`#[^`\n]*`|#(?:.*[^\\\\\\s])?)")
	placeholder = regexp.MustCompile(`^(?:<[A-Za-z](?:[^<>\n]*[^<>\s])?>|\[(?:--?[A-Za-z][^\[\]\n]*|[A-Za-z][\w .-]+)\]\B)`)
	// Pasting leaves blanks after a backslash or joins the lines, and Windows continues one with ^ or a backtick.
	continuation = regexp.MustCompile("(\\\\| \\^| `)[ \t]*\n| \\\\ ")
)

// asShell turns a command as people publish it into what they meant a shell to read.
func asShell(text string) string {
	text = longDash.ReplaceAllStringFunc(typography.Replace(text), func(match string) string {
		parts := longDash.FindStringSubmatch(match)
		return parts[1] + dashesOf(parts[2]) + parts[2]
	})
	text = windowsPath.ReplaceAllStringFunc(text, func(path string) string { return strings.ReplaceAll(path, `\`, "/") })
	text = rewriteUnquoted(promptSign.ReplaceAllString(text, ""), func(before byte, rest string) (string, int) {
		if line := commentLine.FindString(rest); before == '\n' && line != "" {
			return "", len(line)
		}
		if beside := comment.FindString(rest); isBlank(before) && beside != "" {
			return "", len(beside)
		}
		if name := placeholder.FindString(rest); name != "" && (name[0] == '<' || isBlank(before)) {
			return singleQuoted(placeholderMark + name), len(name)
		}
		return quoteJSON(before, rest)
	})
	return continuation.ReplaceAllString(text, " ")
}

// dashesOf says what a long dash before a name was: blogs make one of a single hyphen, and of two.
func dashesOf(name string) string {
	isShort := slices.ContainsFunc(adapter.All, func(engine *adapter.Engine) bool { return engine.Flags["-"+name] != "" })
	if isShort || len(name) == 1 || name == "it" || plainNumber.MatchString(name) {
		return "-"
	}
	return "--"
}
