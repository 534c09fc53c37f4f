package importer

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// JSON is read in place, as stretches of the file's text, since one object can be the whole of a large file.
// That also lets it take what encoding/json refuses: Python's NaN and Infinity, and trailing commas.

const (
	// maxKeys is far above the 200 or so of the widest real object.
	maxKeys = 10_000
	// maxValues bounds one list and all inside it. MaxBytes of real token times are fewer.
	maxValues = 10_000_000

	jsonSpace = " \t\n"
)

var errCutShort = errors.New("the JSON object is cut short")

// objectEnd is the offset after the JSON object that starts at an offset, or where it breaks off.
func objectEnd(text string, start int) (end int, closed bool) {
	oneALine := strings.HasPrefix(text[start:], `{"`)
	depth := 0
	for at := start; at < len(text); at++ {
		switch text[at] {
		case '"':
			if at = stringEnd(text, at); at == len(text) || text[at] == '\n' {
				return at, false
			}
		case '\n':
			if oneALine && strings.HasPrefix(text[at+1:], `{"`) {
				return at, false // a line of JSON Lines that was cut short
			}
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return at + 1, true
			}
		}
	}
	return len(text), false
}

// stringEnd is the offset of a string's closing quote, or of the end of its line.
func stringEnd(text string, open int) int {
	for at := open + 1; at < len(text); at++ {
		switch text[at] {
		case '\\':
			at++
		case '"', '\n':
			return at
		}
	}
	return len(text)
}

// cutItem parts the inside of an object or a list at its first comma that no string or bracket holds.
func cutItem(inside string) (item, rest string) {
	depth := 0
	for at := 0; at < len(inside); at++ {
		switch inside[at] {
		case '"':
			at = stringEnd(inside, at)
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case ',':
			if depth == 0 {
				return strings.Trim(inside[:at], jsonSpace), strings.TrimLeft(inside[at+1:], jsonSpace)
			}
		}
	}
	return strings.Trim(inside, jsonSpace), ""
}

// between is what a pair of brackets holds.
func between(source string, open, shut byte) (inside string, ok bool) {
	if len(source) < 2 || source[0] != open || source[len(source)-1] != shut {
		return "", false
	}
	return strings.Trim(source[1:len(source)-1], jsonSpace), true
}

// parseObject splits an object into its plain values and those with parts.
func parseObject(source string) (fields, error) {
	object := fields{plain: map[string]string{}, nested: map[string]string{}, decimal: '.'}
	rest, ok := between(source, '{', '}')
	if !ok {
		return object, errors.New("a JSON object was expected")
	}
	for keys := 0; rest != ""; keys++ {
		if keys > maxKeys {
			return object, fmt.Errorf("the JSON object has over %d keys", maxKeys)
		}
		var member string
		if member, rest = cutItem(rest); !object.setMember(member) {
			return object, fmt.Errorf("the JSON is damaged at %q", excerpt(member))
		}
	}
	return object, nil
}

func (f fields) setMember(member string) bool {
	if !strings.HasPrefix(member, `"`) {
		return false
	}
	keyEnd := min(stringEnd(member, 0)+1, len(member))
	key, err := jsonText(member[:keyEnd])
	value, hasColon := strings.CutPrefix(strings.TrimLeft(member[keyEnd:], jsonSpace), ":")
	if value = strings.TrimLeft(value, jsonSpace); err != nil || !hasColon || value == "" {
		return false
	}
	name := columnName(key)
	switch value[0] {
	case '{':
		f.nested[name] = value
		return strings.HasSuffix(value, "}")
	case '[':
		f.nested[name] = value
		return strings.HasSuffix(value, "]")
	case '"':
		text, err := jsonText(value)
		f.plain[name] = trim(text)
		return err == nil
	}
	if value == "null" || value == "NaN" {
		value = ""
	}
	f.plain[name] = value
	return !strings.ContainsAny(value, jsonSpace+`":`)
}

func jsonText(source string) (text string, err error) {
	if inside, quoted := between(source, '"', '"'); quoted && !strings.ContainsAny(inside, `\"`) {
		return inside, nil
	}
	err = json.Unmarshal([]byte(source), &text)
	return text, err
}

// jsonNumber reads a number in a list, which a converter may have put in quotes.
func jsonNumber(source string) (float64, error) {
	value, err := strconv.ParseFloat(strings.Trim(source, `"`), 64)
	if err != nil || !(math.Abs(value) <= maxValue) {
		return 0, errNoNumber
	}
	return value, nil
}

// jsonCount reads a count of tokens in a list; nil for one that no request has.
func jsonCount(source string) (*int, error) {
	value, err := jsonNumber(source)
	switch {
	case err != nil && !isBlank(source):
		return nil, err
	case err != nil || value < 0 || value > maxTokens:
		return nil, nil
	}
	return new(int(value)), nil
}

func jsonSource(source string) (string, error) { return source, nil }

// jsonObject reads an object in a list. A damaged one has no values, which its reader reports.
func jsonObject(source string) (fields, error) {
	object, err := parseObject(source)
	if err != nil {
		return fields{}, nil
	}
	return object, nil
}

// object is the first of the named parts, which is an object itself; empty if there is none.
func (f fields) object(names ...string) fields {
	for _, name := range names {
		if f.has(name) {
			object, _ := parseObject(f.nested[name])
			return object
		}
	}
	return fields{}
}

// list reads a part that is a list of at most limit items. A part that is absent gives nil.
func list[T any](f fields, name string, limit int, read func(string) (T, error)) ([]T, error) {
	if f.nested[name] == "" {
		return nil, nil
	}
	return appendItems(nil, f.nested[name], name, limit, read)
}

func appendItems[T any](items []T, source, name string, limit int, read func(string) (T, error)) ([]T, error) {
	rest, isList := between(source, '[', ']')
	if !isList {
		return nil, fmt.Errorf("%s is not a list", name)
	}
	if strings.Count(source, ",") > maxValues {
		return nil, fmt.Errorf("%s has over %d values", name, maxValues)
	}
	for n := 1; rest != ""; n++ {
		source, rest = cutItem(rest)
		item, err := read(source)
		if err != nil {
			return nil, fmt.Errorf("item %d of %s is of the wrong kind", n, name)
		}
		if items = append(items, item); n > limit {
			return nil, fmt.Errorf("%s has over %d items", name, limit)
		}
	}
	return items, nil
}

// first is the first object of a part that is a list.
func (f fields) first(name string) fields {
	inside, _ := between(f.nested[name], '[', ']')
	source, _ := cutItem(inside)
	object, _ := jsonObject(source)
	return object
}

// samples gives the repetitions behind a figure, or none where one of them is no number.
func (f fields) samples(name string) []float64 {
	samples, _ := list(f, name, maxRows, jsonNumber)
	return samples
}
