# SPDX-License-Identifier: BSD-2-Clause
"""Open MPI within a host: against its own shared memory, and with more ranks than processors."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from . import mpi, pairs, text
from .programs import CPUS, SHM_VARIABLE, Command, contents
from .records import Sample
from .run import Run

OB1, OVER_TCP = "ob1", "SHM=0"
CROWD_RANKS, CROWD_SIZES = 8, [8, 1 << 20]
# Ranks that spin on a shared processor need seconds even to start and to end.
CROWD_ROUNDS = 3


def job_samples(run: Run, name: str, command: Command) -> list[Sample]:
    log = run.work / mpi.LOG
    ran = mpi.run_job(run, [f"FI_PROVIDER={pairs.OURS}", *command])
    if found := mpi.bench_samples(contents(log), name) if ran else []:
        return found
    run.fail(f"Open MPI failed over {name}", log)
    return []


def pair_turn(run: Run, mpiexec: Path, bench: Path, name: str) -> Iterator[Sample]:
    own_btl = "vader" if mpi.name_of(mpiexec).startswith("Open MPI 4") else "sm"
    options = f"--mca pml ob1 --mca btl self,{own_btl}".split() if name == OB1 \
        else mpi.ofi_mtl(name)
    ranks = mpi.two_pinned_ranks([bench, run.milliseconds or 50, 8])
    for sample in job_samples(run, name, [*mpi.open_mpi(mpiexec), *options, *ranks]):
        yield sample._replace(figure=f"mpi-{sample.figure}")


def crowd_turn(run: Run, mpiexec: Path, bench: Path, manner: str, name: str) -> Iterator[Sample]:
    """The manner in which ranks wait is "yielding" or "spinning"."""
    command: Command = [
        *([f"{SHM_VARIABLE}=0"] if name == OVER_TCP else []),
        *mpi.open_mpi(mpiexec, yields=manner == "yielding"), *mpi.ofi_mtl(pairs.OURS),
        "-n", CROWD_RANKS, "taskset", "-c", ",".join(map(str, CPUS)),
        bench, run.milliseconds or 200, *CROWD_SIZES]
    for sample in job_samples(run, name, command):
        yield sample._replace(figure=manner,
                              title=f"Exchange while {manner} ({text.size(sample.step)})")


def pair_samples(run: Run, mpiexec: Path, bench: Path) -> Iterator[Sample]:
    for number in range(run.rounds):
        run.progress(f"Open MPI against {OB1}, round {number + 1}")
        yield from pairs.one_round(OB1, number, partial(pair_turn, run, mpiexec, bench))


def crowd_samples(run: Run, mpiexec: Path, bench: Path) -> Iterator[Sample]:
    for number in range(min(run.rounds, CROWD_ROUNDS)):
        for manner in "yielding", "spinning":
            run.progress(f"{CROWD_RANKS} ranks, {manner}, round {number + 1}")
            yield from pairs.one_round(OVER_TCP, number,
                                       partial(crowd_turn, run, mpiexec, bench, manner))


def measure(run: Run) -> None:
    programs = mpi.find_open_mpi(run)
    if not programs or not (bench := mpi.build_bench(run, programs)):
        return
    mpiexec = programs / "mpiexec"
    run.add_medians(mpi.name_of(mpiexec), pair_samples(run, mpiexec, bench))
    processors = "2 processors" if CPUS[0] != CPUS[1] else "1 processor"
    run.add_medians(f"{CROWD_RANKS} ranks on {processors}", crowd_samples(run, mpiexec, bench))
