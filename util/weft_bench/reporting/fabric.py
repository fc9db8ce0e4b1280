# SPDX-License-Identifier: BSD-2-Clause
"""The sections that weft_bench measures. It takes the turns and the medians itself."""

import csv
import sys

from . import simulator, ucx
from .programs import SYSTEM, WEFT_BENCH, Command, Libfabric, contents, execute
from .records import Record, Sample
from .run import Run, on_terminal

PAIR = "tcp;ofi_weft,tcp;ofi_rxm"
CANNOT_RUN_HERE = 77


def add_comparison(run: Run, setting: str, command: Command) -> None:
    """The command ends in weft_bench and its options."""
    table = run.work / f"{run.section}.csv"
    run.progress(setting)
    # On a terminal, weft_bench shows its own progress on the line below the report's.
    quiet = [] if sys.stderr.isatty() else ["--quiet"]
    on_terminal("\n")
    status = execute([*command, *quiet, "--csv", "-"], table)
    on_terminal("\033[A")
    run.add(Record(run.section, setting, *(line[column] for column in Record._fields[2:]))
            for line in csv.DictReader(contents(table).splitlines()) if line.get("status"))
    if status == CANNOT_RUN_HERE:
        run.leave_out(f"{setting} cannot run on this machine")
    elif status:
        run.fail(f"weft_bench ended with status {status} ({setting})")


def compare(run: Run, libfabric: Libfabric, options: str, *more: str, rounds: int = 0,
            milliseconds: int = 100) -> None:
    """A slow measurement gives `rounds`, as a limit that --rounds cannot raise."""
    add_comparison(run, libfabric.name(), libfabric.command(
        WEFT_BENCH, "--rounds", min(run.rounds, rounds or run.rounds),
        "--time", run.milliseconds or milliseconds, *options.split(), *more))


def one_round(run: Run, command: Command) -> list[Sample]:
    """For a section that takes the medians itself. The command ends as in add_comparison."""
    table, log = run.work / f"{run.section}.csv", run.work / f"{run.section}.log"
    status = execute([*command, "--rounds", 1, "--quiet", "--csv", "-"], table, log)
    lines = [line for line in csv.DictReader(contents(table).splitlines()) if line.get("status")]
    if not lines:
        run.fail(f"weft_bench ended with status {status}", log)
    for line in lines:
        if line["status"] != "ok":
            run.fail(f"{line['provider']}: {line['title']}: {line['status']}", log)
    return [Sample(line["figure"], int(line["step"]), line["title"], line["unit"], line["better"],
                   line["provider"], float(line["median"]))
            for line in lines if line["status"] == "ok"]


def tcp(run: Run) -> None:
    libfabric = run.newest_libfabric()
    compare(run, libfabric, "--tests latency,rate,inject,delay --sizes 8")
    compare(run, libfabric, "--tests bandwidth --sizes 4k,16k,64k,1M")
    run.add_medians(libfabric.name(), ucx.samples(run))


def sweep(run: Run) -> None:
    for libfabric in run.every_libfabric():
        compare(run, libfabric, f"--providers {PAIR} --tests latency,bandwidth --sizes all --svg",
                f"{run.work}/sweep-{libfabric.file_name()}.svg", milliseconds=50)


def matching(run: Run) -> None:
    compare(run, run.newest_libfabric(),
            f"--providers {PAIR} --tests posted,unexpected --depths 64,16384", rounds=3)


def threads(run: Run) -> None:
    compare(run, run.newest_libfabric(), f"--providers {PAIR} --tests threads")


def memory(run: Run) -> None:
    libfabric = run.newest_libfabric()
    rivals = PAIR if libfabric == SYSTEM else f"{PAIR},tcp"
    # Memory does not vary from round to round, and 32 endpoints of ofi_rxm take seconds to open.
    compare(run, libfabric, f"--providers {rivals} --tests backlog,memory --peers 32", rounds=1)
    compare(run, libfabric, "--tests first")


def scale(run: Run) -> None:
    compare(run, run.newest_libfabric(), "--providers tcp;ofi_weft,tcp/msg --tests scale "
            "--peers 10,100,1000 --deadline 10000", rounds=3)
    run.add_medians("the simulated core", simulator.samples(run))
