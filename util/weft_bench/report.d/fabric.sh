# shellcheck shell=bash disable=SC2154 # the variables are the report's
# SPDX-License-Identifier: BSD-2-Clause
# The sections that weft_bench measures, and the simulated part of the one on scale.

pair='tcp;ofi_weft,tcp;ofi_rxm'

# add_comparison SETTING COMMAND...: the command ends in weft_bench and its options.
add_comparison() {
	local setting=$1 table=$work/$section.csv status=0 quiet=(--quiet)
	shift
	progress "$setting"
	if [[ -t 2 ]]; then
		quiet=()
		echo >&2
	fi
	"$@" "${quiet[@]}" --csv - >"$table" || status=$?
	[[ ! -t 2 ]] || printf '\033[A' >&2
	sed -e 1d -e 's/,[^,]*$//' -e "s/^/$section,$setting,/" "$table" >>"$figures"
	case $status in
	0) ;;
	77) leave_out "$setting cannot run on this machine" ;;
	*) broken "weft_bench ended with status $status ($setting)" /dev/null ;;
	esac
}

# compare LIBFABRIC_PREFIX ROUNDS MILLISECONDS OPTION...
compare() {
	add_comparison "$(libfabric_name "$1")" on_libfabric "$1" "$weft_bench" \
		--rounds "$2" --time "${milliseconds:-$3}" "${@:4}"
}

section_tcp() {
	expect_newest
	compare "$newest" "${rounds:-9}" 100 --tests latency,rate,inject,delay --sizes 8
	compare "$newest" "${rounds:-9}" 100 --tests bandwidth --sizes 4k,16k,64k,1M
	measure_ucx
	add_samples "$(libfabric_name "$newest")"
}

section_sweep() {
	local prefix
	[[ $newest ]] || leave_out "libfabric 2.6 is not installed"
	for prefix in '' ${newest:+"$newest"}; do
		compare "$prefix" "${rounds:-9}" 50 --providers "$pair" --tests latency,bandwidth \
			--sizes all --svg "$work/sweep-$(libfabric_name "$prefix" | tr ' ' -).svg"
	done
}

section_matching() {
	expect_newest
	compare "$newest" "$(rounds_up_to 3)" 100 --tests posted,unexpected --depths 64,16384 \
		--providers "$pair"
}

section_threads() {
	expect_newest
	compare "$newest" "${rounds:-9}" 100 --tests threads --providers "$pair"
}

# Memory does not vary from round to round, and 32 endpoints of ofi_rxm take seconds to open.
section_memory() {
	expect_newest
	compare "$newest" 1 100 --tests backlog,memory --peers 32 --providers "$pair${newest:+,tcp}"
	compare "$newest" "${rounds:-9}" 100 --tests first
}

in_guest() {
	# shellcheck disable=SC2016 # the guest's shell expands it
	"$here/../../tests/lab/lab" --timeout 300 \
		bash -c 'exec "$@" --address "$WEFT_TEST_ADDRESS"' - "$weft_bench" "$@"
}

section_verbs() {
	local setting rivals='verbs;ofi_weft,verbs;ofi_rxm'
	setting="$(libfabric_name '') in the guest"
	add_comparison "$setting" in_guest --providers "$rivals,verbs/msg" --deadline 20000 \
		--tests latency,rate --sizes 8 --rounds "$(rounds_up_to 9)" \
		--time $((3 * ${milliseconds:-100}))
	add_comparison "$setting" in_guest --providers "$rivals" --deadline 20000 --tests memory \
		--peers 32 --rounds 1
}

declare -A simulated_figures=(
	[message_us]='scale-message,Send and receive,us'
	[progress_us]='scale-progress,Idle progress call,us'
	[new_peer_us]='scale-new-peer,New peer,us'
	[memory_mib]='scale-memory,Memory for peers,MiB'
)

simulate_scale() {
	local peers name value figure title unit log=$work/sim_scale.log
	for peers in 1000 10000 100000; do
		progress "$peers simulated peers"
		if ! timeout 300 "$1" "$peers" >"$log" 2>&1; then
			broken "sim_scale failed with $peers peers" "$log"
			continue
		fi
		while read -r name value _; do
			[[ ${simulated_figures[${name:-none}]:-} ]] || continue
			IFS=, read -r figure title unit <<<"${simulated_figures[$name]}"
			sample "$figure" "$peers" "$title ($peers peers)" "$unit" lower ofi_weft "$value"
		done <"$log"
	done
	add_samples "the simulated core"
}

section_scale() {
	local simulator=$build/tests/sim/sim_scale
	expect_newest
	compare "$newest" "$(rounds_up_to 3)" 100 --tests scale --peers 10,100,1000 \
		--providers 'tcp;ofi_weft,tcp/msg' --deadline 10000
	if [[ -x $simulator ]]; then
		simulate_scale "$simulator"
	else
		leave_out "the simulated core: $simulator is not built"
	fi
}
