# shellcheck shell=bash disable=SC2034
# What the scripts beside this one share. They run in the repository's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

window_tags=desktop,production,webkit2_41
tools=$PWD/.tools

say() { printf '==> %s\n' "$*" >&2; }

have() { command -v "$1" >/dev/null; }

has_webkit() { pkg-config --exists gtk+-3.0 webkit2gtk-4.1 2>/dev/null; }

# Prints the checkout's commit, or nothing where this folder is not the root of one.
commit() {
	[ ! -e .git ] || git describe --always --abbrev=12 --dirty --exclude='*' 2>/dev/null || true
}
