# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause
# The sources as others get them. A clone and an archive hold what is committed.

source "$(dirname "${BASH_SOURCE[0]}")/../../util/run.d/common.sh"

skip() {
	echo "skipped: $*"
	exit 77
}

# clone DIRECTORY [OPTION...]
clone() {
	git -C "$root" ls-files --error-unmatch meson.build >/dev/null || skip "not a git checkout"
	git clone --quiet "${@:2}" "file://$root" "$1"
}

# archive DIRECTORY FORMAT: leaves there only the archive that meson dist makes.
archive() {
	clone "$1/clone" --depth 1
	quietly meson setup -Dtests=disabled "$1/clone/build" "$1/clone"
	quietly meson dist -C "$1/clone/build" --no-tests --formats "$2"
	mv "$1/clone/build/meson-dist"/*.tar.?z "$1"
	rm -rf "$1/clone"
}
