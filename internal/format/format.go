// Package format writes numbers and foreign text for people to read, the same
// way in the terminal, on pages and in reports.
package format

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
)

// Unknown stands for a value that was not measured.
const Unknown = "unknown"

// Number writes a measurement with three or four significant digits, and all
// of its whole part.
func Number(value *float64) string {
	if !known(value) {
		return Unknown
	}
	size := math.Abs(*value)
	decimals := 0
	switch {
	case size == 0:
		return "0"
	case size < 1:
		decimals = min(2-int(math.Floor(math.Log10(size))), 9)
	case size < 9.995:
		decimals = 2
	case size < 999.95:
		decimals = 1
	}
	return strconv.FormatFloat(*value, 'f', decimals, 64)
}

// Change writes a percentage with its sign, such as "+4.2%".
func Change(pct *float64) string {
	switch {
	case !known(pct):
		return Unknown
	case math.Abs(*pct) < 0.05:
		return "0.0%"
	case *pct > 1000: // as the end of an interval from two launches can be
		return ">+1000%"
	}
	return fmt.Sprintf("%+.1f%%", *pct)
}

func known(value *float64) bool {
	return value != nil && !math.IsNaN(*value) && !math.IsInf(*value, 0)
}

// Bytes writes a size, or a change of size, in binary units.
func Bytes[N ~int | ~int64 | ~uint64 | ~float64](size N) string {
	if size < 0 {
		return "-" + humanize.IBytes(uint64(-float64(size)))
	}
	return humanize.IBytes(uint64(size))
}

// Duration writes a length of time in at most two units, such as "4 min 10 s".
func Duration(d time.Duration) string {
	seconds, minutes := int64(d.Round(time.Second).Seconds()), int64(d.Round(time.Minute).Minutes())
	switch {
	case d.Round(time.Millisecond) < time.Second:
		return fmt.Sprintf("%d ms", d.Round(time.Millisecond).Milliseconds())
	case seconds < 10:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case seconds < 60:
		return fmt.Sprintf("%d s", seconds)
	case seconds < 3600:
		return strings.TrimSuffix(fmt.Sprintf("%d min %d s", seconds/60, seconds%60), " 0 s")
	}
	return strings.TrimSuffix(fmt.Sprintf("%d h %d min", minutes/60, minutes%60), " 0 min")
}

// Count writes a number with its noun, such as "1 wave" or "3 launches".
func Count(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "ch"), strings.HasSuffix(noun, "s"):
		noun += "es"
	case strings.HasSuffix(noun, "ry"):
		noun = strings.TrimSuffix(noun, "y") + "ies"
	default:
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

var escapeSequence = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\))`)

// Plain strips what a terminal would obey: escape sequences, control
// characters other than newline and tab, and overrides of text direction.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, escapeSequence.ReplaceAllString(text, ""))
}

// Line is Plain on one line, for a cell of a table.
func Line(text string) string { return strings.Join(strings.Fields(Plain(text)), " ") }

// Seconds is Duration for a number of seconds.
func Seconds(seconds float64) string { return Duration(time.Duration(seconds * float64(time.Second))) }
