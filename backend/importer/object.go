package importer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

const (
	// maxKeys is far above the 200 or so of the widest real object.
	maxKeys = 10_000
	// maxValues bounds one list and all inside it. MaxBytes of real token times are fewer.
	maxValues = 10_000_000
)

// pythonWords are what Python's json module writes for numbers that JSON lacks.
var pythonWords = [...]struct{ word, json string }{{"NaN", "null"}, {"-Infinity", "null"}, {"Infinity", "null"}}

// objectAt returns the JSON object that starts at an offset, with Python's words
// replaced and trailing commas dropped, and the offset after it. The source is nil for one that never closes.
func objectAt(text string, start int) (source []byte, end int) {
	oneALine := strings.HasPrefix(text[start:], `{"`)
	depth, copied := 0, start
	for at := start; at < len(text); at++ {
		switch text[at] {
		case '"':
			if at = stringEnd(text, at); at == len(text) || text[at] == '\n' {
				return nil, at
			}
		case '\n':
			if oneALine && strings.HasPrefix(text[at+1:], `{"`) {
				return nil, at // a line of JSON Lines that was cut short
			}
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return append(source, text[copied:at+1]...), at + 1
			}
		case ',':
			if rest := strings.TrimLeft(text[at+1:], " \t\n"); rest != "" && (rest[0] == '}' || rest[0] == ']') {
				source, copied = append(source, text[copied:at]...), at+1
			}
		case 'N', 'I', '-':
			for _, python := range pythonWords {
				if strings.HasPrefix(text[at:], python.word) {
					source = append(append(source, text[copied:at]...), python.json...)
					copied = at + len(python.word)
					at = copied - 1
					break
				}
			}
		}
	}
	return nil, len(text)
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

// parseObject splits an object into its plain values and those with parts.
func parseObject(source []byte) (fields, error) {
	if source == nil {
		return fields{}, errors.New("the JSON object is cut short")
	}
	object := fields{plain: map[string]string{}, nested: map[string]json.RawMessage{}, decimal: '.'}
	decoder := json.NewDecoder(bytes.NewReader(source))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return object, errors.New("a JSON object was expected")
	}
	for keys := 0; decoder.More(); keys++ {
		key, err := decoder.Token()
		var value json.RawMessage
		if err == nil {
			err = decoder.Decode(&value)
		}
		if err != nil {
			return object, fmt.Errorf("the JSON is damaged: %w", err)
		}
		if keys > maxKeys {
			return object, fmt.Errorf("the JSON object has over %d keys", maxKeys)
		}
		name, _ := key.(string)
		object.setJSON(columnName(name), value)
	}
	return object, nil
}

func (f fields) setJSON(name string, value json.RawMessage) {
	switch value[0] {
	case '{', '[':
		f.nested[name] = value
	case '"':
		var text string
		_ = json.Unmarshal(value, &text) // the decoder has checked it
		f.plain[name] = trim(text)
	case 'n':
		f.plain[name] = ""
	default:
		f.plain[name] = string(value)
	}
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

// list decodes a part that is a list of at most limit items. A nested part that is absent gives nil.
func list[T any](f fields, name string, limit int) ([]T, error) {
	source := f.nested[name]
	if source == nil {
		return nil, nil
	}
	if bytes.Count(source, []byte(",")) > maxValues {
		return nil, fmt.Errorf("%s has over %d values", name, maxValues)
	}
	decoder := json.NewDecoder(bytes.NewReader(source))
	if open, _ := decoder.Token(); open != json.Delim('[') {
		return nil, fmt.Errorf("%s is not a list", name)
	}
	var items []T
	for decoder.More() {
		var item T
		if err := decoder.Decode(&item); err != nil {
			return nil, fmt.Errorf("item %d of %s is of the wrong kind", len(items)+1, name)
		}
		if items = append(items, item); len(items) > limit {
			return nil, fmt.Errorf("%s has over %d items", name, limit)
		}
	}
	return items, nil
}

// listed is a number in a list, which a converter may have put in quotes.
type listed float64

func (d *listed) UnmarshalJSON(source []byte) error {
	value, err := strconv.ParseFloat(strings.Trim(string(source), `"`), 64)
	if err != nil || !(math.Abs(value) <= maxValue) {
		return errNoNumber
	}
	*d = listed(value)
	return nil
}

// samples gives the repetitions behind a figure, or none where one of them is no number.
func (f fields) samples(name string) []float64 {
	values, _ := list[*listed](f, name, maxRows)
	var samples []float64
	for _, value := range values {
		if value == nil {
			return nil
		}
		samples = append(samples, float64(*value))
	}
	return samples
}
