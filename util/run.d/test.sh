# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause
# util/run test: every test, in stages. Meson's suites say where each test runs; see man/run.1.md.

source "$(dirname "$0")/conda.sh"
source "$(dirname "$0")/results.sh"
source "$root/tests/sim/sanitizers.sh"

# The longest come first, so that the lanes end together.
stages=(verbs asan tcp upstream hosts verbs-mpi wire install libfabric-2.6 compat tsan mpi mpich-5 openmpi-5 abi net gpu)
lab=$root/tests/lab/lab launch=$root/tests/mpi/launch launch_line=$root/tests/info/launch_line
two_hosts=$root/tests/mpi/two_hosts
# Words that go before meson test.
through=()

# check_both NAME COMMAND...: with shared memory, which is the default, and over the core alone.
check_both() {
	check "$@"
	check_core "$@"
}

# check_core NAME COMMAND...
check_core() {
	check "$1, shared memory off" env FI_OFI_WEFT_SHM=0 "${@:2}"
}

# suites DIRECTORY OPTION...: runs Meson's tests, and records the result of each.
suites() {
	local log=$root/$1/meson-logs/$stage.json verdict name status=0
	cd "$root/$1" || return
	rm -f "$log"
	"${through[@]}" meson test --logbase "$stage" --print-errorlogs --num-processes 2 "${@:2}" ||
		status=$?
	[[ -s $log ]] || return "$status"
	while read -r verdict name; do
		case $verdict in
		OK) record passed "$name" ;;
		SKIP) record skipped "$name" ;;
		*) record failed "$name ($verdict)" && status=0 ;;
		esac
	done < <(jq -r '.result + " " + .name' "$log")
	return "$status"
}

# sanitized_suites DIRECTORY SANITIZERS OPTION...: Meson builds only what the chosen tests need.
sanitized_suites() {
	# Reports need only line numbers, and describing the variables takes a third of the build's time.
	configure "$1" -Dwerror=true -Dtests=enabled -Dchecks=enabled -Doptimization=1 -Db_sanitize="$2" \
		-Ddebug=false -Dc_args=-g1
	# GCC 12's sanitizers cannot place their shadow under the wider randomization of new kernels.
	if setarch -R true; then
		through=(setarch -R)
	fi
	suites "$1" --no-suite nosan --no-suite lab --no-suite mpi --timeout-multiplier 3 "${@:3}"
}

test_tcp() {
	suites build --no-rebuild --no-suite lab --no-suite mpi --no-suite hosts --no-suite gpu
}

test_gpu() {
	local shm
	if ! nvidia-smi --list-gpus | grep ^GPU; then
		echo "skipped: this host has no NVIDIA GPU"
		return 77
	fi
	suites build --no-rebuild --suite gpu --num-processes 1
	for shm in 1 0; do
		check "bandwidth, with FI_OFI_WEFT_SHM=$shm" env WEFT_TEST_GPU=real FI_OFI_WEFT_SHM=$shm \
			"$root/build/tests/gpu/gpu_bandwidth"
	done
}

test_mpi() {
	suites build --no-rebuild --suite mpi --num-processes 1
}

test_net() {
	if ! FI_PROVIDER=net fi_info -t FI_EP_MSG >/dev/null; then
		echo "skipped: this libfabric has no net provider"
		return 77
	fi
	FI_PROVIDER="net;ofi_weft" suites build --no-rebuild --suite api --suite net
}

test_libfabric_2_6() {
	local prefix
	prefix=$(conda_prefix libfabric-2.6)
	through=(env "LD_LIBRARY_PATH=$prefix/lib")
	"${through[@]}" fi_info --version | grep '^libfabric: 2\.6'
	suites build --no-rebuild --suite api --suite net
}

test_abi() {
	check "built against a newer libfabric" "$root/tests/compat/libfabric" "$root/build/tests/api/api_tests"
}

test_asan() {
	export ASAN_OPTIONS=$asan_options UBSAN_OPTIONS=$ubsan_options
	sanitized_suites build-asan address,undefined --suite={unit,api,sim,multi,info}
}

test_tsan() {
	export TSAN_OPTIONS=halt_on_error=1:${TSAN_OPTIONS:-}
	sanitized_suites build-tsan thread --suite threads
}

test_verbs() {
	through=("$lab" --timeout 1200)
	suites build --no-rebuild --suite verbs --no-suite lab --timeout-multiplier 5
}

test_wire() {
	suites build --no-rebuild --suite lab --num-processes 1
}

# These tests mostly sleep, so more run at once. Those that sleep for a minute, and those in
# suite once, are not run again on the newer libfabric.
test_hosts() {
	local prefix
	"$root/tests/hosts/run" true
	suites build --no-rebuild --suite hosts --num-processes 3
	prefix=$(conda_prefix libfabric-2.6)
	through=(env "LD_LIBRARY_PATH=$prefix/lib")
	suites build --no-rebuild --suite hosts --no-suite minute --no-suite once --num-processes 3
}

