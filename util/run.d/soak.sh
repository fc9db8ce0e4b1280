# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause
# util/run soak: the runs that are too long for util/run test. Each script makes its own build.

source "$(dirname "$0")/common.sh"

# soak_breaks [COUNT]: in a release build, since its speed decides how long this takes.
soak_breaks() {
	[[ $# -le 1 && ${1:-1} =~ ^[1-9][0-9]*$ ]] || die "usage: util/run soak breaks [COUNT]"
	need build mpi tests hosts
	tests/hosts/run true
	configure build-breaks --buildtype=release -Dtests=enabled
	compile build-breaks libweft-fi.so tests/hosts/hosts_breaks
	FI_PROVIDER_PATH=$root/build-breaks FI_PROVIDER='tcp;ofi_weft' WEFT_TEST_BREAKS=${1:-1000000} \
		build-breaks/tests/hosts/hosts_breaks
}

[[ ${1:-sim} =~ ^(sim|fuzz|hosts|breaks)$ ]] ||
	die "usage: util/run soak [sim|fuzz|hosts|breaks [ARGUMENT...]]"
cd "$root" || exit
if [[ ${1:-} == breaks ]]; then
	soak_breaks "${@:2}"
	exit
fi
need build tests fuzz
(($# == 0)) || exec "tests/$1/soak" "${@:2}"
tests/sim/soak
tests/fuzz/soak
tests/hosts/soak
soak_breaks
