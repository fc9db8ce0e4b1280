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


def samples(run: Run) -> Iterator[Sample]:
    program, log = BUILD / "tests/sim/sim_scale", run.work / "sim_scale.log"
    if not program.exists():
        run.leave_out(f"the simulated core: {program} is not built")
        return
    for peers in 1000, 10000, 100000:
        run.progress(f"{peers} simulated peers")
        if execute([program, peers], log, log, seconds=300):
            run.fail(f"sim_scale failed with {peers} peers", log)
            continue
        for name, value, unit in re.findall(rf"(?m)^({'|'.join(FIGURES)}) (\S+) (\S+)$",
                                            contents(log)):
            figure, title = FIGURES[name]
            yield Sample(figure, peers, f"{title} ({peers} peers)", unit, "lower", "ofi_weft",
                         float(value))
