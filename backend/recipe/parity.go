package recipe

import (
	"cmp"
	"fmt"

	"assay/backend/record"
)

const parityTokens, mostParityTokens = 1024, 1 << 20

var parityTable = KeyTable{
	Heading: "[parity]", About: "After the timing, a reference [checks the text](../parity.md) of each arm.",
	Keys: []Key{
		{"tokens", fmt.Sprint(parityTokens), "The most that are checked of one arm; 0 for none."},
	},
}

// UsualParity is the check of a plan that says nothing of it.
func UsualParity() *record.ParityPolicy { return &record.ParityPolicy{Tokens: parityTokens} }

// CheckSeconds is how long the check of text may take after launches of so many seconds. With the loading
// of its reference, that keeps it within a quarter of the experiment, or a minute.
func CheckSeconds(launches float64) float64 { return max(launches/5, 40) }

func readParity(top table) *record.ParityPolicy {
	t := top.table("parity", parityTable.names())
	return &record.ParityPolicy{Tokens: t.whole("tokens", parityTokens, 0, mostParityTokens)}
}

func paritySource(policy *record.ParityPolicy) string {
	var e entries
	e.unless("tokens", cmp.Or(policy, UsualParity()).Tokens, parityTokens)
	return e.under("[parity]")
}
