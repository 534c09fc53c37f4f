#!/usr/bin/env bash
# Usage: test.sh [GO_TEST_ARGUMENT...]
. "$(dirname "$0")/common.sh"

build/need.sh compiler
if build/need.sh python engine ollama browser webkit display; then
	export ASSAY_REQUIRE_TOOLS=1
elif [ -n "${CI:-}" ]; then
	exit 1
else
	say "The tests that need what could not be set up will be skipped."
fi
[ $# -gt 0 ] || set -- ./...
# Tests run programs that Go's test cache knows nothing of.
PATH=$PATH:$tools/bin exec go test -count=1 "$@"
