# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause
# util/run package [DIRECTORY]: makes a Debian package there, and prints its path.

source "$(dirname "$0")/common.sh"

build=$root/build-package
tree=$build/debian/ofi-weft

stage_files() {
	local documents=$tree/usr/share/doc/ofi-weft
	rm -rf "$build/debian"
	quietly meson install -C "$build" --no-rebuild --strip --destdir "$tree"
	install -D -m 644 "$root/LICENSE" "$documents/copyright"
	find "$root" -maxdepth 1 -name README.md -exec install -m 644 -t "$documents" {} +
	find "$tree" -path '*/share/man/*' -type f -exec gzip -9n {} +
}

# dpkg-shlibdeps insists on a source tree's debian/control, though it needs nothing from it.
library_dependencies() (
	cd "$build" || exit
	: >debian/control
	find "$tree" -type f \( -name '*.so' -o -path '*/bin/*' \) \
		-exec dpkg-shlibdeps --warnings=0 -O {} + | sed 's/^shlibs:Depends=//'
)

write_control() {
	local depends
	mkdir "$tree/DEBIAN"
	depends=$(library_dependencies)
	cat >"$tree/DEBIAN/control" <<END
Package: ofi-weft
Version: $(meson introspect --projectinfo "$build" | jq -r .version)
Architecture: $(dpkg --print-architecture)
Maintainer: ${DEBFULLNAME:-Local build} <${DEBEMAIL:-root@localhost}>
Installed-Size: $(du -sk "$tree/usr" | cut -f1)
Depends: $depends
Recommends: ibverbs-providers, libfabric-bin
Section: net
Priority: optional
Description: reliable-datagram libfabric provider over verbs and tcp
 ofi_weft gives MPI and other libfabric programs FI_EP_RDM endpoints over the
 connections of the verbs and tcp providers, and resumes broken connections
 without loss. It comes with weft_info, weft_bench and the manual, fi_weft(7).
END
	(cd "$tree" && find usr -type f -exec md5sum {} + | sort -k 2) >"$tree/DEBIAN/md5sums"
}

(($# <= 1)) || die "usage: util/run package [DIRECTORY]"
need build manual package
destination=$(realpath -m "${1:-$build}")
umask 022
configure build-package --prefix=/usr --libdir="lib/$(dpkg-architecture -qDEB_HOST_MULTIARCH)" \
	--buildtype=release -Dtests=disabled
compile build-package
stage_files
write_control
mkdir -p "$destination"
package=$destination/$(awk '/^(Package|Version|Architecture):/ { print $2 }' "$tree/DEBIAN/control" |
	paste -sd _).deb
quietly dpkg-deb --root-owner-group --build "$tree" "$package"
echo "$package"
