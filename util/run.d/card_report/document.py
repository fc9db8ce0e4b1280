# SPDX-License-Identifier: BSD-2-Clause
"""The report file. It is rewritten after each step, so that an interrupted run still leaves one."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

PASSED, FAILED, SKIPPED = "passed", "FAILED", "skipped"
# Of a longer log, the start and the end are kept.
MOST_LOG_LINES = 300


def shortened(log: str) -> str:
    lines = log.splitlines()
    half = MOST_LOG_LINES // 2
    if len(lines) > MOST_LOG_LINES:
        lines[half:-half] = [f"[{len(lines) - MOST_LOG_LINES} lines left out]"]
    return "\n".join(lines)


@dataclass
class Document:
    path: Path
    heading: list[str] = field(default_factory=list)
    results: list[str] = field(default_factory=list)
    tables: list[tuple[str, str]] = field(default_factory=list)
    facts: list[tuple[str, str]] = field(default_factory=list)
    logs: list[tuple[str, str]] = field(default_factory=list)
    verdicts: Counter[str] = field(default_factory=Counter)
    complete: bool = False

    def tell(self, line: str) -> None:
        """For what a reader must know before all else."""
        print(line, flush=True)
        self.heading.append(line)
        self.save()

    def record(self, verdict: str, name: str, remarks: list[str] | None = None,
               log: str = "") -> None:
        lines = [f"{verdict:8}{name}", *(f"{'':12}{remark}" for remark in remarks or [])]
        print(*lines, sep="\n", flush=True)
        self.verdicts[verdict] += 1
        self.results += lines
        if verdict == FAILED and log.strip():
            self.logs.append((f"Log of: {name}", shortened(log)))
        self.save()

    def tally(self) -> str:
        counts = ", ".join(f"{self.verdicts[verdict]} {verdict.lower()}"
                           for verdict in (PASSED, FAILED, SKIPPED))
        return counts if self.complete else f"{counts}; the run did not reach its end"

    def save(self) -> None:
        parts = [("ofi_weft on two hosts", "\n".join([*self.heading, self.tally()])),
                 ("Results", "\n".join(self.results)), *self.tables, *self.facts, *self.logs]
        self.path.write_text("".join(f"== {title}\n{text.rstrip()}\n\n" for title, text in parts),
                             encoding="utf-8")
