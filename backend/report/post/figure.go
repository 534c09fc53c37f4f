package post

import (
	"math"
	"regexp"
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

// number is at [start:end] of its passage. With a unit, it is a figure.
type number struct {
	start, end int
	digits     string // with its sign
	digitsAt   int    // after its sign
	spelled    spelledUnit
	size       float64 // without its sign, as written
	slack      float64 // half of its last digit
	sign       int     // 0 when none is written
	// rangeEnd is where the numbers that are joined to it end, as in "3 to 5%".
	rangeEnd int

	marks marks
	// target is where its link or footnote leads, and address the finding that this names.
	target, address     string
	inLink, aloneInLink bool
}

func (n number) String() string {
	if n.spelled.unit == percent || n.spelled.unit == ratio {
		return n.digits + n.spelled.text
	}
	return strings.TrimSpace(n.digits + " " + n.spelled.text)
}

// unitPattern has a group for each of the spellings.
const unitPattern = `((?i:(?:tok(?:en)?s?|tks?|t)` +
	`(?:\s?(?:/|per)\s?s(?:ec(?:ond)?)?| (?:a|each|every) sec(?:ond)?)|tps))\b|` +
	`((?i:ms|msec|milliseconds?))\b|(s|(?i:secs?|seconds?))\b|(%|(?i:per\s?cent)\b)|(W|(?i:watts?))\b|` +
	`((?:J|(?i:joules?))\s?(?:/|per|a)\s?tok(?:en)?)\b|(×|[xX]\b)`

var (
	spellings = []spelledUnit{
		{rate, 1, "tok/s"}, {millis, 1, "ms"}, {millis, 1000, "s"}, {percent, 1, "%"}, {watts, 1, "W"},
		{joules, 1, "J/token"}, {ratio, 1, "x"},
	}
	unitAfter = regexp.MustCompile(
		`^[\s-]?\s*(?:(?i:output|generated|prompt|decode|prefill|aggregate|total)\s)?(?:` + unitPattern + `)`)
	unitInLabel = regexp.MustCompile(`(?:^|[^\d\s]\s+|(?:^|\s)[(\[])(?:` + unitPattern + `)`)
	// otherUnit follows a measurement of a kind that no finding is.
	otherUnit = regexp.MustCompile(`^[ -]?(?:[KMGT]i?B(?:/s)?|[MG]Hz|°C|k?Wh|J|µs|us|min(?:utes?)?|hours?|rps|` +
		`(?:req(?:uest)?s?|words?|tok(?:en)?s?|tks?)(?: ?/ ?| per )\w+)\b`)
	// counted follows the "2x" of "2x RTX 3090" or "2x 16 GB", which is no ratio.
	counted = regexp.MustCompile(`^\s*(?:[A-Z]|\d|gpus?\b|cards?\b)`)

	numberPattern = regexp.MustCompile(
		`(?:[1-9]\d{0,2}(?:[,\x{202F}\x{2009}]\d{3})+\b(?:\.\d+)?|\d+(?:[.,]\d+)?|\.\d+)(?:[kK]\b)?`)
	groupedDigits = regexp.MustCompile(`^[1-9]\d{0,2}(?:,\d{3})+(?:\.|$)`)
	rangeJoint    = regexp.MustCompile(`^\s*(?:to|[-–—→±]|->|\.\.\.?|…|\+/-|vs\.?|versus|against)\s*$`)
	listJoint     = regexp.MustCompile(`^\s*(?:,|/|,?\s*(?:and|or))\s*$`)
	wordNext      = regexp.MustCompile(`^\s*\pL`)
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

// scan finds the numbers of text[from:]. In "50.3 to 82.2 tok/s" both are rates.
// A bare number that opens a table's cell takes the fallback, the unit of its column.
func scan(text string, from int, fallback spelledUnit) []number {
	var numbers []number
	for _, match := range numberPattern.FindAllStringIndex(text[from:], -1) {
		if n, ok := readNumber(text, from+match[0], from+match[1]); ok {
			numbers = append(numbers, n)
		}
	}
	if len(numbers) > 0 && strings.Trim(text[from:numbers[0].start], " ~≈<>([") == "" {
		last := 0
		for last+1 < len(numbers) && joins(text, numbers[last], numbers[last+1]) {
			last++
		}
		if n := &numbers[last]; n.spelled.unit == "" && !wordNext.MatchString(text[n.end:]) {
			n.spelled = fallback
		}
	}
	for i := len(numbers) - 2; i >= 0; i-- {
		this, next := &numbers[i], numbers[i+1]
		if joins(text, *this, next) && (this.spelled.unit == "" || this.spelled == next.spelled) {
			this.spelled, this.rangeEnd = next.spelled, next.rangeEnd
		}
	}
	return numbers
}

func joins(text string, a, b number) bool {
	const longestJoint = 12
	if b.start < a.end || b.start-a.end > longestJoint {
		return false
	}
	between := text[a.end:b.start]
	// A list's numbers are alike; "at depth 512, 47.1 tok/s" is no list.
	alike := a.slack == b.slack && a.slack < 0.5 || a.spelled.unit != "" ||
		strings.HasSuffix(text[:a.start], "between ")
	return rangeJoint.MatchString(between) || alike && listJoint.MatchString(between)
}

func readNumber(text string, start, end int) (number, bool) {
	before, width := utf8.DecodeLastRuneInString(text[:start])
	if text[start] == '.' && (before == '.' || unicode.IsLetter(before)) {
		start, before = start+1, ' ' // an ellipsis or a full stop, not a decimal point
	}
	if unicode.IsLetter(before) || unicode.IsDigit(before) || before == '_' {
		return number{}, false // part of a name: B70s, Q8_0
	}
	n := number{start: start, digitsAt: start, end: end, sign: signOf(text[:start])}
	n.size, n.slack = parseNumber(text[start:end])
	if n.sign != 0 {
		n.start -= width
	}
	n.digits = text[n.start:end]
	const longestUnit, yearDigits = 40, 4
	rest := text[end:min(end+longestUnit, len(text))]
	spelled, length := findUnit(unitAfter, rest)
	plural := rest[:length] == "s" && end-start == yearDigits && n.slack == 0.5 // the 1990s, two 3090s
	count := spelled.unit == ratio && n.slack == 0.5 && counted.MatchString(rest[length:])
	if !plural && !count {
		n.spelled, n.end = spelled, end+length
	}
	n.rangeEnd = n.end
	return n, true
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
