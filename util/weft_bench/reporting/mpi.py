# SPDX-License-Identifier: BSD-2-Clause
"""The sections under MPI: two pinned ranks, and no setting but those that select the provider."""

import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Optional

from . import DATA, SOURCES, text
from .fabric import PAIR
from .programs import CPUS, SYSTEM, Command, answer, contents, execute
from .records import Sample
from .run import Run

SIZES = [1, 4, 16, 64, 256, *(kib << 10 for kib in (1, 4, 8, 16, 32, 64, 128, 256, 512)),
         1 << 20, 4 << 20, 16 << 20]
LOG = "mpi.log"


def name_of(mpiexec: Path) -> str:
    version = answer([mpiexec, "--version"])
    if found := re.search(r"\(Open(?: MPI|RTE)\) (.*)", version):
        return f"Open MPI {found[1]}"
    if found := re.search(r"(?m)^ *Version: *(.*)", version):
        return f"MPICH {found[1]}"
    return "an unknown MPI"


def two_pinned_ranks(program: Command) -> Command:
    return ["-n", 1, "taskset", "-c", CPUS[0], *program, ":",
            "-n", 1, "taskset", "-c", CPUS[1], *program]


def open_mpi(mpiexec: Path, yields: bool = False) -> Command:
    """The start of a command. Ranks that do not yield spin while they wait."""
    options = f"--oversubscribe --bind-to none --mca mpi_yield_when_idle {int(yields)}"
    if name_of(mpiexec).startswith("Open MPI 4"):
        # It looks for ssh even when it has no other host to reach.
        options += " --mca plm isolated --mca oob_tcp_if_include lo"
    return ["env", "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", mpiexec,
            *options.split()]


def ofi_mtl(provider: str) -> list[str]:
    """The options with which Open MPI sends everything to the provider."""
    options = "--mca btl self --mca pml cm --mca mtl ofi --mca mtl_ofi_provider_include"
    return [*options.split(), provider]


def run_job(run: Run, command: Command) -> bool:
    """Whether the job succeeded. The command may begin with NAME=VALUE; LOG gets its output."""
    log = run.work / LOG
    return execute(["env", *command], log, log, seconds=200, directory=run.work) == 0


def launch(run: Run, mpiexec: Path, provider: str, program: Command) -> bool:
    """Whether the job succeeded, over that provider."""
    mpich = name_of(mpiexec).startswith("MPICH")
    if mpich:
        variables = "MPIR_CVAR_CH4_NETMOD=ofi MPIR_CVAR_NOLOCAL=1 MPIR_CVAR_DEBUG_SUMMARY=1"
        options = "-launcher fork -hosts 127.0.0.1 -localhost 127.0.0.1"
        launcher: Command = [*variables.split(), mpiexec, *options.split()]
    else:
        launcher = [*open_mpi(mpiexec), *ofi_mtl(provider)]
    ran = run_job(run, [f"FI_PROVIDER={provider}", *launcher, *two_pinned_ranks(program)])
    # MPICH would settle for another provider that FI_PROVIDER lets through.
    return ran and (not mpich or f"libfabric provider: {provider} " in contents(run.work / LOG))


def take_turns(run: Run, setting: str, turn: Callable[[str], list[Sample]]) -> None:
    """`turn` measures one provider, and returns nothing if that fails."""
    providers, samples = PAIR.split(","), []
    for number in range(run.rounds):
        for provider in providers:
            run.progress(f"{setting}, round {number + 1}, {provider}")
            if found := turn(provider):
                samples += found
            else:
                run.fail(f"{setting} failed over {provider}", run.work / LOG)
        # Another provider goes first in each round.
        providers.append(providers.pop(0))
    run.add_medians(setting, samples)


def bench_samples(output: str, provider: str) -> list[Sample]:
    kinds = {"latency": ("Ping-pong", "us", "lower"), "rate": ("Message rate", "M/s", "higher"),
             "exchange": ("Exchange", "us", "lower")}
    samples = []
    for figure, size, value in re.findall(r"(?m)^(latency|rate|exchange) (\d+) (\S+)$", output):
        title, unit, better = kinds[figure]
        samples.append(Sample(figure, int(size), f"{title} ({text.size(int(size))})", unit, better,
                              provider, float(value)))
    return samples


def build_bench(run: Run, programs: Path) -> Optional[Path]:
    """Builds mpi_bench with the MPI whose programs are in that directory."""
    bench, log, compiler = run.work / "mpi_bench", run.work / LOG, os.environ.get("CC") or "cc"
    if execute(["env", f"MPICH_CC={compiler}", f"OMPI_CC={compiler}", programs / "mpicc", "-O2",
                "-D_GNU_SOURCE", f"-Wl,-rpath,{programs}/../lib", "-o", bench,
                SOURCES / "mpi_bench.c", SOURCES / "system.c"], log, log):
        run.fail(f"{programs}/mpicc cannot build mpi_bench", log)
        return None
    return bench


def measure(run: Run, programs: Path) -> None:
    if not (bench := build_bench(run, programs)):
        return
    program: Command = [bench, run.milliseconds or 50, *SIZES]

    def turn(provider: str) -> list[Sample]:
        ran = launch(run, programs / "mpiexec", provider, program)
        return bench_samples(contents(run.work / LOG), provider) if ran else []

    take_turns(run, name_of(programs / "mpiexec"), turn)


def installed(variable: str) -> Optional[Path]:
    prefix = os.environ.get(variable)
    return Path(prefix, "bin").absolute() if prefix else None


def system_open_mpi() -> Optional[Path]:
    found = shutil.which("mpiexec")
    return Path(found).parent if found and name_of(Path(found)).startswith("Open") else None


def find_open_mpi(run: Run) -> Optional[Path]:
    """The directory of its programs. Notes it in the report if there is none."""
    programs = installed("WEFT_OPENMPI") or system_open_mpi()
    if not programs:
        run.leave_out("Open MPI is not installed")
    return programs


def openmpi(run: Run) -> None:
    if programs := find_open_mpi(run):
        measure(run, programs)


def mpich(run: Run) -> None:
    if programs := installed("WEFT_MPICH"):
        measure(run, programs)
    else:
        run.leave_out("MPICH is not installed")


def hpcc_samples(output: str, provider: str) -> list[Sample]:
    """Nothing, unless hpcc's own checks have passed."""
    if "Success=1" not in output.splitlines():
        return []
    return [Sample("updates", 2, "MPIRandomAccess (2 ranks)", "M/s", "higher", provider,
                   float(billions) * 1000)
            for billions in re.findall(r"(?m)^MPIRandomAccess_GUPs=(.*)", output)]


def hpcc(run: Run) -> None:
    programs = system_open_mpi()
    if not programs or not shutil.which("hpcc"):
        run.leave_out("hpcc under Open MPI is not installed")
        return
    mpiexec, output = programs / "mpiexec", run.work / "hpccoutf.txt"

    def turn(provider: str) -> list[Sample]:
        # hpcc appends to the file.
        output.unlink(missing_ok=True)
        ran = launch(run, mpiexec, provider, ["hpcc"])
        return hpcc_samples(contents(output), provider) if ran else []

    shutil.copy(DATA / "hpccinf.txt", run.work)
    take_turns(run, f"{name_of(mpiexec)} on {SYSTEM.name()}", turn)
