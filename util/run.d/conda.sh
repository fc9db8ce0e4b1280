# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause
# Newer libfabric and MPI releases than Debian's, from conda-forge, cached outside the tree.

# conda_prefix NAME: prints where NAME is, after installing it if need be. Returns 77 without
# micromamba.
conda_prefix() (
	local cache=${XDG_CACHE_HOME:-$HOME/.cache}/ofi_weft packages=('libfabric=2.6')
	case $1 in
	libfabric-2.6) ;;
	mpich-5) packages+=('mpich=5.*=h*') ;;
	openmpi-5) packages+=('openmpi=5.*=h*') ;;
	*) die "no environment is called $1" ;;
	esac
	mkdir -p "$cache"
	exec 9>"$cache/conda.lock"
	flock 9
	if [[ ! -e $cache/$1/complete ]]; then
		if ! command -v micromamba >/dev/null; then
			echo "skipped: $1 comes from conda-forge, and micromamba is not installed" >&2
			return 77
		fi
		rm -rf "${cache:?}/$1"
		quietly timeout 300 micromamba create --yes --root-prefix "$cache/mamba" \
			--prefix "$cache/$1" --channel conda-forge "${packages[@]}" || return
		: >"$cache/$1/complete"
	fi
	echo "$cache/$1"
)
