# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause
# Runs stages side by side and counts what they found. A stage is a function; it reports through
# check or record, one line for each result in STAGE.results, and its output goes to STAGE.log.

source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# record passed|failed|skipped NAME
record() {
	printf '%s\t%s\n' "$1" "$2" >>"$logs/$stage.results"
}

# record_status STATUS NAME
record_status() {
	case $1 in
	0) record passed "$2" ;;
	77) record skipped "$2" ;;
	*) record failed "$2" ;;
	esac
}

# check NAME COMMAND...
check() {
	local status=0 start=$SECONDS
	echo "-- $1"
	"${@:2}" || status=$?
	echo "-- $1: status $status after $((SECONDS - start)) s"
	record_status "$status" "$1"
}

# Prints "N passed, N failed", and ", N skipped" if any was, for the given result files.
tally() {
	awk '{ n[$1]++ } END {
		printf "%d passed, %d failed", n["passed"], n["failed"]
		print n["skipped"] ? ", " n["skipped"] " skipped" : ""
	}' "$@"
}

# list_failures FILE...: names each failure in the result files, and quotes the first messages of
# failed checks from its stage's log.
list_failures() {
	local file
	for file; do
		grep -q ^failed "$file" || continue
		sed -n "s/^failed\t/failed in $(basename "$file" .results): /p" "$file"
		grep -s -m 3 -oE '[a-z][a-z_/]*\.c:[0-9]+: .{1,300}' "${file%.results}.log" | sed 's/^/    /' || true
	done
}

# A stage that stops early, or finds nothing to run, has failed. Status 77 skips the rest of it.
run_stage() {
	local stage=$2 start=$SECONDS status=0
	: >"$logs/$stage.results"
	# Waited for, since in a condition the function would run without errexit.
	"$1_${stage//[-.]/_}" </dev/null >"$logs/$stage.log" 2>&1 &
	wait $! || status=$?
	if ((status != 0)); then
		record_status "$status" "$(tail -n 1 "$logs/$stage.log" | sed 's/^skipped: //')"
	elif [[ ! -s $logs/$stage.results ]]; then
		record failed "nothing was run"
	fi
	printf '%-14s %4d s  %s\n' "$stage" $((SECONDS - start)) "$(tally "$logs/$stage.results")"
	awk -F '\t' '$1 != "passed" { print "    " $1 ": " $2 }' "$logs/$stage.results"
}

# choose_stages [--list | STAGE...]: narrows the array $stages to the ones named.
choose_stages() {
	local name
	if [[ ${1:-} == --list ]]; then
		printf '%s\n' "${stages[@]}"
		exit
	fi
	for name; do
		[[ " ${stages[*]} " == *" $name "* ]] || die "'$name' is none of: ${stages[*]}"
	done
	(($# == 0)) || stages=("$@")
}

stop_stages() {
	local job
	for job in $(jobs -p); do
		kill -- "-$job" 2>/dev/null || true
	done
}

# run_stages PREFIX LANES: runs PREFIX_STAGE for each of $stages, LANES at a time.
run_stages() {
	local prefix=$1 lanes=$2 stage
	logs=$root/build-logs/$prefix
	rm -rf "$logs"
	mkdir -p "$logs"
	# Each stage gets a process group, so that an interrupt can end all that it started.
	set -m
	trap stop_stages EXIT
	for stage in "${stages[@]}"; do
		while (($(jobs -pr | wc -l) >= lanes)); do
			sleep 0.2
		done
		(
			set +m
			run_stage "$prefix" "$stage"
		) &
	done
	set +m
	wait
	for stage in "${stages[@]}"; do
		if grep -q ^failed "$logs/$stage.results"; then
			printf '\n== the end of %s\n' "$logs/$stage.log"
			tail -n 150 "$logs/$stage.log"
		fi
	done
	list_failures "$logs"/*.results
	tally "$logs"/*.results
	! grep -q ^failed "$logs"/*.results
}
