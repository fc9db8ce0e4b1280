# shellcheck shell=bash disable=SC2034,SC2154 # the variables are shared with the report
# SPDX-License-Identifier: BSD-2-Clause
# What every section needs: the progress line, processors, and ways to add rows to $figures.

# Each setting of a section gets a table. A row without a figure is a remark.
columns=section,setting,figure,step,title,unit,better,provider,status,median,least,most

progress() {
	local line="[$section_number/${#sections[@]}] $section: $*"
	if [[ -t 2 ]]; then
		printf '\r\033[K%s' "${line:0:78}" >&2
	else
		echo "$line" >&2
	fi
}

clear_progress() {
	[[ ! -t 2 ]] || printf '\r\033[K' >&2
}

remark() {
	echo "$section,,,,$(tr ',\n' '; ' <<<"$2" | sed 's/ $//'),,,,$1,,," >>"$figures"
}

# For what this machine cannot run.
leave_out() {
	remark "left out" "$*"
}

# broken WHAT LOG: for what ought to have run. The report goes on, and fails at its end.
broken() {
	clear_progress
	tail -n 20 "$2" | tr -d '\0' >&2
	remark failed "$1"
}

# The same two as weft_bench's.
choose_cpus() {
	local range allowed=()
	for range in $(sed -n 's/^Cpus_allowed_list:\t//p' /proc/self/status | tr , ' '); do
		mapfile -t -O "${#allowed[@]}" allowed < <(seq "${range%-*}" "${range#*-}")
	done
	cpus=("${allowed[-1]}" "${allowed[${#allowed[@]} > 1 ? -2 : -1]}")
}

# rounds_up_to USUAL: slow measurements keep their own limit, whatever --rounds says.
rounds_up_to() {
	echo $((${rounds:-$1} < $1 ? ${rounds:-$1} : $1))
}

# on_libfabric PREFIX COMMAND...: an empty prefix means the system's.
on_libfabric() {
	env ${1:+"LD_LIBRARY_PATH=$1/lib"} "${@:2}"
}

libfabric_name() {
	on_libfabric "$1" "$weft_bench" --version | sed -n 's/.*\(libfabric .*\)/\1/p'
}

# For sections whose targets are stated for libfabric 2.6.
expect_newest() {
	[[ $newest ]] || leave_out "libfabric 2.6 is not installed; the system's stands in for it"
}

# sample FIGURE STEP TITLE UNIT BETTER PROVIDER VALUE: one round's result of another program.
sample() {
	local IFS=,
	echo "$*" >>"$work/samples"
}

# add_samples SETTING: turns the samples so far into rows.
add_samples() {
	[[ -e $work/samples ]] || return 0
	awk -F , -v prefix="$section,$1" -f "$here/report.d/medians.awk" "$work/samples" >>"$figures"
	rm "$work/samples"
}

size_text() {
	numfmt --to=iec-i --format=%.0f --suffix=B "$1" | sed 's/[0-9]\+/& /'
}
