package post

import (
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
)

// generated holds the paragraphs and rows that Assay writes for the cited results, by their words
// without their numbers. It knows nothing of any layout, so whatever Assay writes passes.
type generated map[string][][]written

// written is a number as Assay writes it.
type written struct {
	digits string
	source string // the ID of the result that it writes of
	// weaknesses are those that Assay names in the same text. A post that takes the line must name them too.
	weaknesses []weakness
}

func (g generated) add(source string, runs []analysis.Summary, markdown string) {
	named := lo.Filter(origin{}.restingOn(runs...).weaknesses, func(w weakness, _ int) bool {
		return strings.Contains(markdown, string(w.status))
	})
	for _, p := range parse(markdown) {
		if words, numbers := p.template(0, len(p.shown), p.numbers); len(numbers) > 0 {
			line := lo.Map(numbers, func(n number, _ int) written { return written{n.digits, source, named} })
			g[words] = append(g[words], line)
		}
	}
}

// template gives the words of [from:to] without its numbers. A row's words include its table's head.
func (p *passage) template(from, to int, candidates []number) (string, []number) {
	var words strings.Builder
	words.WriteString(p.tableHead)
	numbers := candidates[:firstFrom(candidates, to)]
	for _, n := range numbers {
		words.Write(p.shown[from:max(from, n.start)])
		words.WriteByte(0)
		from = n.start + len(n.digits)
	}
	words.Write(p.shown[from:max(from, to)])
	return strings.Join(strings.Fields(words.String()), " "), numbers
}

// match gives, by offset, what Assay writes for each number in a line of its own.
// It tries the whole passage, which an editor may have wrapped, then each line, since a writer may have added one.
func (g generated) match(p *passage) map[int]written {
	found := map[int]written{}
	try := func(from, to int, candidates []number) int {
		words, numbers := p.template(from, to, candidates)
		agreeing := func(line []written) (count int) {
			for i, n := range numbers[:min(len(numbers), len(line))] {
				count += lo.Ternary(n.digits == line[i].digits, 1, 0)
			}
			return count
		}
		best := lo.MaxBy(g[words], func(a, b []written) bool { return agreeing(a) > agreeing(b) })
		// A title is the writer's to choose: "Release 2" is no changed "Release 1".
		if len(best) == len(numbers) && (agreeing(best) == len(numbers) || !p.heading) {
			for i, n := range numbers {
				found[n.start] = best[i]
			}
		}
		return len(numbers)
	}
	if try(0, len(p.shown), p.numbers); len(found) > 0 {
		return found
	}
	from, rest := 0, p.numbers
	for line := range strings.Lines(string(p.shown)) {
		rest = rest[try(from, from+len(line), rest):]
		from += len(line)
	}
	return found
}
