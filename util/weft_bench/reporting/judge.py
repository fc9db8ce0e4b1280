# SPDX-License-Identifier: BSD-2-Clause
"""Arranges records as tables, and holds each row against its targets."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Optional

from .records import PAIRED, Record, paired_name
from .targets import SECTIONS, Target

MET, MISSED, NO_RATIO = "met", "MISSED", "no ratio"
RELATIONS = {"<": operator.lt, "<=": operator.le, ">=": operator.ge}

# The records of one figure at one step, by provider.
Row = dict[str, Record]


class Verdict(NamedTuple):
    subject: Record
    target: Target
    against: str
    # ofi_weft's figure over the rival's; the figure itself where the target names no rival.
    ratio: Optional[float]
    word: str


def any_of(row: Row) -> Record:
    """For what a row's records share, such as the title."""
    return next(iter(row.values()))


def best(row: Row, *providers: str) -> Optional[float]:
    """The best median of these providers, over whichever core; None if none of them finished."""
    values = [float(record.median) for name, record in row.items()
              if name.split(";")[-1] in providers and record.status == "ok"]
    return (max if any_of(row).better == "higher" else min)(values, default=None)


def decide(row: Row, target: Target, against: str, base: Optional[float]) -> Verdict:
    ours = best(row, "ofi_weft")
    if ours is None:
        return Verdict(any_of(row), target, against, None, MISSED)
    if base is None or base <= 0:
        return Verdict(any_of(row), target, against, None, NO_RATIO)
    paired = best(row, paired_name(against))
    ratio = ours / base if paired is None else paired
    holds = RELATIONS[target.relation](ratio, target.bound)
    return Verdict(any_of(row), target, against, ratio, MET if holds else MISSED)


@dataclass
class Table:
    """A section in one setting."""

    section: str
    setting: str
    providers: list[str] = field(default_factory=list)
    figures: dict[str, dict[float, Row]] = field(default_factory=dict)

    def add(self, record: Record) -> None:
        if record.provider not in self.providers and not record.provider.startswith(PAIRED):
            self.providers.append(record.provider)
        steps = self.figures.setdefault(record.figure, {})
        steps.setdefault(int(record.step), {})[record.provider] = record

    def rows(self) -> list[Row]:
        return [row for steps in self.figures.values() for row in steps.values()]

    def judge(self, row: Row) -> Iterator[Verdict]:
        subject = any_of(row)
        for target in SECTIONS[self.section].targets:
            if target.figure != subject.figure or target.step not in ("*", subject.step):
                continue
            if target.against == "-":
                yield decide(row, target, "-", 1)
            elif target.against == "best":
                yield decide(row, target, "best", best(row, "ofi_rxm", "tcp"))
            elif target.against.startswith("/"):
                step = int(subject.step) / int(target.against[1:])
                if smaller := self.figures[subject.figure].get(step):
                    yield decide(row, target, f"own at {step:g}", best(smaller, "ofi_weft"))
            else:
                yield decide(row, target, target.against, best(row, target.against))


def tables(records: list[Record]) -> list[Table]:
    found: dict[tuple[str, str], Table] = {}
    for record in records:
        if record.figure and record.section in SECTIONS:
            key = record.section, record.setting
            found.setdefault(key, Table(*key)).add(record)
    return list(found.values())


def verdicts(records: list[Record]) -> list[Verdict]:
    return [verdict for table in tables(records) for row in table.rows()
            for verdict in table.judge(row)]
