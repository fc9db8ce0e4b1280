# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause
# util/run bench: makes a release build, fetches the rivals that it can, and starts the report.

source "$(dirname "$0")/common.sh"
source "$root/util/run.d/conda.sh"

need build tools mpi tests guest hosts bench
configure build-bench --buildtype=release
compile build-bench
# The report leaves out, and says so, whatever has no installation.
WEFT_LIBFABRIC_2=$(conda_prefix libfabric-2.6) || true
WEFT_MPICH=$(conda_prefix mpich-5) || true
WEFT_OPENMPI=$(conda_prefix openmpi-5) || true
export WEFT_LIBFABRIC_2 WEFT_MPICH WEFT_OPENMPI FI_PROVIDER_PATH=$root/build-bench
exec "$root/util/weft_bench/report" "$@"
