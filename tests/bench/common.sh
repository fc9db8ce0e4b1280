# shellcheck shell=bash disable=SC2034 # the tests use the variables
# SPDX-License-Identifier: BSD-2-Clause
# Each test runs in a directory of its own, and ends at its first failed check.
set -euo pipefail

sources=$(realpath "$(dirname "$0")/../../util/weft_bench")
programs=$FI_PROVIDER_PATH/util/weft_bench
work=$(mktemp -d)
trap 'jobs -pr | xargs -r kill; rm -rf "$work"' EXIT
cd "$work"

fail() {
	echo "FAILED: $*"
	tail -n 60 out err
	exit 1
}

# run STATUS COMMAND...: leaves the command's output in the files out and err.
run() {
	local status=0
	echo "${*:2}"
	"${@:2}" >out 2>err || status=$?
	((status == $1)) || fail "status $status, not $1"
}

# has FILE PATTERN
has() {
	grep -qE -- "$2" "$1" || fail "$1 lacks: $2"
}

# in_python PROGRAM: for a call to one of the report's functions.
in_python() {
	PYTHONPATH=$sources /usr/bin/python3 -B -c "$1"
}

# script PATH: makes a program of the standard input.
script() {
	mkdir -p "$(dirname "$1")"
	{ echo '#!/bin/bash' && cat; } >"$1"
	chmod +x "$1"
}

# refuses PATTERN COMMAND...
refuses() {
	run 2 "${@:2}"
	has err "$1"
	[[ ! -s out ]] || fail "a refusal printed results"
}

# On one processor the two sides yield to each other, which suits a busy machine.
cpu=$(sed -n 's/^Cpus_allowed_list:.*\b\([0-9]\+\)$/\1/p' /proc/self/status)
untimed=(--cpus "$cpu,$cpu" --time 1 --rounds 1 --deadline 30000)
