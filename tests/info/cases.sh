# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause
# Runs each function named case_* in a subshell and a directory of its own, and reports in TAP.
# A case fails at its first failing command.

skip() {
	echo "$*" >skipped
	exit 0
}

run_case() {
	mkdir "$work/$1"
	(
		set -euxo pipefail
		cd "$work/$1"
		"case_$1"
	) >"$work/$1.log" 2>&1
	echo $? >"$work/$1.status"
}

# run_cases AT_ONCE
run_cases() {
	local names name number=0
	work=$(mktemp -d)
	trap 'rm -rf "$work"' EXIT
	mapfile -t names < <(compgen -A function case_ | sed 's/^case_//')
	echo "1..${#names[@]}"
	for name in "${names[@]}"; do
		(($(jobs -rp | wc -l) < $1)) || wait -n
		run_case "$name" &
	done
	wait
	for name in "${names[@]}"; do
		if [[ $(<"$work/$name.status") != 0 ]]; then
			echo "not ok $((++number)) $name"
			cat "$work/$name.log" >&2
		elif [[ -e $work/$name/skipped ]]; then
			echo "ok $((++number)) $name # SKIP $(<"$work/$name/skipped")"
		else
			echo "ok $((++number)) $name"
		fi
	done
}
