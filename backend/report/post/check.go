package post

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// mostChoices bounds the list under one figure.
const mostChoices = 12

// confidenceLevel follows the 95% of "95% interval": the method, not a measurement.
var confidenceLevel = regexp.MustCompile(`(?i)^\s*(?:confidence|intervals?\b|CIs?\b)`)

// Check reads a post, which name stands for in messages. Its lines end in line feeds.
func Check(name, markdown string, load Loader) (Report, error) {
	c, err := newChecker(name, markdown, load)
	if err != nil {
		return Report{}, err
	}
	return c.report, nil
}

type checker struct {
	*sources
	report Report
	// names says whether the post names a weakness anywhere.
	names    map[Status]bool
	linkable []linkable
}

func newChecker(name, markdown string, load Loader) (*checker, error) {
	if err := checkSize(name, markdown); err != nil {
		return nil, err
	}
	passages := parse(markdown)
	cited, err := gather(passages, load)
	if err != nil {
		return nil, err
	}
	c := &checker{sources: cited, names: map[Status]bool{}}
	for _, status := range []Status{Diagnostic, Retracted} {
		c.names[status] = strings.Contains(markdown, string(status))
	}
	c.report = Report{Post: name, Citations: cited.ids, Problems: cited.unresolved}
	c.report.Figures, c.report.Unjudged = []Entry{}, []Entry{}
	// A title may repeat a figure of the body, so the body comes first.
	titles, body := lo.FilterReject(passages, func(p *passage, _ int) bool { return p.unlinkable })
	for _, p := range slices.Concat(body, titles) {
		c.checkPassage(p)
	}
	if len(c.report.Figures) == 0 {
		c.add(Entry{
			Line: 1, Text: "the post", Status: NoFigure,
			Detail: "nothing was checked: no number in it is in tok/s, ms, s, %, x, W or J/token",
		}, false)
	}
	byLine(c.report.Figures)
	byLine(c.report.Problems)
	return c, nil
}

func (c *checker) add(e Entry, isFigure bool) {
	if isFigure {
		c.report.Figures = append(c.report.Figures, e)
	}
	switch {
	case e.Status == Unjudged:
		c.report.Unjudged = append(c.report.Unjudged, e)
	case e.IsProblem():
		c.report.Problems = append(c.report.Problems, e)
	}
}

func (c *checker) checkPassage(p *passage) {
	generated := c.generated.match(p)
	for _, n := range p.numbers {
		own, inOwnLine := generated[n.start]
		isFigure, changed := n.spelled.unit != "", inOwnLine && own.digits != n.digits
		if !isFigure && !changed && (inOwnLine || n.marks&exemptions != 0 || !otherUnit.MatchString(p.after(n))) {
			continue
		}
		e := Entry{Line: p.lineAt(n.start), Text: n.String(), Context: p.context(n), offset: p.at[n.start]}
		switch {
		case n.marks&markExternal != 0 && !inOwnLine:
			e.Status, e.Detail = External, "marked as someone else's"
		case n.marks&markSetting != 0 && !inOwnLine:
			e.Status, e.Detail = Setting, "marked as a setting"
		case n.address != "" && isFigure:
			e = c.traceLink(e, n)
		case changed:
			e.Status, e.Detail = NoSource, "Assay writes "+own.digits+" here"
		case inOwnLine:
			e = c.traceGenerated(e, own)
		case !isFigure:
			e.Text += otherUnit.FindString(p.after(n))
			e.Status, e.Detail = Unjudged, "not checked: no finding has this unit"
		case n.digits == "95" && confidenceLevel.MatchString(p.after(n)):
			e.Status, e.Detail = Setting, "a confidence level"
		case p.unlinkable:
			e = c.traceRepeat(e)
		default:
			e = c.offerChoices(e, p, n)
		}
		c.add(e, isFigure)
	}
}

func (c *checker) traceLink(e Entry, n number) Entry {
	f := c.findings.byAddress[n.address]
	switch {
	case f == nil:
		e.Status, e.Detail = NoSource, "no cited result has a finding at "+n.address
		return e
	case !f.fits(n):
		e.Status, e.Detail = NoSource, "its link is to another number: "+f.String()
		return e
	}
	e.Status, e.Detail, e.Source, e.Address, e.Limits = Sourced, f.String(), f.source, f.address, f.limits
	var missing []string
	for _, w := range f.weaknesses {
		e.Status = Admitted
		e.Detail += "; " + w.why
		if n.marks&markWords[string(w.status)] == 0 {
			missing = append(missing, string(w.status))
		}
	}
	if len(missing) > 0 {
		e.Status = Status(missing[0])
		e.Detail += "; drop it, or write (" + strings.Join(missing, ", ") + ") after it"
	}
	return e
}

func (c *checker) traceGenerated(e Entry, own written) Entry {
	e.Source = own.source
	for _, w := range own.weaknesses {
		if !c.names[w.status] {
			e.Status, e.Detail = w.status, fmt.Sprintf("%s; write (%s) beside it", w.why, w.status)
			return e
		}
	}
	e.Status, e.Generated = lo.Ternary(len(own.weaknesses) > 0, Admitted, Sourced), true
	return e
}

// traceRepeat is for a place that cannot hold a link. A weak finding needs its mark, so it cannot be repeated.
func (c *checker) traceRepeat(e Entry) Entry {
	same, found := lo.Find(c.report.Figures, func(other Entry) bool {
		return other.Text == e.Text && other.Status == Sourced && !other.Generated
	})
	if !found {
		e.Status, e.Detail = NoSource, "no link can stand here: give the same figure in the text, and link it there"
		return e
	}
	same.Line, same.Context, same.offset = e.Line, e.Context, e.offset
	return same
}

func (c *checker) offerChoices(e Entry, p *passage, n number) Entry {
	e.Status = NoSource
	fitting := c.findings.fitting(n)
	// A link to a whole result says where to look.
	within := lo.Filter(fitting, func(f *finding, _ int) bool { return strings.Contains(n.target, f.source) })
	fitting = distinct(lo.CoalesceSliceOrEmpty(within, fitting))
	for _, f := range lo.Slice(fitting, 0, mostChoices) {
		e.Choices = append(e.Choices, Choice{f.address, f.String()})
	}
	switch {
	case len(c.ids) == 0:
		e.Detail = "the post cites no result: add a link or footnote that holds its ID"
	case len(fitting) == 0:
		const advice = "; if you did not measure it, write (setting) or (external) after it"
		e.Detail = "no cited finding has this value" + cmp.Or(c.findings.nearest(n), advice)
	case len(fitting) == 1:
		e.Detail = "not linked yet; one finding fits, which --link or Add links will take"
		c.linkable = append(c.linkable, linkable{p, n, fitting[0].address})
	default:
		e.Detail = fmt.Sprintf("%d findings fit; link the one you mean, as in [%s](#%s)",
			len(fitting), e.Text, fitting[0].address)
		e.Detail += lo.Ternary(len(fitting) > mostChoices, ", or write more digits", "")
	}
	return e
}
