package post

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"assay/backend/analysis"
)

// vocabulary is how a post may name each of one kind of thing: metrics, scopes, workloads, levels or arms.
type vocabulary map[string]*regexp.Regexp

// named is what the words around a figure name of one vocabulary.
type named struct {
	binding []string // if there are any, the figure is of one of these
	loose   []string
}

func (v vocabulary) in(words string) (names []string) {
	for name, pattern := range v {
		if words != "" && pattern.MatchString(words) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// longest leaves out a name that is only there as a part of another, as "q4" is of "q4 fast".
func (v vocabulary) longest(words string) []string {
	names := v.in(words)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		rest := words
		for _, other := range names {
			if len(other) > len(name) && strings.Contains(other, name) {
				rest = v[other].ReplaceAllString(rest, " ")
			}
		}
		return !v[name].MatchString(rest)
	})
}

func (v vocabulary) around(c context) named {
	for _, ring := range c.binding {
		if names := v.longest(ring); len(names) > 0 {
			return named{binding: names}
		}
	}
	return named{loose: v.in(c.earlier + " | " + c.loose)}
}

// allows reports whether a figure may be of the name. One that goes without saying need not be named.
func (n named) allows(name string, withoutSaying bool) bool {
	if len(n.binding) > 0 {
		return slices.Contains(n.binding, name)
	}
	return withoutSaying || slices.Contains(n.loose, name)
}

var (
	scopeWords = vocabulary{
		string(analysis.HeldOut):     regexp.MustCompile(`held.?out|hold.?out`),
		string(analysis.Development): regexp.MustCompile(`\bdevelopment\b`),
	}
	// smallWords are arms' names that prose is also full of. They name an arm only as code, or after "arm".
	smallWords = strings.Fields("a i on off in it is no to all only one the")
	nameBreak  = regexp.MustCompile(`[\s_-]+`)
	levelLabel = regexp.MustCompile(`^(?:depth (\d+))?(?:, )?(?:(\d+) at once)?(?:([\d.]+) requests/s)?$`)
	reference  = `\b(?:than|over|against|vs\.?|versus|compared (?:to|with)|relative to)\s+(?:the\s+)?` + "`?"
)

func namePattern(name string) string {
	quoted := nameBreak.ReplaceAllString(regexp.QuoteMeta(strings.ToLower(strings.ToValidUTF8(name, ""))), `[\s_-]*`)
	if slices.Contains(smallWords, strings.ToLower(name)) {
		return "(?:`" + quoted + "`|\\barm " + quoted + `\b|\| ` + quoted + ` \|)`
	}
	return quoted + `(?:$|[^\pL\pN_])`
}

func (v vocabulary) add(name string) {
	if name != "" && v[name] == nil {
		v[name] = regexp.MustCompile(`(?:^|[^\pL\pN_])` + namePattern(name))
	}
}

// addLevel knows "depth 4096" also as "d4096" and "4k context", and "8 at once" as "8 users".
func (v vocabulary) addLevel(label string) {
	parts := levelLabel.FindStringSubmatch(label)
	if v[label] != nil || parts == nil {
		v.add(label)
		return
	}
	pattern := ""
	switch depth, _ := strconv.Atoi(parts[1]); {
	case parts[1] != "" && parts[2] != "":
		pattern = regexp.QuoteMeta(label)
	case parts[1] != "":
		size := fmt.Sprintf(`(?:%d|%d,%03d|%dk|%dk)`, depth, depth/1000, depth%1000, depth/1000, depth/1024)
		pattern = `(?:depth|context|ctx|\bd|\bat)(?: of)?\W{0,3}` + size + `\b|\b` + size + `[ -](?:tokens?|deep|depth|context)`
	case parts[2] != "":
		count := parts[2]
		if count == "1" {
			count = `(?:1|one|a single)`
		}
		pattern = `(?:concurrency|users|\bc)(?: of)?\W{0,3}` + count + `\b|\b` + count +
			`[ -](?:at once|users?|streams?|clients?|concurrent|parallel|simultaneous)`
	default:
		pattern = `\b` + regexp.QuoteMeta(parts[3]) + ` (?:req|rps)`
	}
	v[label] = regexp.MustCompile(pattern)
}

// subject is what a figure is said to be of.
type subject struct {
	metrics, scopes, workloads, levels, arms named
	references                               []string // arms that it is set against
}

// lexicon is the vocabularies of the cited results.
type lexicon struct {
	metrics                 map[unit]vocabulary
	workloads, levels, arms vocabulary
	references              vocabulary
}

