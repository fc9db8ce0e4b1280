# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause
# util/run soak: the runs that are too long for util/run test. Each script makes its own build.

source "$(dirname "$0")/common.sh"

[[ ${1:-sim} =~ ^(sim|fuzz|hosts)$ ]] || die "usage: util/run soak [sim|fuzz|hosts [ARGUMENT...]]"
need build tests fuzz
cd "$root" || exit
(($# == 0)) || exec "tests/$1/soak" "${@:2}"
tests/sim/soak
tests/fuzz/soak
tests/hosts/soak
