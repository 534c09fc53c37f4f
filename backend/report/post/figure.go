package post

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// unit is a kind of quantity. Times are all held in milliseconds.
type unit string

const (
	rate    unit = "tok/s"
	millis  unit = "ms"
	percent unit = "%"
	watts   unit = "W"
	joules  unit = "J/token"
	ratio   unit = "x"
)

// spelledUnit is a unit as a post writes it.
type spelledUnit struct {
	unit   unit
	factor float64
	text   string
}

// figure is a number with a unit, at text[start:end] of its passage.
type figure struct {
	start, end int
	digits     string
	spelled    spelledUnit
	size       float64 // without its sign, in the unit
	slack      float64 // half of its last digit
	sign       int     // 0 when none is written
	// chainEnd is where the figures that are joined to it end, as in "3 to 5%".
	chainEnd int
	ranged   bool
}

func (f figure) String() string {
	if f.spelled.unit == percent || f.spelled.unit == ratio {
		return f.digits + f.spelled.text
	}
	return f.digits + " " + f.spelled.text
}

// unitPattern has a group for each of the spellings.
const unitPattern = `((?i:(?:tok(?:en)?s?|tks?|t)(?:\s?(?:/|per)\s?s(?:ec(?:ond)?)?| (?:a|each|every) sec(?:ond)?)|tps))\b|` +
	`((?i:ms|msec|milliseconds?))\b|(s|(?i:secs?|seconds?))\b|(%|(?i:per\s?cent)\b)|(W|(?i:watts?))\b|` +
	`((?:J|(?i:joules?))\s?(?:/|per|a)\s?tok(?:en)?)\b|(×|[xX]\b|times\b|fold\b)`

var (
	numberPattern = regexp.MustCompile(`(?:[1-9]\d{0,2}(?:[,\x{202F}\x{2009}]\d{3})+\b(?:\.\d+)?|\d+(?:[.,]\d+)?|\.\d+)(?:[kK]\b)?`)
	unitAfter     = regexp.MustCompile(`^[\s-]?\s*(?:(?i:output|generated|prompt|decode|prefill|aggregate|total)\s)?(?:` + unitPattern + `)`)
	unitInLabel   = regexp.MustCompile(`(?:^|[^\d\s]\s+|(?:^|\s)[(\[])(?:` + unitPattern + `)`)
	rangeJoint    = regexp.MustCompile(`^\s*(?:to|[-–—→±]|->|\.\.\.?|…|\+/-|vs\.?|versus|against)\s*$`)
	listJoint     = regexp.MustCompile(`^\s*(?:,|/|,?\s*(?:and|or))\s*$`)
	groupedDigits = regexp.MustCompile(`^[1-9]\d{0,2}(?:,\d{3})+(?:\.|$)`)
	spellings     = []spelledUnit{
		{rate, 1, "tok/s"}, {millis, 1, "ms"}, {millis, 1000, "s"}, {percent, 1, "%"}, {watts, 1, "W"},
		{joules, 1, "J/token"}, {ratio, 1, "x"},
	}
)

// findUnit returns the unit that the pattern finds in text, and where it ends.
func findUnit(pattern *regexp.Regexp, text string) (spelledUnit, int) {
	if match := pattern.FindStringSubmatchIndex(text); match != nil {
		for i, spelled := range spellings {
			if match[2+2*i] >= 0 {
				return spelled, match[1]
			}
		}
	}
	return spelledUnit{}, 0
}

// scanFigures finds the figures of a text. In "50.3 to 82.2 tok/s" both numbers
// are rates. A number that opens the text takes the fallback, a table's unit.
func scanFigures(text string, fallback spelledUnit) []figure {
	return slices.DeleteFunc(scanWithUnits(text, fallback), func(f figure) bool { return f.spelled.unit == "" })
}

