# SPDX-License-Identifier: BSD-2-Clause
"""What a fast card would expose: the provider's own work, RMA, and applications that poll rarely.

Each ratio is taken between two turns that follow each other, and the median of those counts.
"""

from collections.abc import Iterator
from typing import NamedTuple

from . import fabric, instructions, pairs
from .programs import SYSTEM, WEFT_BENCH, Libfabric
from .records import Sample
from .run import Run


class Duel(NamedTuple):
    test: str
    size: str
    rival: str
    # Where the target leaves a margin of a few percent, one pair of turns in a round is too few.
    pairs_in_a_round: int = 1


OWN_RDM = "tcp"
DUELS = [
    Duel("latency", "8", "tcp/msg", 3),
    Duel("bandwidth", "64k", OWN_RDM, 3),
    Duel("read", "1M", "tcp;ofi_rxm"),
    Duel("fetch-add", "8", "tcp;ofi_rxm"),
    Duel("trywait", "8", "tcp;ofi_rxm"),
    Duel("busy-read", "8", "tcp;ofi_rxm"),
    Duel("flags", "8", "tcp;ofi_rxm"),
]
# One turn of `overlap` moves several GiB.
OVERLAP_ROUNDS = 5


def samples(run: Run, libfabric: Libfabric, duels: list[Duel]) -> Iterator[Sample]:
    for number in range(run.rounds):
        run.progress(f"{libfabric.name()}, round {number + 1}")
        for duel in duels:
            for pair in range(duel.pairs_in_a_round):
                order = pairs.turn_order(duel.rival, number * duel.pairs_in_a_round + pair)
                yield from pairs.with_ratios(fabric.one_round(run, libfabric.command(
                    WEFT_BENCH, "--providers", ",".join(order), "--tests", duel.test,
                    "--sizes", duel.size, "--time", run.milliseconds or 100)), duel.rival)


def overhead(run: Run) -> None:
    libfabric, duels = run.newest_libfabric(), DUELS
    if instructions.can_count(run):
        for utility in "ofi_weft", "ofi_rxm":
            run.add_medians(f"{libfabric.name()}, null core",
                            (sample for sample in instructions.samples(run, libfabric, utility)
                             if sample.figure == "ping-pong"))
    if libfabric == SYSTEM:
        run.leave_out("tcp's own RDM endpoint needs libfabric 2.6")
        duels = [duel for duel in DUELS if duel.rival != OWN_RDM]
    run.add_medians(libfabric.name(), samples(run, libfabric, duels))
    # This test takes its ratios within each turn.
    fabric.compare(run, libfabric, f"--providers {pairs.OURS} --tests overlap --sizes 1M",
                   rounds=OVERLAP_ROUNDS)
