#!/usr/bin/env bash
# Usage: compile.sh window|headless|auto OUTPUT [GO_BUILD_FLAG...]
# auto builds the window where there is a display, or WebKit is already installed.
. "$(dirname "$0")/common.sh"
kind=$1 output=$2
shift 2

build/need.sh compiler
if [ "$kind" = auto ]; then
	kind=headless
	if [ "$(uname)" != Linux ]; then
		say "The window is for Linux; this build serves its pages to a browser."
	elif has_webkit || { [ -n "${DISPLAY:-}${WAYLAND_DISPLAY:-}" ] && build/need.sh webkit; }; then
		kind=window
	fi
fi
tags=
if [ "$kind" = window ]; then
	build/need.sh webkit
	tags=$window_tags
fi
say "Building $output ($kind); the first build takes a few minutes"
go build -tags "$tags" -ldflags "-s -w -X assay/internal/version.commit=$(commit)" -o "$output" "$@" .
