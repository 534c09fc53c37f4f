#!/usr/bin/env bash
# Usage: need.sh NAME...
# Installs what each named need lacks, saying so first. Fails if one stays unmet.
# System packages come from apt; other programs go into .tools.
. "$(dirname "$0")/common.sh"
PATH=$PATH:$tools/bin

golangci_version=2.12.2
apt_updated=false

apt_install() {
	local as_root=(env)
	if [ "$(id -u)" != 0 ]; then
		as_root=(sudo env)
		[ -t 0 ] || as_root=(sudo --non-interactive env)
	fi
	if ! have apt-get || ! have "${as_root[0]}"; then
		say "Cannot install these Debian packages here; install them or their equivalents: $*"
		return 1
	fi
	say "Installing with apt-get: $*"
	if ! $apt_updated; then
		"${as_root[@]}" apt-get update -qq || true # one dead source need not stop the others
		apt_updated=true
	fi
	"${as_root[@]}" DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
		-o DPkg::Lock::Timeout=300 "$@" >/dev/null
}

conda_manager() { command -v micromamba || command -v mamba || command -v conda; }

# Usage: conda_install PROGRAM PACKAGE
conda_install() {
	local manager
	manager=$(conda_manager) || return 1
	say "Installing conda-forge's $2 into $tools"
	rm -rf "${tools:?}/$1"
	"$manager" create --yes --quiet --prefix "$tools/$1" --override-channels --channel conda-forge "$2" >/dev/null &&
		link_tool "$tools/$1/bin/$1"
}

link_tool() { mkdir -p "$tools/bin" && ln -sf "$1" "$tools/bin/"; }

need_compiler() {
	# From 1.21 on, Go fetches the version that go.mod asks for.
	if ! have go || [[ $(go env GOVERSION) =~ ^go1\.(1?[0-9]|20)(\.|$) ]]; then
		say "Assay needs Go 1.21 or later: https://go.dev/doc/install"
		return 1
	fi
	have make && echo '#include <stdlib.h>' | $(go env CC) -E - >/dev/null 2>&1 ||
		apt_install gcc libc6-dev make ca-certificates
}

need_webkit() { has_webkit || apt_install pkg-config libgtk-3-dev libwebkit2gtk-4.1-dev; }

need_python() { python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv; }

need_engine() {
	have llama-server && return
	local ready
	ready=$(go run . setup --yes --no-model --home "$tools/home") && link_tool "${ready#engine: }"
}

need_ollama() {
	have ollama || conda_install ollama 'ollama=*=cpu*' ||
		{ have brew && say "Installing Homebrew's ollama" && brew install ollama; }
}

need_browser() {
	have chromium || have chromium-browser || have google-chrome || apt_install chromium || apt_install chromium-browser
}

need_display() {
	{ have Xvfb && have xdotool && have xclip && have openbox; } || apt_install xvfb xdotool xclip openbox fonts-dejavu-core
}

need_node() {
	have npm || apt_install nodejs npm || return
	[ frontend/node_modules/.package-lock.json -nt frontend/package-lock.json ] && return
	say "Installing the JavaScript linters into frontend/node_modules"
	npm --prefix frontend ci --no-audit --no-fund --loglevel=error
}

need_linters() {
	have shellcheck || apt_install shellcheck || return
	[[ $(golangci-lint version 2>/dev/null) == *"built with"* && $(golangci-lint version) != *"version 1."* ]] && return
	conda_install golangci-lint "golangci-lint=$golangci_version" && return
	say "Building golangci-lint $golangci_version into $tools"
	GOBIN=$tools/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$golangci_version"
}

status=0
for name; do
	"need_$name" || { say "Could not set up: $name" && status=1; }
done
exit $status