func lexiconOf(facts []fact) lexicon {
	l := lexicon{map[unit]vocabulary{percent: {}}, vocabulary{}, vocabulary{}, vocabulary{}, vocabulary{}}
	measured := map[analysis.Metric]bool{}
	for _, f := range facts {
		measured[f.metric] = true
		l.workloads.add(f.workload)
		if f.level != "" {
			l.levels.addLevel(f.level)
		}
		if f.arm != "" && !f.imported && l.arms[f.arm] == nil {
			l.arms.add(f.arm)
			l.references[f.arm] = regexp.MustCompile(reference + namePattern(f.arm))
		}
	}
	for _, spec := range analysis.MetricSpecs {
		words := spec.Words
		if !measured[spec.Name] {
			words = strings.Replace(words, "|throughput", "", 1) // people call any rate that
		}
		if words == "" {
			words = regexp.QuoteMeta(strings.ToLower(spec.Label))
		}
		u, pattern := unitOf(spec.Name), regexp.MustCompile(words)
		if l.metrics[u] == nil {
			l.metrics[u] = vocabulary{}
		}
		l.metrics[u][string(spec.Name)], l.metrics[percent][string(spec.Name)] = pattern, pattern
	}
	l.metrics[ratio] = l.metrics[percent]
	return l
}

func (l lexicon) subjectOf(c claim) subject {
	metrics := l.metrics[c.spelled.unit]
	s := subject{
		metrics: metrics.around(c.context), scopes: scopeWords.around(c.context), workloads: l.workloads.around(c.context),
		levels: l.levels.around(c.context), arms: l.arms.around(c.context), references: l.references.longest(c.context.binding[0]),
	}
	if len(s.metrics.binding) == 0 {
		s.metrics.binding = metrics.in(c.context.earlier)
	}
	return s
}

// objection says what in the words around a figure rules a fact out, or nothing.
func (c *claim) objection(f *fact) string {
	s := c.subject
	switch {
	case f.quote != "":
		if !strings.Contains(c.passage[max(c.start-len(f.quote), 0):min(c.end+len(f.quote), len(c.passage))], f.quote) {
			return "the words differ"
		}
		return ""
	case f.metric != "" && !s.metrics.allows(string(f.metric), f.leads()):
		return s.metrics.complaint("metric", string(f.metric))
	case f.metric == "" && f.needs == nil && !f.imported && len(s.metrics.binding) > 0:
		return s.metrics.complaint("metric", "")
	case f.scope != "" && !s.scopes.allows(string(f.scope), f.scope == analysis.Development || f.workload != ""):
		return s.scopes.complaint("scope", string(f.scope)+" work")
	case f.scope != "" && !s.workloads.allows(f.workload, f.workload == "" || f.request != ""):
		return s.workloads.complaint("workload", f.workload)
	case f.metric != "" && !f.imported && !s.levels.allows(f.level, f.level == "" || f.decides):
		return s.levels.complaint("depth or load", f.level)
	case !c.fitsArm(f):
		return "the sentence credits another arm"
	case f.oneOfMany && !slices.Contains(c.cited, f.id) && !c.says(needsLaunch) && !c.mentions(f.id):
		return "it is one launch of several, and the sentence does not say so"
	case f.request != "" && !c.mentions(f.request) && (!f.extreme || !c.says(needsExtreme)):
		return "it is one request, which the sentence does not name"
	case f.needs != nil && !c.says(f.needs) && (f.needs != needsInterval || !c.ranged):
		return "the sentence does not say which figure it is"
	case !f.agreesInSign(c):
		return "the direction differs"
	}
	return ""
}

func (n named) complaint(kind, name string) string {
	if len(n.binding) > 0 {
		return "the sentence speaks of " + strings.Join(n.binding, " or ")
	}
	return "the sentence does not name the " + kind + ", " + name
}

// leads reports whether a figure that names no metric means this one: a bare rate is the lane's own or the decode rate.
func (f *fact) leads() bool {
	switch {
	case f.imported || f.metric == f.headline:
		return true
	case f.change || unitOf(f.headline) == f.unit:
		return false
	}
	return f.unit != rate || f.metric == analysis.Decode
}

func (c *claim) fitsArm(f *fact) bool {
	arms, references := c.subject.arms.binding, c.subject.references
	credited := slices.DeleteFunc(slices.Clone(arms), func(arm string) bool { return slices.Contains(references, arm) })
	switch {
	case f.arm == "" || f.imported:
		return true
	case f.change && f.control != "" && len(references) > 0 && !includesArm(references, f.control):
		return false
	case !f.change && c.ranged && len(credited) == 1:
		return true // "lookup takes it from 50 to 82"
	}
	return len(credited) == 0 || includesArm(credited, f.arm)
}

// includesArm also knows an arm under the name that a comparison of two experiments gives it, "recipe: arm".
func includesArm(names []string, arm string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return name == arm || strings.HasSuffix(arm, ": "+name) || strings.HasSuffix(name, ": "+arm)
	})
}
