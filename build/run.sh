#!/usr/bin/env bash
# Usage: run.sh [FLAG...]
# Builds Assay, sets up the engine and the starter model, and opens it. The flags, such as --home, go to both steps.
. "$(dirname "$0")/common.sh"

build/compile.sh auto assay

set_up() {
	./assay setup --yes "$@" && return
	# Behind a Hub mirror without GGUF files the model is converted, which takes Python.
	! python3 -c 'import ensurepip' 2>/dev/null && build/need.sh python && ./assay setup --yes "$@"
}
set_up "$@" || say "Set-up is incomplete, so the starter recipe may not run. Opening Assay all the same."
exec ./assay "$@"
