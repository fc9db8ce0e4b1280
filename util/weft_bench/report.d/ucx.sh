# shellcheck shell=bash disable=SC2154 # the variables are the report's
# SPDX-License-Identifier: BSD-2-Clause
# UCX over tcp, by its own benchmark. That program's server listens on every interface, so both
# ends run in a network namespace that has only loopback.

# ucx_pair PROGRAM CLIENT_CPU SERVER_CPU OPTION...: runs inside the namespace.
ucx_pair() {
	local tries
	export UCX_TLS=tcp UCX_NET_DEVICES=lo PATH=$PATH:/usr/sbin:/sbin
	ip link set lo up || return
	timeout 30 "$1" -c "$3" "${@:4}" >&2 &
	for ((tries = 0; tries < 500; tries++)); do
		[[ ! $(ss -Hltn) ]] || break
		sleep 0.01
	done
	timeout 30 "$1" 127.0.0.1 -c "$2" -f -v "${@:4}" || kill $!
	wait $!
}

# ucx_sample PROGRAM FIGURE SIZE TITLE UNIT
ucx_sample() {
	local test=(-t tag_bw -O 64) better=higher count value log=$work/ucx.log
	if [[ $2 == latency ]]; then
		test=(-t tag_lat) better=lower
	fi
	# About the time that the others get, at 5 us a message and 4 GB/s.
	count=$((${milliseconds:-100} * 1000 / (5 + $3 / 4096) + 64))
	if ! unshare --map-root-user --net bash -c "$(declare -f ucx_pair); ucx_pair \"\$@\"" - \
		"$1" "${cpus[@]}" "${test[@]}" -s "$3" -n "$count" -w $((count / 8)) \
		>"$work/ucx.csv" 2>"$log"; then
		broken "ucx_perftest failed ($2 at $3 bytes)" "$log"
		return
	fi
	# Its columns: iterations, median latency, ..., and last the messages a second.
	value=$(awk -F , -v figure="$2" -v size="$3" '/^ *[0-9]+,/ {
		print figure == "latency" ? $2 : $NF * (figure == "rate" ? 1 : size) / 1e6 }' "$work/ucx.csv")
	if [[ $value ]]; then
		sample "$2" "$3" "$4 ($(size_text "$3"))" "$5" "$better" UCX "$value"
	else
		broken "ucx_perftest printed no figure" "$work/ucx.csv"
	fi
}

measure_ucx() {
	local program round size
	if ! program=$(PATH=${WEFT_OPENMPI:+$WEFT_OPENMPI/bin:}$PATH command -v ucx_perftest); then
		leave_out "UCX: ucx_perftest is not installed"
		return
	fi
	if ! unshare --map-root-user --net true 2>/dev/null; then
		leave_out "UCX: this user may not make a network namespace for it"
		return
	fi
	for ((round = 1; round <= $(rounds_up_to 3); round++)); do
		progress "UCX, round $round"
		ucx_sample "$program" latency 8 Latency us
		ucx_sample "$program" rate 8 "Send rate" M/s
		for size in 4096 16384 65536 1048576; do
			ucx_sample "$program" bandwidth "$size" Bandwidth MB/s
		done
	done
}
