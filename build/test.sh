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
# The slowest go first, so that no core is idle at the end.
[ $# -gt 0 ] || set -- ./frontend ./internal/testkit/endtoend ./...
# Tests run programs that Go's test cache knows nothing of.
PATH=$PATH:$tools/bin exec go test -count=1 "$@"
