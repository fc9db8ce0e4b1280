# SPDX-License-Identifier: BSD-2-Clause
"""What FI_OFI_WEFT_CHECKSUM costs over tcp: ofi_weft with it, against itself without."""

from collections.abc import Iterator

from . import fabric, pairs
from .programs import WEFT_BENCH, Libfabric
from .records import Sample
from .run import Run

RIVAL = "unchecked"
# The test, the size, and the pairs of turns in a round. A margin of a few percent needs several.
DUELS = [("latency", "8", 3), ("rate", "8", 1), ("bandwidth", "64k", 1), ("bandwidth", "1M", 3),
         ("latency", "1M", 1), ("read", "1M", 3), ("write", "1M", 3)]


def duel(run: Run, libfabric: Libfabric, test: str, size: str, number: int) -> Iterator[Sample]:
    def turn(name: str) -> Iterator[Sample]:
        return (sample._replace(provider=name) for sample in fabric.one_round(
            run, libfabric.command(
                f"FI_OFI_WEFT_CHECKSUM={int(name != RIVAL)}", WEFT_BENCH, "--providers", pairs.OURS,
                "--tests", test, "--sizes", size, "--time", run.milliseconds or 100)))

    return pairs.one_round(RIVAL, number, turn)


def samples(run: Run, libfabric: Libfabric) -> Iterator[Sample]:
    for number in range(run.rounds):
        run.progress(f"{libfabric.name()}, round {number + 1}")
        for test, size, count in DUELS:
            for pair in range(count):
                yield from duel(run, libfabric, test, size, number * count + pair)


def checksum(run: Run) -> None:
    for libfabric in run.every_libfabric():
        run.add_medians(libfabric.name(), samples(run, libfabric))
