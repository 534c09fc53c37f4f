package tomldoc

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Pair is one entry of a table whose order matters.
type Pair struct {
	Key   string
	Value any
}

var bareKey = regexp.MustCompile(`^\w[\w-]*$`)

// Key writes a key, in quotes where it needs them or is a flag.
func Key(key string) string {
	if bareKey.MatchString(key) {
		return key
	}
	return quote(key)
}

// Encode writes a value on one line: a string, number or bool, a slice, a map
// with string keys, or a []Pair. The library's encoder writes only whole
// documents, and with single quotes.
func Encode(value any) string {
	if pairs, ok := value.([]Pair); ok {
		return encodeTable(pairs)
	}
	switch v := reflect.Indirect(reflect.ValueOf(value)); v.Kind() {
	case reflect.Invalid:
		return `""`
	case reflect.String:
		return quote(v.String())
	case reflect.Float64:
		return strconv.FormatFloat(v.Float(), 'f', -1, 64)
	case reflect.Slice:
		items := make([]string, v.Len())
		for i := range items {
			items[i] = Encode(v.Index(i).Interface())
		}
		return "[" + strings.Join(items, ", ") + "]"
	case reflect.Map:
		entries := map[string]any{}
		for key, entry := range v.Seq2() {
			entries[key.String()] = entry.Interface()
		}
		var pairs []Pair
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			pairs = append(pairs, Pair{key, entries[key]})
		}
		return encodeTable(pairs)
	default:
		return fmt.Sprint(v.Interface())
	}
}

func encodeTable(pairs []Pair) string {
	if len(pairs) == 0 {
		return "{}"
	}
	entries := make([]string, len(pairs))
	for i, pair := range pairs {
		entries[i] = Key(pair.Key) + " = " + Encode(pair.Value)
	}
	return "{ " + strings.Join(entries, ", ") + " }"
}

// Lines writes each pair on a line of its own.
func Lines(pairs []Pair) string {
	var text strings.Builder
	for _, pair := range pairs {
		text.WriteString(Key(pair.Key) + " = " + Encode(pair.Value) + "\n")
	}
	return text.String()
}

var escapes = map[rune]string{'"': `\"`, '\\': `\\`, '\n': `\n`, '\t': `\t`}

func quote(text string) string {
	isControl := func(r rune) bool { return r < ' ' || r == 0x7f }
	text = strings.ToValidUTF8(text, "\uFFFD")
	// JSON and patterns read better without escapes.
	if strings.ContainsAny(text, `"\`) && !strings.Contains(text, "'") && !strings.ContainsFunc(text, isControl) {
		return "'" + text + "'"
	}
	var quoted strings.Builder
	for _, r := range text {
		switch escape, ok := escapes[r]; {
		case ok:
			quoted.WriteString(escape)
		case isControl(r):
			fmt.Fprintf(&quoted, `\u%04X`, r)
		default:
			quoted.WriteRune(r)
		}
	}
	return `"` + quoted.String() + `"`
}
