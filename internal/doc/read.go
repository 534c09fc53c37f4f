package doc

import (
	"bytes"
	"strings"

	"golang.org/x/net/html"
)

// Claim is something that a page states, under its name.
type Claim struct{ Name, Text string }

// Read returns the claims of a page that HTML wrote, and the rest of its
// visible text, such as the labels of charts.
func Read(page []byte) (claims []Claim, rest []string) {
	tokens := html.NewTokenizer(bytes.NewReader(page))
	var name, closing string // of the open claim, or of an element that shows no text
	var text strings.Builder
	for tokens.Next() != html.ErrorToken {
		token := tokens.Token()
		switch {
		case closing != "" && token.Type == html.TextToken:
			text.WriteString(token.Data)
		case closing != "" && token.Type == html.EndTagToken && token.Data == closing:
			if name != "" {
				claims = append(claims, Claim{name, text.String()})
			}
			closing = ""
			text.Reset()
		case closing == "" && token.Type == html.StartTagToken:
			if name = claimName(token); name != "" || token.Data == "style" {
				closing = token.Data
			}
		case token.Type == html.TextToken && strings.TrimSpace(token.Data) != "":
			rest = append(rest, strings.TrimSpace(token.Data))
		}
	}
	return claims, rest
}

func claimName(token html.Token) string {
	for _, a := range token.Attr {
		if a.Key == claimAttribute {
			return a.Val
		}
	}
	return ""
}
