# SPDX-License-Identifier: BSD-2-Clause
"""Measures the chosen sections, or reads them back, and puts out the results."""

import argparse
import os
import re
import signal
import sys
import tempfile
import time
from pathlib import Path

from . import (budget, checksum, fabric, guest, instructions, judge, local, mpi, overhead, rails,
               records, scorecard, text)
from .options import parse, prepare_outputs, refuse
from .programs import BUILD, NEWEST, SHM_VARIABLE, WEFT_BENCH, contents
from .run import CLEAR_LINE, Run, on_terminal
from .targets import SECTIONS

MEASUREMENTS = {
    "tcp": fabric.tcp, "sweep": fabric.sweep, "matching": fabric.matching,
    "threads": fabric.threads, "memory": fabric.memory, "openmpi": mpi.openmpi, "mpich": mpi.mpich,
    "hpcc": mpi.hpcc, "verbs": guest.verbs, "instructions": instructions.instructions,
    "scale": fabric.scale, "local": local.local, "rails": rails.rails, "budget": budget.budget,
    "overhead": overhead.overhead, "checksum": checksum.checksum, "verbs-rma": guest.verbs_rma,
    "round-trips": guest.round_trips,
}


def use_build() -> None:
    if not (os.access(WEFT_BENCH, os.X_OK) and (BUILD / "libweft-fi.so").exists()):
        refuse("FI_PROVIDER_PATH must name a build directory, as 'util/run bench' has it")
    # Without IPATH_NO_BACKTRACE, a library that Debian's libfabric loads hides crashes.
    os.environ.update(FI_PROVIDER_PATH=str(BUILD), FI_TCP_IFACE="lo", IPATH_NO_BACKTRACE="1",
                      LC_ALL="C")


def describe_machine() -> None:
    model = re.search(r"(?m)^model name\s*: (.*)", contents(Path("/proc/cpuinfo")))
    print(f"Measured on {model[1] if model else os.uname().machine}, "
          f"{len(os.sched_getaffinity(0))} processors, Linux {os.uname().release}; "
          f"load average {os.getloadavg()[0]:.2f} at the start.")
    print("All traffic stays on this host, and no figure comes from an RDMA card.", flush=True)


def measure(run: Run, sections: list[str]) -> None:
    started = time.monotonic()
    describe_machine()
    for number, name in enumerate(sections, 1):
        run.section, run.position = name, f"{number}/{len(sections)}"
        # All peers are on this host, so only with shared memory off do they stand for a network's.
        if name == "local":
            os.environ.pop(SHM_VARIABLE, None)
        else:
            os.environ[SHM_VARIABLE] = "0"
        MEASUREMENTS[name](run)
        on_terminal(CLEAR_LINE)
        text.print_section(name, run.measured)
        sys.stdout.flush()
    print(f"\nThe measurements took {time.monotonic() - started:.0f} s.", flush=True)


def report(options: argparse.Namespace, work: Path) -> int:
    run = Run(work, options.rounds, options.time)
    run.add(options.earlier or [])
    if options.earlier is None:
        measure(run, options.sections)
    else:
        for name in SECTIONS:
            text.print_section(name, run.measured)
    if options.csv:
        records.write(options.csv, run.measured)
    if options.svg:
        # Imported only here, so that all else works without matplotlib.
        from . import chart
        chart.draw(options.svg, judge.verdicts(run.measured))
    scorecard.print_tables(run.measured)
    text.print_summary(run.measured)
    # A missed target is a result. Only a measurement that failed is an error.
    return int(any(not record.figure and record.status == records.FAILED
                   for record in run.measured))


def main() -> int:
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    options = parse(words[:split])
    # Python ignores SIGPIPE. With the default, `| head` ends this program, and weft_bench, quietly.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if options.list:
        for name, section in SECTIONS.items():
            print(f"{name:14}{section.title}")
        return 0
    if split < len(words):
        use_build()
        os.execvp("env", list(map(str, NEWEST.command(WEFT_BENCH, *words[split + 1:]))))
    if options.earlier is None:
        use_build()
    prepare_outputs(options)
    # An exit by exception ends the running measurement and removes the work files.
    for ending in signal.SIGHUP, signal.SIGINT, signal.SIGTERM:
        if signal.getsignal(ending) != signal.SIG_IGN:
            signal.signal(ending, lambda number, _: sys.exit(128 + number))
    with tempfile.TemporaryDirectory() as temporary:
        try:
            return report(options, (options.keep or Path(temporary)).resolve())
        except OSError as error:
            sys.exit(f"report: {error}")
