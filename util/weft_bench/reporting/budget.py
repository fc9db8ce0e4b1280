# SPDX-License-Identifier: BSD-2-Clause
"""The section on the budget of connections. The programs of the tests take its measurements."""

import re
from collections.abc import Iterator

from . import pairs, simulator
from .programs import BUILD, SHM_VARIABLE, Libfabric, contents, execute
from .records import Sample
from .run import Run

PROGRAM, CASE = BUILD / "fabtests/weft_budget", "ninety_six_endpoints"
# The figure, its title, and the value of FI_OFI_WEFT_SHM.
TRANSPORTS = [("all-to-all-shm", "All to all (shared memory)", 1),
              ("all-to-all-core", "All to all (tcp)", 0)]
ROUNDS = 3


def all_to_all(run: Run, libfabric: Libfabric) -> Iterator[Sample]:
    log = run.work / "budget.log"
    for figure, title, shared_memory in TRANSPORTS:
        for number in range(min(run.rounds, ROUNDS)):
            run.progress(f"{title}, round {number + 1}")
            status = execute(libfabric.command(f"{SHM_VARIABLE}={shared_memory}",
                                               f"FI_PROVIDER={pairs.OURS}", PROGRAM, CASE),
                             log, log, seconds=300)
            found = re.search(r"(\d+) endpoints finished in (\S+) s", contents(log))
            if status or not found:
                run.fail(f"{title} did not finish verified", log)
                break
            yield Sample(figure, int(found[1]), title, "s", "lower", pairs.OURS, float(found[2]))


def budget(run: Run) -> None:
    if PROGRAM.exists():
        libfabric = run.newest_libfabric()
        run.add_medians(libfabric.name(), all_to_all(run, libfabric))
    else:
        run.leave_out(f"all to all: {PROGRAM} is not built")
    run.add_medians("the simulated core", simulator.parked_samples(run))
