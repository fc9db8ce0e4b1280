# SPDX-License-Identifier: BSD-2-Clause
"""A run in progress: its options, its progress line, and what it has measured so far."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Optional

from . import records
from .programs import NEWEST, SYSTEM, Libfabric, contents
from .records import Record, Sample

ROUNDS = 9
CLEAR_LINE = "\r\033[K"


def on_terminal(text: str) -> None:
    if sys.stderr.isatty():
        print(text, end="", file=sys.stderr, flush=True)


@dataclass
class Run:
    work: Path
    rounds: int = ROUNDS
    # Without --time, each measurement has a default of its own.
    milliseconds: Optional[int] = None
    section: str = ""
    position: str = ""
    measured: list[Record] = field(default_factory=list)

    def progress(self, activity: str) -> None:
        line = f"[{self.position}] {self.section}: {activity}"
        if sys.stderr.isatty():
            on_terminal(CLEAR_LINE + line[:78])
        else:
            print(line, file=sys.stderr)

    def add(self, new: Iterable[Record]) -> None:
        self.measured += new
        # With --keep, an interrupted run leaves this file for --from.
        records.write(self.work / "figures.csv", self.measured)

    def add_medians(self, setting: str, samples: Iterable[Sample]) -> None:
        self.add(records.medians(self.section, setting, samples))

    def remark(self, status: str, text: str) -> None:
        # No field of the CSV has a comma, so that cut and awk can read it.
        record = Record(self.section, title=text.replace(",", ";"), status=status)
        if record not in self.measured:
            self.add([record])

    def leave_out(self, what: str) -> None:
        """For what this machine cannot run."""
        self.remark(records.LEFT_OUT, what)

    def fail(self, what: str, log: Optional[Path] = None) -> None:
        """For what ought to have run. The report goes on, and fails at its end."""
        on_terminal(CLEAR_LINE)
        for line in contents(log).splitlines()[-20:] if log else []:
            print(line, file=sys.stderr)
        self.remark(records.FAILED, what)

    def newest_libfabric(self) -> Libfabric:
        if NEWEST == SYSTEM:
            self.leave_out("libfabric 2.6 is not installed; the system's stands in for it")
        return NEWEST

    def every_libfabric(self) -> list[Libfabric]:
        if NEWEST == SYSTEM:
            self.leave_out("libfabric 2.6 is not installed")
            return [SYSTEM]
        return [SYSTEM, NEWEST]
