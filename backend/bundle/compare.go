package bundle

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"assay/internal/prefix"

	"github.com/samber/lo"
)

// Every derived file is compared as a tree of maps, slices and scalars.
type parser func([]byte) (any, error)

func parseJSON(raw []byte) (tree any, err error) {
	err = json.Unmarshal(raw, &tree)
	return tree, err
}

func parseLines(raw []byte) (any, error) {
	return parseJSON(slices.Concat([]byte("["), bytes.ReplaceAll(bytes.TrimSpace(raw), []byte("\n"), []byte(",")), []byte("]")))
}

func parseSheet(raw []byte) (any, error) {
	rows, err := csv.NewReader(bytes.NewReader(raw)).ReadAll()
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	if twice := lo.FindDuplicates(rows[0]); len(twice) > 0 {
		return nil, fmt.Errorf("it has two columns %.40q", twice[0])
	}
	return lo.Map(rows[1:], func(cells []string, _ int) any {
		row := map[string]any{}
		for i, cell := range cells {
			row[rows[0][i]] = cell
			if number, err := strconv.ParseFloat(cell, 64); err == nil && !math.IsNaN(number) && !math.IsInf(number, 0) {
				row[rows[0][i]] = number
			}
		}
		return row
	}), nil
}

func (c *checker) compareParsed(file string, claimed, recomputed []byte, parse parser) {
	got, err := parse(claimed)
	if err != nil {
		c.broken(file, "", "it cannot be read: "+clip(err.Error()))
		return
	}
	want, _ := parse(recomputed) // just written
	c.compare(file, "", got, want)
}

func (c *checker) compare(file, place string, claimed, recomputed any) {
	switch want := recomputed.(type) {
	case map[string]any:
		if got, ok := claimed.(map[string]any); ok {
			c.compareMembers(file, place, ".", c.atTodaysConfidence(got, want), want, c.unexplained)
			return
		}
	case []any:
		if got, ok := claimed.([]any); ok {
			oneSided := func(f Finding) {
				if c.olderFormulas() && remarksAt.MatchString(place) || c.addedSince(f) {
					c.outdated++
				} else {
					c.differs(f)
				}
			}
			c.compareMembers(file, place, "", labelled(got), labelled(want), oneSided)
			return
		}
	}
	finding, same := Finding{File: file, Place: place}, sameScalar(claimed, recomputed)
	if !same && c.superseded(place, claimed, recomputed) {
		c.outdated++
		return
	}
	if c.count(file, place, recomputed); same {
		return
	}
	finding.Claimed, finding.Recomputed = shownApart(claimed, recomputed)
	if reworded(claimed, recomputed) {
		c.unexplained(finding)
	} else {
		c.differs(finding)
	}
}

// compareMembers passes a member that only one side has to oneSided.
func (c *checker) compareMembers(file, place, joint string, claimed, recomputed map[string]any, oneSided func(Finding)) {
	// What is closest to the raw events comes first, since the list of findings is cut.
	first := slices.DeleteFunc([]string{"runs", "metrics", "requests"}, func(key string) bool { return recomputed[key] == nil })
	for _, key := range lo.Union(first, slices.Sorted(maps.Keys(recomputed)), slices.Sorted(maps.Keys(claimed))) {
		at := strings.TrimPrefix(place+joint+clip(key), ".")
		got, isClaimed := claimed[key]
		want, isRecomputed := recomputed[key]
		switch {
		case !isClaimed && file == resultsFile && place == "" && (key == "runs" || key == "comparisons"):
			c.differs(Finding{File: file, Place: at, Claimed: "nothing", Recomputed: clip(show(want))}) // every version writes these
		case !isClaimed:
			oneSided(Finding{File: file, Place: at, Claimed: "nothing", Recomputed: clip(show(want))})
		case !isRecomputed:
			oneSided(Finding{File: file, Place: at, Claimed: clip(show(got)), Recomputed: "nothing"})
		default:
			c.compare(file, at, got, want)
		}
	}
}

func (c *checker) count(file, place string, value any) {
	if _, isNumber := value.(float64); isNumber && file == resultsFile {
		c.Numbers++
	}
	if file == resultsFile && strings.HasSuffix(place, ".verdict") {
		c.Verdicts++
	}
}

// labelled keys a list's items by what they are about, so that a finding
// names the run and not its position.
func labelled(items []any) map[string]any {
	byLabel, seen := map[string]any{}, map[string]int{}
	for i, item := range items {
		name := cmp.Or(label(item), strconv.Itoa(i))
		if seen[name]++; seen[name] > 1 {
			name += " #" + strconv.Itoa(seen[name])
		}
		byLabel["["+name+"]"] = item
	}
	return byLabel
}

func label(item any) string {
	fields, _ := item.(map[string]any)
	keys := []string{"id", "code", "name", "field"}
	if fields["verdict"] != nil {
		keys = []string{"experiment", "arm", "candidate", "metric", "scope", "workload"}
	}
	var parts []string
	for _, key := range keys {
		if text, _ := fields[key].(string); text != "" {
			parts = append(parts, text)
		}
	}
	if fields["verdict"] == nil {
		return lo.FirstOrEmpty(parts)
	}
	return strings.Join(parts, ", ")
}

func sameScalar(claimed, recomputed any) bool {
	switch want := recomputed.(type) {
	case float64:
		// Processors round a fused multiply-add differently in the last bits.
		got, ok := claimed.(float64)
		return ok && math.Abs(got-want) <= 1e-12*max(1, math.Abs(want)) || ok && got == want
	case map[string]any, []any:
		return false
	default:
		return claimed == recomputed
	}
}

// figures matches what a sentence claims: its numbers and its words of judgement.
var figures = regexp.MustCompile(`[-+−]?\d+(?:[.,]\d+)*|\b(?:faster|slower|shorter|longer|better|worse|equivalent|inconclusive|valid|diagnostic|failed|passed|not|no)\b`)

// reworded says that two sentences differ, but not in what they claim.
func reworded(claimed, recomputed any) bool {
	got, _ := claimed.(string)
	want, _ := recomputed.(string)
	const sentence = 3 // spaces
	return min(strings.Count(got, " "), strings.Count(want, " ")) >= sentence &&
		slices.Equal(figures.FindAllString(got, -1), figures.FindAllString(want, -1))
}

func show(value any) string {
	var text bytes.Buffer
	_ = encoder(&text).Encode(value) // a parsed tree always encodes
	return strings.TrimSpace(text.String())
}

// shownApart shows two values from shortly before where they part.
func shownApart(claimed, recomputed any) (got, want string) {
	got, want = show(claimed), show(recomputed)
	const lead = 40
	if at := prefix.Common([]byte(got), []byte(want)); at > 2*lead {
		got, want = "…"+got[at-lead:], "…"+want[at-lead:]
	}
	return clip(got), clip(want)
}

func clip(text string) string {
	const most = 160
	if len(text) > most {
		text = text[:most] + "…"
	}
	return strings.ToValidUTF8(text, "")
}
