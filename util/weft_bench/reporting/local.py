# SPDX-License-Identifier: BSD-2-Clause
"""The section within a host: ofi_weft's shared memory against libfabric's shm provider."""

from collections.abc import Iterator

from . import fabric, local_mpi, mpi, pairs, records, text, ucx
from .programs import WEFT_BENCH, Libfabric
from .records import Record, Sample
from .run import Run

RIVAL = "shm"
SIZES = sorted([8, *mpi.SIZES])
# The rows of the first table, which are also those that UCX is measured at.
HEADLINES = ucx.SHARED_MEMORY.tests
# At the longest inject, it matters most whether the receiver has the data in its cache already.
MORE_TESTS = {8: ",rate", 16 << 10: ",fresh"}
MILLISECONDS = 30
# A turn of `idle` waits nine seconds for its peers to go idle.
IDLE_ROUNDS = 3
# ucx_perftest takes a second to start, so it joins only every fifth round.
UCX_EVERY = 5


def measure_size(run: Run, libfabric: Libfabric, size: int, number: int) -> list[Sample]:
    """One round at one size. Only one size, so that the rivals' turns follow each other closely."""
    return fabric.one_round(run, libfabric.command(
        WEFT_BENCH, "--providers", ",".join([*pairs.turn_order(RIVAL, number), "hardware"]),
        "--tests", "latency,bandwidth" + MORE_TESTS.get(size, ""), "--sizes", size,
        "--time", run.milliseconds or MILLISECONDS))


def samples(run: Run, libfabric: Libfabric) -> Iterator[Sample]:
    perftest = ucx.find_program(run)
    for number in range(run.rounds):
        run.progress(f"every size, round {number + 1}")
        for size in SIZES:
            yield from pairs.with_ratios(measure_size(run, libfabric, size, number), RIVAL)
        if perftest and number % UCX_EVERY == 0:
            yield from ucx.one_round(run, perftest, ucx.SHARED_MEMORY)


def headlines(measured: list[Record]) -> Iterator[Record]:
    for figure, size in HEADLINES:
        yield from (record for record in measured
                    if (record.figure, record.step) == (figure, str(size)))
    for figure in "latency", "bandwidth":
        for record in pairs.worst_step(measured, figure, RIVAL):
            yield record._replace(figure=f"worst-{figure}",
                                  title=f"Worst {figure} (at {text.size(int(record.step))})")
    yield from (record for record in measured if record.figure == "fresh")


def every_size(measured: list[Record]) -> Iterator[Record]:
    """Under other names, since the first table has already held them against their targets."""
    return (record._replace(setting="every size", figure=f"size-{record.figure}")
            for record in measured
            if record.figure in ("latency", "bandwidth") and record.provider != "UCX")


def local(run: Run) -> None:
    libfabric = run.newest_libfabric()
    measured = records.medians(run.section, libfabric.name(), samples(run, libfabric))
    run.add(headlines(measured))
    # These tests take their ratios within each turn.
    fabric.compare(run, libfabric, f"--providers {pairs.OURS} --tests quiet-remote,quiet-local",
                   milliseconds=50)
    fabric.compare(run, libfabric, f"--providers {pairs.OURS} --tests idle --deadline 10000",
                   rounds=IDLE_ROUNDS)
    local_mpi.measure(run)
    run.add(every_size(measured))
