# shellcheck shell=bash disable=SC2154 # the variables are the report's
# SPDX-License-Identifier: BSD-2-Clause
# The sections under MPI: two pinned ranks, and no setting but those that select the provider.

mpi_sizes=(1 4 16 64 256 1024 4096 8192 16384 32768 65536 131072 262144 524288 1048576 4194304 16777216)

mpi_name() {
	"$1" --version | sed -n -e 's/.*(Open\( MPI\|RTE\)) /Open MPI /p' -e 's/^ *Version: */MPICH /p'
}

# mpi_run MPIEXEC PROVIDER PROGRAM [ARGUMENT...]: writes $work/mpi.log.
mpi_run() (
	local options name
	name=$(mpi_name "$1")
	export FI_PROVIDER=$2
	if [[ $name == MPICH* ]]; then
		options=(-launcher fork -hosts 127.0.0.1 -localhost 127.0.0.1)
		export MPIR_CVAR_CH4_NETMOD=ofi MPIR_CVAR_NOLOCAL=1 MPIR_CVAR_DEBUG_SUMMARY=1
	else
		options=(--oversubscribe --bind-to none --mca mpi_yield_when_idle 0 --mca btl self
			--mca pml cm --mca mtl ofi --mca mtl_ofi_provider_include "$2")
		[[ $name != "Open MPI 4"* ]] || options+=(--mca plm isolated --mca oob_tcp_if_include lo)
		export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
	fi
	timeout --foreground --kill-after 10 200 "$1" "${options[@]}" \
		-n 1 taskset -c "${cpus[0]}" "${@:3}" : -n 1 taskset -c "${cpus[1]}" "${@:3}" \
		</dev/null >"$work/mpi.log" 2>&1 || return
	# MPICH would settle for another provider that FI_PROVIDER lets through.
	[[ $name != MPICH* ]] || grep -qF "libfabric provider: $2 " "$work/mpi.log"
)

# take_turns SETTING FUNCTION MPIEXEC: the function adds one provider's samples, or fails.
take_turns() {
	local round turn provider providers
	IFS=, read -ra providers <<<"$pair"
	for ((round = 0; round < ${rounds:-9}; round++)); do
		for turn in "${!providers[@]}"; do
			provider=${providers[(turn + round) % ${#providers[@]}]}
			progress "$1, round $((round + 1)), $provider"
			"$2" "$3" "$provider" || broken "$1 failed over $provider" "$work/mpi.log"
		done
	done
	add_samples "$1"
}

sample_mpi_bench() {
	local figure size value
	mpi_run "$1" "$2" "$work/mpi_bench" "${milliseconds:-50}" "${mpi_sizes[@]}" || return
	while read -r figure size value; do
		case $figure in
		latency) sample latency "$size" "Ping-pong ($(size_text "$size"))" us lower "$2" "$value" ;;
		rate) sample rate "$size" "Message rate ($size B)" M/s higher "$2" "$value" ;;
		esac
	done <"$work/mpi.log"
}

# measure_mpi BIN_DIRECTORY
measure_mpi() {
	if MPICH_CC=${CC:-cc} OMPI_CC=${CC:-cc} "$1/mpicc" -O2 -D_GNU_SOURCE -Wl,-rpath,"$1/../lib" \
		-o "$work/mpi_bench" "$here/mpi_bench.c" "$here/system.c" 2>"$work/mpi.log"; then
		take_turns "$(mpi_name "$1/mpiexec")" sample_mpi_bench "$1/mpiexec"
	else
		broken "$1/mpicc cannot build mpi_bench" "$work/mpi.log"
	fi
}

system_has_open_mpi() {
	command -v mpiexec >/dev/null && [[ $(mpi_name mpiexec) == Open* ]]
}

section_openmpi() {
	if [[ ${WEFT_OPENMPI:-} ]]; then
		measure_mpi "$WEFT_OPENMPI/bin"
	elif system_has_open_mpi; then
		measure_mpi "$(dirname "$(command -v mpiexec)")"
	else
		leave_out "Open MPI is not installed"
	fi
}

section_mpich() {
	if [[ ${WEFT_MPICH:-} ]]; then
		measure_mpi "$WEFT_MPICH/bin"
	else
		leave_out "MPICH is not installed"
	fi
}

sample_hpcc() {
	local value
	rm -f "$work/hpccoutf.txt"
	(cd "$work" && mpi_run "$1" "$2" hpcc) && grep -qx Success=1 "$work/hpccoutf.txt" || return
	value=$(awk -F = '$1 == "MPIRandomAccess_GUPs" { print $2 * 1000 }' "$work/hpccoutf.txt")
	sample updates 2 "MPIRandomAccess (2 ranks)" M/s higher "$2" "$value"
}

section_hpcc() {
	if command -v hpcc >/dev/null && system_has_open_mpi; then
		cp "$here/report.d/hpccinf.txt" "$work"
		take_turns "$(mpi_name mpiexec) on $(libfabric_name '')" sample_hpcc mpiexec
	else
		leave_out "hpcc under Open MPI is not installed"
	fi
}
