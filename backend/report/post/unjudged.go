package post

import (
	"regexp"
	"strings"
)

var (
	// otherUnit follows a measurement of a kind that the check holds no numbers of.
	otherUnit = regexp.MustCompile(`^[ -]?(?:[KMGT]i?B(?:/s)?|[MG]Hz|°C|k?Wh|J|µs|us|min(?:utes?)?|hours?|rps|` +
		`(?:req(?:uest)?s?|words?|tok(?:en)?s?|tks?)(?: ?/ ?| per | an? )\w+)\b`)
	// bareResult leads up to a result that was given no unit, as in "decodes at 54".
	bareResult = regexp.MustCompile(`(?i)\b(?:speed|rate|throughput|ttft|latency|decod\w*|prefill|generat\w+|perplexity|kld)` +
		`(?: (?:is|was|of|at|hit|reached|about|around))*:? ~?$`)
	untilNumber  = regexp.MustCompile(`^\D*`)
	wordedFigure = regexp.MustCompile(`(?i)\b(?:twice as \w+|half as \w+|(?:two|three|four|five|six|seven|eight|nine|ten)` +
		`(?:[ -]?fold| times (?:as \w+|\w+er))|doubl(?:es|ed|ing)|tripl(?:es|ed|ing)|halv(?:es|ed|ing)|orders? of magnitude)\b`)
)

// unjudged lists what reads like a measurement, but is no figure that the check can look up.
func (p *passage) unjudged() []Finding {
	const reach = 40
	text := p.text.String()
	var findings []Finding
	note := func(start, end int, why string) {
		if p.marks&exemptions == 0 && bracketedMarks(untilNumber.FindString(text[end:min(end+reach, len(text))]))&exemptions == 0 {
			findings = append(findings, Finding{Line: p.lineAt(start), Text: text[start:end], Status: Unjudged, Detail: "not judged: " + why})
		}
	}
	for _, number := range scanWithUnits(text, p.unit) {
		after := text[number.end:min(number.end+reach, len(text))]
		switch unit := otherUnit.FindString(after); {
		case number.spelled.unit != "":
		case unit != "":
			note(number.start, number.end+len(unit), "the check does not know "+strings.Trim(unit, " -"))
		case bareResult.MatchString(text[max(number.start-reach, 0):number.start]):
			note(number.start, number.end, "it has no unit")
		}
	}
	for _, at := range wordedFigure.FindAllStringIndex(text, -1) {
		note(at[0], at[1], "write it in digits, such as 2x")
	}
	return findings
}
