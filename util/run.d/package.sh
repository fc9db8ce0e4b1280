# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause
# util/run package [DIRECTORY]: makes a Debian package there, and prints its path.

source "$(dirname "$0")/common.sh"

# dpkg-buildpackage writes into the source tree and beside it, so it gets a copy.
work=$root/build-package/dpkg
copy=$work/ofi-weft

copy_sources() {
	rm -rf "$work"
	mkdir -p "$copy"
	tar -C "$root" --anchored --exclude={./.git,'./build*'} -c . |
		tar -C "$copy" --no-same-owner -x
}

# DEBFULLNAME and DEBEMAIL each replace their part of the maintainer that debian/control names.
maintainer() {
	local name address
	IFS='<>' read -r name address _ < <(sed -n 's/^Maintainer: //p' "$root/debian/control")
	echo "${DEBFULLNAME:-${name% }} <${DEBEMAIL:-$address}>"
}

(($# <= 1)) || die "usage: util/run package [DIRECTORY]"
need build manual package
destination=$(realpath -m "${1:-$root/build-package}")
umask 022
mkdir -p "$destination"
copy_sources
maintainer=$(maintainer) awk '/^Maintainer:/ { $0 = $1 " " ENVIRON["maintainer"] } 1' \
	"$root/debian/control" >"$copy/debian/control"
say "building in ${work#"$root"/}"
cd "$copy" || exit
# Where need has installed nothing, the libraries may have come from elsewhere than dpkg.
quietly dpkg-buildpackage --build=binary --no-sign --no-check-builddeps
package=("$work"/ofi-weft_*.deb)
cp "${package[0]}" "$destination"
echo "$destination/${package[0]##*/}"
