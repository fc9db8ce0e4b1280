# SPDX-License-Identifier: BSD-2-Clause
"""More peers than one host has sockets for, on the simulated core of tests/sim."""

import re
from collections.abc import Iterator

from .programs import BUILD, contents, execute
from .records import Sample
from .run import Run

# What sim_scale prints, and the same figure as weft_bench's `scale` test names it.
FIGURES = {
    "message_us": ("scale-message", "Send and receive"),
    "progress_us": ("scale-progress", "Idle progress call"),
    "new_peer_us": ("scale-new-peer", "New peer"),
    "memory_mib": ("scale-memory", "Memory for peers"),
}
PARKED_FIGURES = {
    "parked_peer_bytes": ("parked-peer", "Parked peer"),
    "memory_mib": ("budget-memory", "With live links"),
}


def measure(run: Run, figures: dict[str, tuple[str, str]], peers: int,
            *mode: str) -> Iterator[Sample]:
    program, log = BUILD / "tests/sim/sim_scale", run.work / "sim_scale.log"
    if not program.exists():
        run.leave_out(f"the simulated core: {program} is not built")
        return
    run.progress(f"{peers} simulated peers")
    status = execute([program, peers, *mode], log, log, seconds=300)
    found = re.findall(rf"(?m)^({'|'.join(figures)}) (\S+) (\S+)$", contents(log))
    if status or not found:
        run.fail(f"sim_scale failed with {peers} peers", log)
        return
    for name, value, unit in found:
        figure, title = figures[name]
        yield Sample(figure, peers, f"{title} ({peers} peers)", unit, "lower", "ofi_weft",
                     float(value))


def samples(run: Run) -> Iterator[Sample]:
    for peers in 1000, 10000, 100000:
        yield from measure(run, FIGURES, peers)


def parked_samples(run: Run) -> Iterator[Sample]:
    return measure(run, PARKED_FIGURES, 100000, "budget", "1000")
