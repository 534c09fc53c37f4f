package importer

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
	"github.com/titanous/json5"
)

// Files are read as JSON5, which also has Python's NaN and Infinity, and trailing commas.
const (
	// maxKeys is far above the 200 or so of the widest real object.
	maxKeys = 10_000
	// maxValues bounds one list and all inside it. MaxBytes of real token times are fewer.
	maxValues = 10_000_000
)

// source is a JSON value that is not read yet.
type source string

// UnmarshalJSON keeps the value's text.
func (s *source) UnmarshalJSON(text []byte) error {
	*s = source(text)
	return nil
}

// objectAt reads the JSON object at the start of a text, and returns its length, or how far it is sound.
func objectAt(text string) (object fields, length int, err error) {
	var members map[string]source
	rest := strings.NewReader(text)
	decoder := json5.NewDecoder(rest)
	err = decoder.Decode(&members)
	if syntax, ok := errors.AsType[*json5.SyntaxError](err); ok {
		length = int(syntax.Offset) - 1
		if text[length] != '\n' && text[length-1] != '\n' {
			return object, length, fmt.Errorf("the JSON is damaged at %q", excerpt(text[max(length-30, 0):length+1]))
		}
		return object, length, errCutShort
	}
	if err != nil {
		return object, len(text), errCutShort
	}
	unread, _ := io.Copy(io.Discard, decoder.Buffered()) // both are in memory
	object, err = fieldsOf(members)
	return object, len(text) - rest.Len() - int(unread), err
}

var errCutShort = errors.New("the JSON object is cut short")

// fieldsOf splits an object into its plain values and those with parts.
func fieldsOf(members map[string]source) (fields, error) {
	object := fields{plain: map[string]string{}, nested: map[string]string{}, decimal: '.'}
	if len(members) > maxKeys {
		return object, fmt.Errorf("the JSON object has over %d keys", maxKeys)
	}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		name, value := columnName(key), string(members[key])
		switch {
		case value == "" || value == "null" || value == "NaN":
			object.plain[name] = ""
		case value[0] == '{' || value[0] == '[':
			object.nested[name] = value
		case value[0] == '"':
			text, _ := jsonText(value) // the decoder has checked it
			object.plain[name] = trim(text)
		default:
			object.plain[name] = value
		}
	}
	return object, nil
}

func jsonText(value string) (text string, err error) {
	err = json5.Unmarshal([]byte(value), &text)
	return text, err
}

// jsonNumber reads a number in a list, which a converter may have put in quotes.
func jsonNumber(item string) (float64, error) {
	value, err := strconv.ParseFloat(strings.Trim(item, `"`), 64)
	if err != nil || !(math.Abs(value) <= maxValue) {
		return 0, errNoNumber
	}
	return value, nil
}

// jsonCount reads a count of tokens in a list; nil for one that no request has.
func jsonCount(item string) (*int, error) {
	value, err := jsonNumber(item)
	switch {
	case err != nil && !isBlank(item):
		return nil, err
	case err != nil || value < 0 || value > maxTokens:
		return nil, nil
	}
	return new(int(value)), nil
}

func jsonSource(item string) (string, error) { return item, nil }

// jsonObject reads an object in a list. Anything else has no values, which its reader reports.
func jsonObject(item string) (fields, error) {
	var members map[string]source
	_ = json5.Unmarshal([]byte(item), &members)
	object, _ := fieldsOf(members)
	return object, nil
}

// object is the first of the named parts, which is an object itself; empty if there is none.
func (f fields) object(names ...string) fields {
	name, _ := lo.Find(names, func(name string) bool { return f.has(name) })
	object, _ := jsonObject(f.nested[name])
	return object
}

// list reads a part that is a list of at most limit items. A part that is absent gives nil.
func list[T any](f fields, name string, limit int, read func(string) (T, error)) ([]T, error) {
	if f.nested[name] == "" {
		return nil, nil
	}
	return appendItems(nil, f.nested[name], name, limit, read)
}

func appendItems[T any](items []T, text, name string, limit int, read func(string) (T, error)) ([]T, error) {
	if strings.Count(text, ",") > maxValues {
		return nil, fmt.Errorf("%s has over %d values", name, maxValues)
	}
	var sources []source
	if !strings.HasPrefix(text, "[") || json5.Unmarshal([]byte(text), &sources) != nil {
		return nil, fmt.Errorf("%s is not a list", name)
	}
	if len(sources) > limit {
		return nil, fmt.Errorf("%s has over %d items", name, limit)
	}
	for i, value := range sources {
		item, err := read(cmp.Or(string(value), "null"))
		if err != nil {
			return nil, fmt.Errorf("item %d of %s is of the wrong kind", i+1, name)
		}
		items = append(items, item)
	}
	return items, nil
}

// first is the first object of a part that is a list.
func (f fields) first(name string) fields {
	objects, _ := list(f, name, maxRows, jsonObject)
	return lo.FirstOrEmpty(objects)
}

// samples gives the repetitions behind a figure, or none where one of them is no number.
func (f fields) samples(name string) []float64 {
	samples, _ := list(f, name, maxRows, jsonNumber)
	return samples
}
