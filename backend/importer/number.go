package importer

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

const (
	maxNumberBytes = 64
	// maxValue is above any count of bytes or nanoseconds, and keeps every sum finite.
	maxValue = 1e15
)

var (
	plainNumber  = regexp.MustCompile(`^\+?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	groupedCount = regexp.MustCompile(`^[1-9]\d{0,2}((,\d{3})+|(\.\d{3})+)$`)
	// twoWays matches a number whose one mark may be decimal or may group thousands.
	twoWays = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
	// spread matches "275.80 ± 0.89", however a code page has mangled the sign.
	spread = regexp.MustCompile(`^(.*?\d)\s*(?:\+/?-|\?+|[^\x00-\x7f\x{a0}\x{202f}\x{2009}’]+)\s*(\d.*)$`)

	spacing = strings.NewReplacer(" ", "", "\u00a0", "", "\u202f", "", "\u2009", "", "'", "", "’", "")

	errNoNumber = errors.New("which is no number that a measurement gives")
)

func digitsOf(text string) string { return strings.NewReplacer(".", "", ",", "").Replace(text) }

// decimalMark is the mark that a number shows to be decimal, or 0.
func decimalMark(text string) byte {
	text = spacing.Replace(text)
	last := strings.LastIndexAny(text, ".,")
	if last < 0 || twoWays.MatchString(text) || strings.Count(text, text[last:last+1]) > 1 {
		return 0
	}
	return text[last]
}

// parseNumber reads a number in any locale. The table's decimal mark settles
// "1,932"; without one only the tools' own point is taken on trust.
func parseNumber(text string, decimal byte) (float64, error) {
	if len(text) > maxNumberBytes {
		return 0, errNoNumber
	}
	text = spacing.Replace(text)
	mark := decimalMark(text)
	if twoWays.MatchString(text) {
		if mark = decimal; mark == 0 && strings.Contains(text, ",") {
			return 0, errors.New("and nothing shows whether its comma is decimal: save the file with decimal points")
		} else if mark == 0 {
			mark = '.'
		}
	}
	whole, fraction := text, ""
	if at := strings.LastIndexByte(text, mark); mark != 0 && at >= 0 {
		whole, fraction = text[:at], "."+text[at+1:]
	}
	if groupedCount.MatchString(whole) {
		whole = digitsOf(whole)
	}
	value, err := strconv.ParseFloat(whole+fraction, 64)
	if err != nil || !plainNumber.MatchString(whole+fraction) || value > maxValue {
		return 0, errNoNumber
	}
	return value, nil
}

// splitSpread parts a value from its standard deviation, which may be absent.
func splitSpread(text string) (value, deviation string) {
	if len(text) <= 2*maxNumberBytes {
		if parts := spread.FindStringSubmatch(strings.Trim(text, "*` ")); parts != nil {
			return parts[1], parts[2]
		}
	}
	return strings.Trim(text, "*` "), ""
}

// measured reads a cell such as "275.80 ± 0.89".
func (f fields) measured(name string) (value, deviation *float64, err error) {
	mean, std := splitSpread(f.plain[name])
	parts := fields{plain: map[string]string{name: mean, "its deviation": std}, decimal: f.decimal}
	if value, err = parts.number(name); err != nil {
		return nil, nil, err
	}
	if deviation, err = parts.number("its deviation"); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", name, err)
	}
	return value, deviation, nil
}

// scaled reads "761.80 MiB" or "8.03 B"; 0 if it cannot.
func (f fields) scaled(name string, units map[string]float64) int64 {
	words := strings.Fields(f.text(name))
	if len(words) != 2 {
		return 0
	}
	value, _ := parseNumber(words[0], f.decimal)
	return int64(math.Round(min(value*units[strings.ToLower(words[1])], maxValue)))
}