// scanWithUnits also gives the numbers that have no unit.
func scanWithUnits(text string, fallback spelledUnit) []figure {
	numbers := scanNumbers(text)
	joined := func(i int) bool { return joins(text, numbers[i], numbers[i+1]) }
	for i := len(numbers) - 2; i >= 0; i-- {
		this, next := &numbers[i], &numbers[i+1]
		if joined(i) && (this.spelled.unit == "" || this.spelled == next.spelled) {
			this.spelled, this.chainEnd = next.spelled, next.chainEnd
			this.ranged, next.ranged = true, true
		}
	}
	if len(numbers) > 0 && strings.Trim(text[:numbers[0].start], " ~≈<>([") == "" {
		for i := 0; i < len(numbers) && numbers[i].spelled.unit == "" && !opensWithWord(text[numbers[i].end:]) && (i == 0 || joined(i-1)); i++ {
			numbers[i].spelled = fallback
		}
	}
	for i, number := range numbers {
		if number.spelled.unit != "" {
			numbers[i].size, numbers[i].slack = number.size*number.spelled.factor, number.slack*number.spelled.factor
		}
	}
	return numbers
}

// opensWithWord tells "8 users" from "8" and from "8 to 9".
func opensWithWord(text string) bool {
	text = strings.TrimSpace(text)
	first, _ := utf8.DecodeRuneInString(text)
	return unicode.IsLetter(first) && !strings.HasPrefix(text, "to ")
}

func joins(text string, a, b figure) bool {
	const longestJoint = 12
	if b.start < a.end || b.start-a.end > longestJoint {
		return false
	}
	between := text[a.end:b.start]
	// A list's numbers are alike; "at depth 512, 47.1 tok/s" is no list.
	alike := a.slack == b.slack && a.slack < 0.5 || a.spelled.unit != "" || strings.HasSuffix(text[:a.start], "between ")
	return rangeJoint.MatchString(between) || alike && listJoint.MatchString(between)
}

func scanNumbers(text string) []figure {
	var numbers []figure
	for _, match := range numberPattern.FindAllStringIndex(text, -1) {
		start, end := match[0], match[1]
		before, width := utf8.DecodeLastRuneInString(text[:start])
		if text[start] == '.' && (before == '.' || unicode.IsLetter(before)) {
			start, before = start+1, ' ' // an ellipsis or a full stop, not a decimal point
		}
		if unicode.IsLetter(before) || unicode.IsDigit(before) || before == '_' {
			continue // part of a name: B70s, Q8_0
		}
		f := figure{start: start, end: end}
		f.size, f.slack = parseNumber(text[start:end])
		if f.sign = signOf(text[:start]); f.sign != 0 {
			f.start -= width
		}
		f.digits = text[f.start:end]

		const longestUnit, yearDigits = 40, 4
		spelled, length := findUnit(unitAfter, text[end:min(end+longestUnit, len(text))])
		plural := text[end:end+length] == "s" && end-start == yearDigits && f.slack == 0.5 // the 1990s, two 3090s
		if !plural {
			f.spelled, f.end = spelled, end+length
		}
		f.chainEnd = f.end
		numbers = append(numbers, f)
	}
	return numbers
}

// signOf reads the sign at the end of the text before a number. A dash after a word or a number is none.
func signOf(before string) int {
	mark, width := utf8.DecodeLastRuneInString(before)
	earlier, _ := utf8.DecodeLastRuneInString(before[:len(before)-width])
	switch {
	case unicode.IsLetter(earlier) || unicode.IsDigit(earlier) || earlier == '%' || earlier == '/':
		return 0
	case mark == '+':
		return 1
	case mark == '-' || mark == '−' || mark == '–':
		return -1
	}
	return 0
}

// parseNumber reads 1,234.5 and 1234,5 and 1.2k. A comma before three digits groups thousands.
func parseNumber(digits string) (size, slack float64) {
	scale := 1.0
	if trimmed := strings.TrimRight(digits, "kK"); trimmed != digits {
		digits, scale = trimmed, 1000
	}
	comma := "."
	if groupedDigits.MatchString(digits) {
		comma = ""
	}
	digits = strings.NewReplacer(",", comma, "\u202f", "", "\u2009", "").Replace(digits)
	size, err := strconv.ParseFloat(digits, 64)
	if err != nil {
		size = math.Inf(1) // it matches nothing
	}
	_, decimals, _ := strings.Cut(digits, ".")
	return size * scale, 0.5 * math.Pow10(-len(decimals)) * scale
}
