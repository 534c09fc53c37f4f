#!/usr/bin/env bash
# Usage: test-engines.sh [LLAMA_SERVER...]
# Runs the real-engine tests on the llama-server that `make test` uses, and then on each one given.
# Beside the tiny models they use a real mixture of experts, which experts.sh gets once.
. "$(dirname "$0")/common.sh"

build/need.sh compiler engine
ASSAY_TEST_EXPERTS=$(build/experts.sh)
export ASSAY_TEST_EXPERTS
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
status=0
for engine in "$(PATH=$PATH:$tools/bin command -v llama-server)" "$@"; do
	if [ -f "$engine" ] && [ -x "$engine" ] && ln -sf "$(realpath "$engine")" "$folder/llama-server" &&
		PATH=$folder:$PATH ASSAY_REQUIRE_TOOLS=1 go test -count=1 ./backend/engine -run 'LlamaServer|FullContext/llama-server'; then
		say "passed: $engine"
	else
		say "FAILED: $engine"
		status=1
	fi
done
exit $status
