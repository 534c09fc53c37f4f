package edit

import (
	"strings"

	"github.com/samber/lo"

	"assay/internal/flags"
	"assay/internal/secret"
)

// pastedComment is one of the user's own comments.
type pastedComment struct {
	flag string // the last one before it on its line, if any
	text string
}

// commentsIn finds the comments of a script, a unit or a compose file, and masks their secrets.
func commentsIn(pasted string) []pastedComment {
	var found []pastedComment
	for line := range strings.Lines(pasted) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "; ") {
			line = "#" + line[1:]
		}
		var text string
		code := rewriteUnquoted(line, func(before byte, rest string) (string, int) {
			written := comment.FindString(rest)
			if !isBlank(before) || written == "" || strings.HasPrefix(rest, "#!") {
				return "", 0
			}
			text = strings.Trim(written, "`# \t")
			return "", len(rest)
		})
		if text != "" {
			flag, _, _ := lo.FindLastIndexOf(strings.Fields(code), flags.IsName)
			flag, _, _ = strings.Cut(flag, "=")
			found = append(found, pastedComment{flag, secret.MaskText(text)})
		}
	}
	return found
}

// tomlComment keeps a text on its line.
func tomlComment(text string) string {
	isControl := func(r rune) bool { return r <= ' ' || r == 0x7f }
	return "# " + strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, ""), isControl), " ")
}
