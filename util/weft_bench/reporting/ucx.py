# SPDX-License-Identifier: BSD-2-Clause
"""UCX, by its own benchmark."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Optional

from . import text
from .programs import CPUS, Command, contents, execute
from .records import Sample
from .run import Run

# ucx_perftest's server listens on every interface, so it gets a network that has only loopback.
IN_NAMESPACE: Command = ["unshare", "--map-root-user", "--net"]
TITLES = {"latency": ("Latency", "us"), "rate": ("Send rate", "M/s"),
          "bandwidth": ("Bandwidth", "MB/s")}


class Transport(NamedTuple):
    # As UCX_TLS takes it.
    name: str
    # Each is a figure and a message size.
    tests: list[tuple[str, int]]
    # ucx_perftest takes a count and no time. A guess of its speed turns the time into a count.
    milliseconds: int
    message_us: float
    bytes_per_us: int


TCP = Transport("tcp", [("latency", 8), ("rate", 8),
                        *(("bandwidth", kib << 10) for kib in (4, 16, 64, 1024))], 100, 5, 4096)
SHARED_MEMORY = Transport("sm", [("latency", 8), ("latency", 4 << 10), ("rate", 8),
                                 ("bandwidth", 64 << 10), ("bandwidth", 1 << 20)], 30, 0.3, 8192)


def values(output: str, figure: str, size: int) -> list[float]:
    """The columns are iterations, the median latency, others, and last the messages a second."""
    lines = [line.split(",") for line in output.splitlines() if re.match(r" *\d+,", line)]
    if figure == "latency":
        return [float(line[1]) for line in lines]
    return [float(line[-1]) * (1 if figure == "rate" else size) / 1e6 for line in lines]


def one_round(run: Run, program: str, transport: Transport) -> Iterator[Sample]:
    output, log = run.work / "ucx.csv", run.work / "ucx.log"
    for figure, size in transport.tests:
        title, unit = TITLES[figure]
        better, test = ("lower", "tag_lat") if figure == "latency" else ("higher", "tag_bw -O 64")
        microseconds = transport.message_us + size / transport.bytes_per_us
        count = int((run.milliseconds or transport.milliseconds) * 1000 / microseconds) + 64
        if execute([*IN_NAMESPACE, sys.executable, Path(__file__).with_name("ucx_pair.py"), program,
                    transport.name, *CPUS, "-t", *test.split(), "-s", size, "-n", count,
                    "-w", count // 8], output, log):
            run.fail(f"ucx_perftest failed ({figure} at {size} bytes)", log)
        elif found := values(contents(output), figure, size):
            yield Sample(figure, size, f"{title} ({text.size(size)})", unit, better, "UCX",
                         found[-1])
        else:
            run.fail("ucx_perftest printed no figure", output)


def find_program(run: Run) -> Optional[str]:
    """Notes it in the report if UCX cannot run here."""
    # conda-forge's Open MPI brings UCX with it.
    prefix = os.environ.get("WEFT_OPENMPI")
    program = prefix and shutil.which(f"{prefix}/bin/ucx_perftest") or shutil.which("ucx_perftest")
    log = run.work / "ucx.log"
    if not program:
        run.leave_out("UCX: ucx_perftest is not installed")
    elif execute([*IN_NAMESPACE, "true"], log, log):
        run.leave_out("UCX: this user may not make a network namespace for it")
    else:
        return program
    return None


def samples(run: Run) -> Iterator[Sample]:
    """Over tcp."""
    if program := find_program(run):
        for number in range(min(run.rounds, 3)):
            run.progress(f"UCX, round {number + 1}")
            yield from one_round(run, program, TCP)
