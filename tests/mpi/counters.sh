# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause
# Reads the summaries that FI_OFI_WEFT_COUNTERS=1 makes each endpoint print when it closes.

# counters_total LOG NAME: the sum over all endpoints. A counter that is not printed is zero.
counters_total() {
	sed -n "s/.*, total:.* $2=\([0-9]*\).*/\1/p" "$1" | awk '{ sum += $1 } END { printf "%.0f\n", sum }'
}

# counters_expect LOG NAME OPERATOR NUMBER, with an operator of test(1).
counters_expect() {
	local total
	total=$(counters_total "$1" "$2")
	test "$total" "$3" "$4" && return
	cat "$1" >&2
	echo "ofi_weft counted $2 = $total; expected $3 $4" >&2
	return 1
}

# counters_expect_transport LOG [mostly]: for a job on one host. Shared memory has carried all, or
# most, of the bytes; or the core has carried all, if FI_OFI_WEFT_SHM is 0.
counters_expect_transport() {
	local used=shm unused=core allowed=0
	[[ ${FI_OFI_WEFT_SHM:-} != 0 ]] || used=core unused=shm
	[[ ${2:-} != mostly || $used == core ]] || allowed=$(counters_total "$1" shm_received_bytes)
	counters_expect "$1" "${used}_received_bytes" -gt 0 &&
		counters_expect "$1" "${unused}_received_bytes" -le "$allowed"
}

counters_report() {
	printf '%s carried %s eager and %s rendezvous messages, %s RMA and %s atomic operations;' \
		"$FI_PROVIDER" "$(counters_total "$1" eager_received)" \
		"$(counters_total "$1" rendezvous_received)" "$(counters_total "$1" rma_started)" \
		"$(counters_total "$1" atomics_started)"
	printf ' %s bytes in shared memory and %s through the core; %s connection ends broke\n' \
		"$(counters_total "$1" shm_received_bytes)" "$(counters_total "$1" core_received_bytes)" \
		"$(counters_total "$1" breaks)"
}