test_compat() {
	local release ranks
	release=$("$root/tests/compat/release")
	cd "$root/build" || return
	check "released names" "$root/tests/compat/names" "$release" "$root/build"
	check_both "released API tests" timeout 300 "$release/api_tests" --tour '!(huge)/*'
	check_both "a mixed pair" env "WEFT_TEST_ODD_PATH=$release" tests/compat/compat_mixed
	check "rails and a budget" env "WEFT_TEST_ODD_PATH=$release" tests/compat/compat_rails_and_budget
	check_core "resets in a mixed pair" env "WEFT_TEST_ODD_PATH=$release" fabtests/weft_reset --quick
	check "device memory against the release" env "WEFT_TEST_ODD_PATH=$release" WEFT_TEST_GPU=standin \
		tests/compat/compat_mixed we_dial
	check_both "a mixed mesh" env "WEFT_TEST_ODD_PATH=$release" fabtests/weft_connect all_dial_at_once
	for ranks in EVEN ODD; do
		check_both "restarts, with the release at ${ranks,,} ranks" \
			env "WEFT_TEST_${ranks}_PATH=$release" fabtests/weft_restart --quick
	done
}

# mpi_job_for NAME: sets $prefix to that MPI's installation and $job to the job built against it.
mpi_job_for() {
	prefix=$(conda_prefix "$1") || return
	job=$logs/$stage.$1
	"$root/tests/mpi/compile" "$prefix/bin/mpicc" "$job"
}

test_mpich_5() {
	mpi_job_for mpich-5
	check "weft_info's line" "$launch_line" "$root/build/util/weft_info/weft_info" "$job" "$prefix"
	check_both two-sided "$launch" --prefix "$prefix" --ranks 2 "$job" two-sided
	check_both everything "$launch" --prefix "$prefix" --ranks 3 --rma "$job" --small two-sided one-sided threads
	check_both "ten resets" "$launch" --prefix "$prefix" --ranks 2 --breaks 10 "$job" resets
	check_both "a lost peer" "$launch" --prefix "$prefix" --ranks 2 --fails "$job" lost-peer
	check "two hosts" "$two_hosts" "$job" "$prefix"
	check "rails are cut and mended in turn" "$root/tests/mpi/rails" "$job" "$prefix"
	check "only tcp is named" "$launch" --prefix "$prefix" --ranks 2 --unnamed "$job" order
	check_both "16 VCIs in 244 descriptors" env MPIR_CVAR_CH4_NUM_VCIS=16 prlimit --nofile=244 \
		"$launch" --prefix "$prefix" --ranks 2 "$job" --small two-sided threads
}

test_openmpi_5() {
	mpi_job_for openmpi-5
	check "weft_info's line" "$launch_line" "$root/build/util/weft_info/weft_info" "$job" "$prefix"
	check_both two-sided "$launch" --prefix "$prefix" "$job" two-sided
	check_both everything "$launch" --prefix "$prefix" --ranks 3 --rma "$job" --small two-sided one-sided threads
	check_both "native one-sided" "$launch" --prefix "$prefix" --native --rma "$job" one-sided
	check_both "a lost peer" "$launch" --prefix "$prefix" --ranks 2 --fails "$job" lost-peer
	check_both "a lost peer, native" "$launch" --prefix "$prefix" --ranks 2 --native --fails "$job" lost-peer
	check "two hosts" "$two_hosts" "$job" "$prefix"
	check "only tcp is named" "$launch" --prefix "$prefix" --ranks 2 --native --unnamed "$job" order
}

test_verbs_mpi() {
	cd "$root/build" || return
	check_core "Open MPI" "$lab" "$launch" --ranks 2 --rma tests/mpi/mpi_job --small two-sided one-sided
	mpi_job_for mpich-5
	check_core MPICH "$lab" "$launch" --prefix "$prefix" --ranks 2 --rma "$job" --small two-sided one-sided threads
}

# upstream_cases SUFFIX: the suffix ends the name of each result.
upstream_cases() {
	local verdict name status=0
	rm -f "$logs/upstream.cases"
	"$root/fabtests/upstream/run" --results "$logs/upstream.cases" || status=$?
	[[ -s $logs/upstream.cases ]] || return "$status"
	while read -r verdict name; do
		record "$verdict" "$name$1"
	done <"$logs/upstream.cases"
	grep -q ^failed "$logs/upstream.cases" || return "$status"
}

test_upstream() {
	upstream_cases ""
	FI_OFI_WEFT_SHM=0 upstream_cases ", shared memory off"
}

test_install() {
	local way
	check "the copies of the version agree" "$root/tests/install/versions"
	for way in package clone archive; do
		check "from the $way" "$root/tests/install/try" "$way" "$root/build/tests/mpi/mpi_job"
	done
}

choose_stages "$@"
need build tools manual mpi tests fuzz guest hosts package install bench
unset FI_PROVIDER FI_OFI_WEFT_SHM
export FI_PROVIDER_PATH=$root/build FI_TCP_IFACE=lo FI_NET_IFACE=lo
configure build -Dwerror=true -Dtests=enabled -Dchecks=enabled
compile build
run_stages test "${WEFT_TEST_LANES:-$(($(nproc) > 4 ? 4 : 2))}"
