# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause
# util/run demo: from a fresh checkout to an MPI job and a first comparison.

source "$(dirname "$0")/common.sh"

(($# == 0)) || die "demo takes no arguments"
need build tools mpi hosts
build_release
export FI_PROVIDER_PATH=$root/build-release FI_TCP_IFACE=lo
job=$FI_PROVIDER_PATH/mpi_job
bench=$FI_PROVIDER_PATH/util/weft_bench/weft_bench
"$root/tests/mpi/compile" mpicc "$job"

say "libfabric lists the provider"
FI_PROVIDER="tcp;ofi_weft" fi_info -t FI_EP_RDM -a FI_SOCKADDR_IN

say "an MPI job on four ranks checks every byte that it receives"
FI_PROVIDER="tcp;ofi_weft" "$root/tests/mpi/launch" "$job" two-sided

say "the same ranks, over tcp, have their connections reset ten times, and lose nothing"
FI_OFI_WEFT_SHM=0 FI_PROVIDER="tcp;ofi_weft" "$root/tests/mpi/launch" --breaks 10 "$job" resets

say "the job runs on three hosts with two rails, and survives a pulled cable and other faults"
status=0
"$root/tests/mpi/rails" "$job" || status=$?
((status == 0 || status == 77)) || exit "$status"
((status == 0)) || say "that is left out, since this machine cannot make network namespaces"

say "a short comparison with ofi_rxm, over tcp on loopback, with shared memory off"
"$bench" --quick

say "a short comparison with libfabric's shm provider, over shared memory"
"$bench" --quick --providers 'tcp;ofi_weft,shm' --tests latency,bandwidth,rate

say "to use this build: export FI_PROVIDER_PATH=$FI_PROVIDER_PATH FI_PROVIDER='tcp;ofi_weft'"
