#!/usr/bin/env bash
# Builds dist/assay_VERSION_ARCH.deb, with the window, and a tar.gz without it.
. "$(dirname "$0")/common.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p dist

build/compile.sh headless "$work/headless" -trimpath
read -r _ version _ < <("$work/headless" --version)
name=assay-$version-$(go env GOOS)-$(go env GOARCH)-headless
build/install.sh "$work/headless" "/$name" "$work"
tar --create --gzip --owner=0 --group=0 --numeric-owner --file "dist/$name.tar.gz" --directory "$work" "$name"
say "Wrote dist/$name.tar.gz"

if ! have dpkg-deb; then
	say "No .deb was built: that takes dpkg-deb."
	exit 1
fi
build/compile.sh window "$work/window" -trimpath
build/install.sh "$work/window" /usr "$work/deb"
architecture=$(dpkg --print-architecture)
glibc=$(grep -aoE 'GLIBC_[0-9]+\.[0-9]+' "$work/window" | sort -V | tail -n 1)
install -d -m 755 "$work/deb" "$work/deb/DEBIAN"
sed -e "s/@VERSION@/$version/" -e "s/@ARCHITECTURE@/$architecture/" -e "s/@GLIBC@/${glibc#GLIBC_}/" \
	-e "s/@KIBIBYTES@/$(du -sk "$work/deb" | cut -f 1)/" build/linux/control >"$work/deb/DEBIAN/control"
dpkg-deb --root-owner-group --build "$work/deb" "dist/assay_${version}_$architecture.deb" >/dev/null
say "Wrote dist/assay_${version}_$architecture.deb"
