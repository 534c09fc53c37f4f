package importer

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"assay/internal/format"
	"assay/internal/secret"
)

// maxText bounds a name or a setting; the longest real one is a command line.
const maxText = 4000

// fields is a row of a table or a JSON object, by column name.
type fields struct {
	plain   map[string]string
	nested  map[string]string // the source of each list and object
	decimal byte              // '.' or ',', or 0 where the table does not show which
}

func trim(text string) string { return strings.Trim(text, " \t\n\u00a0\u200b\ufeff") }

// excerpt quotes foreign text in a message.
func excerpt(text string) string { return lo.Ellipsis(ownLine(text, 400), 120) }

// ownLine is the start of a text as one line. It is a copy, so that no result keeps the whole file in memory.
func ownLine(text string, most int) string {
	return strings.Clone(format.Line(strings.ToValidUTF8(text[:min(len(text), most)], "")))
}

// columnName makes "Avg TS" and "avg_ts" one name.
func columnName(text string) string {
	return strings.Join(strings.Fields(strings.ToLower(strings.Trim(trim(text), "*`"))), "_")
}

func (f fields) has(names ...string) bool {
	for _, name := range names {
		if _, plain := f.plain[name]; !plain && f.nested[name] == "" {
			return false
		}
	}
	return true
}

func (f fields) text(name string) string { return ownLine(f.plain[name], maxText) }

// number is nil for a blank, and an error for anything else that is no measurement.
func (f fields) number(name string) (*float64, error) {
	text := f.plain[name]
	if isBlank(text) {
		return nil, nil
	}
	value, err := parseNumber(text, f.decimal)
	if err != nil {
		return nil, fmt.Errorf("%s is %q, %w", name, excerpt(text), err)
	}
	return &value, nil
}

// blanks stand for no value. Python writes the last three for numbers that JSON lacks.
var blanks = []string{"", "-", "n/a", "na", "null", "none", "nan", "infinity", "-infinity"}

func isBlank(text string) bool {
	return slices.ContainsFunc(blanks, func(blank string) bool { return strings.EqualFold(blank, text) })
}

// count reads a whole number, in which a separator can only group thousands.
func (f fields) count(name string) (*int, error) {
	text := f.plain[name]
	if groupedCount.MatchString(text) {
		f = fields{plain: map[string]string{name: digitsOf(text)}}
	}
	value, err := f.number(name)
	if value == nil {
		return nil, err
	}
	if *value != math.Trunc(*value) {
		return nil, fmt.Errorf("%s is %q, which is no whole number", name, excerpt(text))
	}
	return new(int(*value)), nil
}

// tokens is a count of one request's tokens.
func (f fields) tokens(name string) (*int, error) {
	count, err := f.count(name)
	if count != nil && *count > maxTokens {
		return nil, fmt.Errorf("%s is %d, which no request has", name, *count)
	}
	return count, err
}

// integer is a count that the result can do without: 0 if it is missing or odd.
func (f fields) integer(name string) int {
	value, _ := f.count(name)
	return lo.FromPtr(value)
}

// settings returns the plain values that are set, less the named ones, with secrets masked.
func (f fields) settings(except ...string) map[string]string {
	settings := map[string]string{}
	for name := range f.plain {
		if value := f.text(name); name != "" && value != "" && value != "<unset>" && !slices.Contains(except, name) {
			settings[excerpt(name)] = secret.MaskText(value)
		}
	}
	return secret.MaskEnv(settings)
}

var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05Z0700", "2006-01-02 15:04:05Z07:00",
	"2006-01-02 15:04:05", "2006-01-02T15:04:05", "2006-01-02 15:04",
	"2006/01/02 15:04:05", "20060102-150405", "20060102T150405Z", time.DateOnly,
}

// parseTime takes a time without a zone for UTC. It is zero for a date whose order of day and month is a guess.
func parseTime(text string) time.Time {
	for _, layout := range timeLayouts {
		if at, err := time.Parse(layout, text); err == nil && at.Year() >= 1970 && at.Year() < 2200 {
			return at.UTC()
		}
	}
	return time.Time{}
}

// lastMatch is the first group of a pattern's last match in a log.
func lastMatch(pattern *regexp.Regexp, log string) (match string) {
	for {
		place := pattern.FindStringSubmatchIndex(log)
		if place == nil {
			return match
		}
		match, log = excerpt(log[place[2]:place[3]]), log[place[1]:]
	}
}

func firstMatch(pattern *regexp.Regexp, log string) string {
	if match := pattern.FindStringSubmatch(log); match != nil {
		return excerpt(match[1])
	}
	return ""
}

// baseName works on the paths of any system.
func baseName(path string) string { return path[strings.LastIndexAny(path, `/\`)+1:] }
