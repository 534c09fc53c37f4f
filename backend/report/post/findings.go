package post

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"math"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/internal/format"
)

var addressPattern = regexp.MustCompile(`\b[re]-[0-9a-f]{12}/[a-z2-7]{6}\b`)

// finding is one number of a cited result.
type finding struct {
	origin
	address string
	// key says which number of its arm it is. The ends of an interval share their value's key.
	key    string
	what   string
	unit   unit
	value  float64
	change bool
	// verdict is that of a change.
	verdict findings.Verdict
	// In a group, which is by default a key, a finding of higher rank gives way to one of lower rank.
	group       string
	rank, order int
	intervalEnd bool
}

// origin is the run, arm or comparison that findings come from.
type origin struct {
	source     string // the ID in their addresses
	experiment string
	isPair     bool
	arm        string
	armIndex   int
	limits     []analysis.Limit
	weaknesses []weakness
}

type weakness struct {
	status Status
	why    string
}

// addressOf hashes what a finding is, and neither its value nor its arm's name.
// So a link outlasts a corrected formula, a redacted name and a new layout.
func (f finding) addressOf(part string) string {
	sides := lo.Ternary(f.isPair, f.experiment, "")
	sum := sha256.Sum256(fmt.Appendf(nil, "%s|%d|%s|%s", sides, f.armIndex, f.key, part))
	return f.source + "/" + strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:6])
}

func (f *finding) String() string {
	value := number{digits: format.Number(&f.value), spelled: spelledUnit{unit: f.unit, text: string(f.unit)}}.String()
	if f.change {
		value = strings.TrimSuffix(format.Change(&f.value)+", "+string(f.verdict), ", ")
	}
	return f.what + " (" + value + ")"
}

// reading is a way to write a finding. A change may also be written as a ratio, and a fall as its inverse.
type reading struct {
	*finding
	unit unit
	size float64
}

func (f *finding) readings() []reading {
	all := []reading{{f, f.unit, math.Abs(f.value)}}
	if factor := 1 + f.value/100; f.change && factor > 0 {
		all = append(all, reading{f, ratio, factor})
		if factor < 1 {
			all = append(all, reading{f, ratio, 1 / factor})
		}
	}
	return all
}

// bounds gives the sizes that round to a number. A tie may be rounded either way.
func (n number) bounds() (low, high float64) {
	slack := n.slack * (1 + 1e-9)
	return (n.size - slack) * n.spelled.factor, (n.size + slack) * n.spelled.factor
}

// fits reports whether the finding rounds to the number. A sign counts only if one is written.
func (f *finding) fits(n number) bool {
	low, high := n.bounds()
	return (float64(n.sign)*f.value >= 0 || n.size == 0) && slices.ContainsFunc(f.readings(), func(r reading) bool {
		return r.unit == n.spelled.unit && low <= r.size && r.size <= high
	})
}

// index is every number that a post can link to.
type index struct {
	byAddress map[string]*finding
	byUnit    map[unit][]reading // by size
}

// add keeps a copy of f with this value. A part, such as "low", tells the copies of one key apart.
func (all *index) add(f finding, part string, value *float64) {
	if all.byAddress == nil {
		all.byAddress, all.byUnit = map[string]*finding{}, map[unit][]reading{}
	}
	f.address, f.value, f.order = f.addressOf(part), lo.FromPtr(value), len(all.byAddress)
	if value == nil || f.unit == "" || all.byAddress[f.address] != nil {
		return
	}
	all.byAddress[f.address] = &f
	for _, r := range f.readings() {
		all.byUnit[r.unit] = append(all.byUnit[r.unit], r)
	}
}

func (all *index) addWithInterval(f finding, value, low, high *float64) {
	all.add(f, "", value)
	what := f.what
	f.rank, f.intervalEnd = f.rank+1, true
	f.what = "the low end of the interval of " + what
	all.add(f, "low", low)
	f.what = "the high end of the interval of " + what
	all.add(f, "high", high)
}

func (all *index) sort() {
	for _, readings := range all.byUnit {
		slices.SortStableFunc(readings, func(a, b reading) int { return cmp.Compare(a.size, b.size) })
	}
}

// around parts the readings of a number's unit into those that are too small, and the rest.
func (all *index) around(n number) (below, rest []reading) {
	readings := all.byUnit[n.spelled.unit]
	low, _ := n.bounds()
	at := sort.Search(len(readings), func(i int) bool { return readings[i].size >= low })
	return readings[:at], readings[at:]
}

func (all *index) fitting(n number) []*finding {
	_, rest := all.around(n)
	_, high := n.bounds()
	rest = rest[:sort.Search(len(rest), func(i int) bool { return rest[i].size > high })]
	return lo.Uniq(lo.FilterMap(rest, func(r reading, _ int) (*finding, bool) { return r.finding, r.fits(n) }))
}

// nearest names the closest finding within a tenth, as words to add to a sentence.
func (all *index) nearest(n number) string {
	below, rest := all.around(n)
	size := n.size * n.spelled.factor
	distance := func(r reading) float64 { return math.Abs(r.size - size) }
	isValue := func(r reading) bool { return !r.intervalEnd }
	best, _, _ := lo.FindLastIndexOf(below, isValue)
	if above, found := lo.Find(rest, isValue); found && distance(above) < distance(best) {
		best = above
	}
	if best.finding == nil || distance(best) > size/10 {
		return ""
	}
	return "; the nearest is " + best.String()
}

// distinct drops the findings that are no choice of their own: an interval's end, one launch or a minor metric
// where the arm's figure fits too, and the very same number under a second name, as a scope's only workload is.
func distinct(fitting []*finding) []*finding {
	slices.SortFunc(fitting, func(a, b *finding) int { return cmp.Or(a.rank-b.rank, a.order-b.order) })
	ranks := map[string]int{}
	fitting = lo.Filter(fitting, func(f *finding, _ int) bool {
		key := fmt.Sprint(f.experiment, f.arm, cmp.Or(f.group, f.key))
		if !lo.HasKey(ranks, key) {
			ranks[key] = f.rank
		}
		return ranks[key] == f.rank
	})
	return lo.UniqBy(fitting, func(f *finding) string {
		return fmt.Sprintf("%s %s %t %.9g", f.source, f.arm, f.change, f.value)
	})
}
