# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause
# Builds of earlier commits, from the git history, cached outside the tree.

source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# shellcheck disable=SC2034 # release 1.0.0, for the scripts that source this
release_commit=7e346a4084d2df4cf269c2995d715dd0e25cc6fa

# built_commit NAME COMMIT MESON_OPTIONS TARGET...: prints a directory that holds those targets and
# the commit's headers, after building them if need be. Returns 77 if the history lacks the commit.
built_commit() (
	local cache=${XDG_CACHE_HOME:-$HOME/.cache}/ofi_weft commit=$2 targets=("${@:4}") result options
	result=$cache/$1-${commit:0:7}-libfabric-$(pkg-config --modversion libfabric)
	read -ra options <<<"$3"
	if ! git -C "$root" cat-file -e "$commit^{commit}" 2>/dev/null; then
		echo "skipped: this checkout's history lacks commit ${commit:0:7}" >&2
		return 77
	fi
	mkdir -p "$cache"
	exec 9>"$cache/$1.lock"
	flock 9
	if [[ ! -d $result ]]; then
		scratch=$(mktemp -d "$result.XXXXXX")
		trap 'rm -rf "$scratch"' EXIT
		say "building ${commit:0:7}"
		git -C "$root" archive --prefix source/ "$commit" | tar -x -C "$scratch"
		quietly meson setup "${options[@]}" "$scratch/build" "$scratch/source"
		quietly ninja -C "$scratch/build" "${targets[@]}"
		mkdir "$scratch/result"
		cp -r "${targets[@]/#/$scratch/build/}" "$scratch/source/include" "$scratch/result"
		mv "$scratch/result" "$result"
	fi
	echo "$result"
)
