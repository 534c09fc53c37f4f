package doc

import (
	"bytes"
	"strings"

	"golang.org/x/net/html"
)

// Statement is something that a page states, under its name.
type Statement struct{ Name, Text string }

// Read returns the statements of a page that HTML wrote, and the rest of its
// visible text, such as the labels of charts.
func Read(page []byte) (statements []Statement, rest []string) {
	tokens := html.NewTokenizer(bytes.NewReader(page))
	var name, closing string // of the open statement, or of an element that shows no text
	var text strings.Builder
	for tokens.Next() != html.ErrorToken {
		token := tokens.Token()
		switch {
		case closing != "" && token.Type == html.TextToken:
			text.WriteString(token.Data)
		case closing != "" && token.Type == html.EndTagToken && token.Data == closing:
			if name != "" {
				statements = append(statements, Statement{name, text.String()})
			}
			closing = ""
			text.Reset()
		case closing == "" && token.Type == html.StartTagToken:
			if name = nameOf(token); name != "" || token.Data == "style" {
				closing = token.Data
			}
		case token.Type == html.TextToken && strings.TrimSpace(token.Data) != "":
			rest = append(rest, strings.TrimSpace(token.Data))
		}
	}
	return statements, rest
}

func nameOf(token html.Token) string {
	for _, a := range token.Attr {
		if a.Key == nameAttribute {
			return a.Val
		}
	}
	return ""
}
