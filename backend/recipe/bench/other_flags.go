package bench

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/internal/fault"
	"assay/internal/suggest"
)

// otherFlag is a flag that llama.cpp's own llama-bench lacks, with the word after it.
type otherFlag struct {
	name, value string
	valued      bool
}

var (
	offOrOn = regexp.MustCompile(`^[01](,[01])*$`)
	// numbered are flags of ik_llama.cpp that take a number, though its server's help shows none.
	numbered = []string{"-mla", "--mla-use", "-amb", "--attention-max-batch", "--max-gpu", "--fit-margin"}
	// paired are those whose one value holds a comma.
	paired = []string{"-ser", "--smart-expert-reduction", "-cuda", "--cuda-params"}
)

// HasOtherFlags says that the request has flags which only its server can explain.
func (r Request) HasOtherFlags() bool { return len(r.others) > 0 }

// WithServerFlags passes on the other flags that the server lists, as a fork's llama-bench has them.
// takesValue has each name in the server's help.
func (r Request) WithServerFlags(takesValue map[string]bool) Request {
	others := r.others
	r.others, r.Axes = nil, slices.Clone(r.Axes)
	for _, flag := range others {
		words := strings.TrimLeft(flag.name, "-")
		negation := strings.TrimSuffix(flag.name, words) + "no-" + words
		_, listed := takesValue[flag.name]
		_, negated := takesValue[negation]
		valued := takesValue[flag.name] || slices.Contains(numbered, flag.name)
		switch {
		case listed && flag.valued && slices.Contains(paired, flag.name):
			r.vary(Axis{Flag: flag.name, Values: []string{flag.value}})
		case listed && flag.valued && valued:
			r.vary(Axis{Flag: flag.name, Values: valuesOf(flag.value)})
		case (listed || negated) && offOrOn.MatchString(flag.value):
			// With one of the two forms alone, the other is the server's default.
			translate := toggle(lo.Ternary(negated, negation, ""), lo.Ternary(listed, flag.name, ""))
			r.vary(Axis{Flag: flag.name, Values: strings.Split(flag.value, ","), translate: translate})
		case listed && !valued:
			r.vary(Axis{Flag: flag.name, Values: []string{switchedOn}})
			if flag.valued { // a switch, so the word after it is a model
				r.Models = addNew(r.Models, flag.value)
			}
		default:
			r.others = append(r.others, flag)
		}
	}
	return r
}

// refusal is for a flag that the server does not list either.
func (f otherFlag) refusal() error {
	known := lo.FlatMap(options, func(flag option, _ int) []string { return strings.Fields(flag.names) })
	fix := fmt.Sprintf("give a flag of the engine after --, or try its values with --vary %s=A,B", f.name)
	if meant := suggest.Closest(f.name, known); meant != "" && len(f.name) > len("-xx") {
		fix = fmt.Sprintf("did you mean %s? If not, %s", meant, fix)
	}
	return &fault.Input{Key: f.name, Problem: "bench has no such flag, and the server lists none like it", Fix: fix}
}
