#!/usr/bin/env bash
# Fails if an exported Go name of the last release is gone or has changed.
# To record a release: GOFLAGS=-trimpath go tool apidiff -m -w build/released.api assay
. "$(dirname "$0")/common.sh"

report=$(go tool apidiff -m -incompatible build/released.api assay 2>&1) || {
	echo "$report" >&2
	exit 1
}
# No outside program could name a type from an internal folder, or import the benchmark's main package.
unreachable='changed from .*/internal/.* to |^- package assay/bench: removed'
# The formulas' version exists to change.
version='^- \./backend/analysis\.Version: value changed from [0-9]+ to [0-9]+$'
broken=$(grep '^- ' <<<"$report" | grep -Ev "$unreachable|$version" || true)
[ -z "$broken" ] || {
	echo "$broken" >&2
	say "Keep each of these as an alias or a thin wrapper, in its package's released.go."
	exit 1
}
