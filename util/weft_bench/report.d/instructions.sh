# shellcheck shell=bash disable=SC2154 # the variables are the report's
# SPDX-License-Identifier: BSD-2-Clause
# Instructions for one message, counted by callgrind over the null core.

# count_instructions LIBFABRIC_PREFIX PROVIDER
count_instructions() {
	local programs=$build/util/weft_bench part=0 pattern messages instructions core_calls profile
	profile=$work/callgrind-$(libfabric_name "$1" | tr ' ' -)-${2#*;}
	if ! FI_PROVIDER=$2 FI_PROVIDER_PATH=$build:$programs/null_core on_libfabric "$1" \
		timeout 200 valgrind --tool=callgrind --callgrind-out-file="$profile" \
		--zero-before=run_counted --dump-after=run_counted --compress-strings=no \
		"$programs/count_messages" "$2" >"$work/patterns" 2>"$profile.log"; then
		broken "count_messages failed over $2 on $(libfabric_name "$1")" "$profile.log"
		return
	fi
	while read -r pattern messages; do
		part=$((part + 1))
		mv "$profile.$part" "$profile.$pattern"
		read -r instructions core_calls < <(
			awk -v messages="$messages" -f "$here/report.d/callgrind.awk" "$profile.$pattern"
		)
		sample "$pattern" 8 "Instructions ($pattern)" '' lower "$2" "$instructions"
		sample "$pattern-calls" 8 "Calls to the core ($pattern)" '' lower "$2" "$core_calls"
	done <"$work/patterns"
}

section_instructions() {
	local prefix provider
	if ! command -v valgrind >/dev/null; then
		leave_out "valgrind is not installed"
		return
	fi
	[[ $newest ]] || leave_out "libfabric 2.6 is not installed"
	for prefix in '' ${newest:+"$newest"}; do
		for provider in 'verbs;ofi_weft' 'verbs;ofi_rxm'; do
			progress "$(libfabric_name "$prefix"), $provider"
			count_instructions "$prefix" "$provider"
		done
		add_samples "$(libfabric_name "$prefix")"
	done
}
