package reproduce

import (
	"slices"
	"strings"

	"assay/backend/record"
)

const tagPrefix = "reproduces "

// tagOf is what the runs that reproduce an experiment are tagged with.
func tagOf(claimed string) string { return tagPrefix + claimed }

// ClaimOf returns the experiment that a plan reproduces, if any. The last tag counts: a reproduction can be reproduced.
func ClaimOf(plan record.Plan) string {
	for _, tag := range slices.Backward(plan.Tags) {
		if id, found := strings.CutPrefix(tag, tagPrefix); found {
			return id
		}
	}
	return ""
}
