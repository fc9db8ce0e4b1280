# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause
# Selects ofi_weft for an MPI job on the hosts of tests/hosts/run.

is_mpich() {
	[[ $("$1" --version) == HYDRA* ]]
}

# select_provider MPIEXEC: exports the variables, and sets the array options for that launcher. The
# counters are only logged, and show that the provider was used.
# shellcheck disable=SC2034 # the caller uses the array
select_provider() {
	export FI_PROVIDER='tcp;ofi_weft' FI_OFI_WEFT_COUNTERS=1
	options=()
	if is_mpich "$1"; then
		export MPIR_CVAR_CH4_NETMOD=ofi
	else
		options=(--mca pml cm --mca mtl ofi --mca mtl_ofi_provider_include "$FI_PROVIDER"
			--mca btl self --mca mpi_yield_when_idle 1)
	fi
}
