# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause
# What the tests of installation share. A clone and an archive hold what is committed.

source "$(dirname "${BASH_SOURCE[0]}")/../../util/run.d/common.sh"

# Any tag fails, but for one: debian/control names the policy of Debian 12, whose lintian warns of
# a newer one, and the lintian of a later release notes that it is old.
# shellcheck disable=SC2034 # for the scripts that source this
lintian=(lintian --display-info --pedantic --fail-on 'error,warning,info,pedantic'
	--suppress-tags out-of-date-standards-version)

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
