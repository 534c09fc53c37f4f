#!/usr/bin/env bash
# Usage: install.sh BINARY|--remove PREFIX [DESTDIR]
# Lays out Assay under PREFIX, or removes it. Users' data is left alone.
. "$(dirname "$0")/common.sh"
binary=$1 prefix=${2/#\~/$HOME}
[[ $prefix == /* ]] || prefix=$PWD/$prefix
root=${3:-}$prefix

entry=share/applications/assay.desktop
icon=share/icons/hicolor/256x256/apps/assay.png
completions=(bash:share/bash-completion/completions/assay zsh:share/zsh/vendor-completions/_assay fish:share/fish/vendor_completions.d/assay.fish)

if [ "$binary" = --remove ]; then
	for path in bin/assay $entry $icon "${completions[@]#*:}" share/doc/assay; do rm -rf "${root:?}/$path"; done
	say "Removed Assay from $root"
	exit
fi

# Usage: put MODE PATH < CONTENT
put() {
	mkdir -p "$(dirname "$root/$2")"
	rm -f "$root/$2" # a running program cannot be overwritten
	cat >"$root/$2"
	chmod "$1" "$root/$2"
}

third_party_licences() {
	local folder module file
	go version -m "$binary" | awk '$1 == "dep" { print $2 }' | xargs go list -m -f '{{.Path}} {{.Dir}}' |
		while read -r module folder; do
			for file in "$folder"/{LICENSE,LICENCE,COPYING,NOTICE}*; do
				[ ! -f "$file" ] || { printf '\n===== %s\n' "$module" && cat "$file"; }
			done
		done
	find frontend/static/vendor -iname '*licen[cs]e*' -type f | sort | while read -r file; do
		printf '\n===== %s\n' "${file#frontend/static/vendor/}" && cat "$file"
	done
}

umask 022
put 755 bin/assay <"$binary"
for completion in "${completions[@]}"; do
	"$binary" completion "${completion%%:*}" | put 644 "${completion#*:}"
done
if [[ $(go version -m "$binary") == *"-tags=$window_tags"* ]]; then
	template=$(<build/linux/assay.desktop)
	printf '%s\n' "${template/@PROGRAM@/"$prefix/bin/assay"}" | put 644 $entry
	put 644 $icon <build/appicon.png
fi
put 644 share/doc/assay/copyright <LICENSE
third_party_licences | put 644 share/doc/assay/third-party-licences
{ find . -maxdepth 1 -name README.md && find docs -type f; } | while read -r file; do put 644 "share/doc/assay/$file" <"$file"; done

if [ -z "${3:-}" ]; then
	say "Installed $root/bin/assay"
	[[ :$PATH: == *":$prefix/bin:"* ]] || say "$prefix/bin is not on PATH."
fi
