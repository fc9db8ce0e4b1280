# SPDX-License-Identifier: BSD-2-Clause
"""The report as text: the tables of each section, and a summary."""

import math
from collections import Counter
from typing import Optional

from . import judge
from .records import PAIRED, Record
from .targets import SECTIONS

TITLE_WIDTH, UNIT_WIDTH, CELL_WIDTH = 33, 5, 9


def number(value: Optional[float]) -> str:
    """At least three significant digits, and no exponent."""
    if value is None:
        return "-"
    # Rounded first, since 99.96 becomes 100 and then needs no decimal.
    magnitude = math.floor(math.log10(abs(float(f"{value:.3g}")))) if value else 2
    return f"{value:.{max(0, 2 - magnitude)}f}"


def size(count: int) -> str:
    for unit, shift in ("MiB", 20), ("KiB", 10):
        if count % (1 << shift) == 0:
            return f"{count >> shift} {unit}"
    return f"{count} B"


def bound(verdict: judge.Verdict) -> str:
    return f"{verdict.target.relation} {verdict.target.bound:g}"


def describe(verdict: judge.Verdict) -> str:
    unit = verdict.subject.unit if verdict.against == "-" else f"of {verdict.against}"
    return f"{number(verdict.ratio)} {unit}".rstrip() + f", target {bound(verdict)}"


def remark(record: Record) -> str:
    return f"{record.status.capitalize()}: {record.title}."


def cell(record: Optional[Record]) -> str:
    if record is None:
        return "-"
    return number(float(record.median)) if record.status == "ok" else record.status


def print_table(table: judge.Table) -> None:
    def columns(texts: list[str]) -> str:
        return "".join(f"  {text:>{max(CELL_WIDTH, len(provider))}}"
                       for text, provider in zip(texts, table.providers))

    judgement = "  {:>8}  {:12}  {:7}  {}".format
    print(f"\n{table.setting:{TITLE_WIDTH + UNIT_WIDTH}}" + columns(table.providers)
          + judgement("ratio", "against", "target", "verdict"))
    for row in table.rows():
        subject = judge.any_of(row)
        line = f"{subject.title:{TITLE_WIDTH}}{subject.unit:>{UNIT_WIDTH}}"
        line += columns([cell(row.get(provider)) for provider in table.providers])
        judgements = [judgement("-" if verdict.against == "-" else number(verdict.ratio),
                                verdict.against, bound(verdict), verdict.word)
                      for verdict in table.judge(row)]
        # A ratio of pairs cannot be worked out from the medians, so it shows without a target too.
        judgements = judgements or [
            judgement(cell(record), name.removeprefix(PAIRED), "", "").rstrip()
            for name, record in row.items() if name.startswith(PAIRED)]
        print(line + ("\n" + " " * len(line)).join(judgements))


def print_section(name: str, records: list[Record]) -> None:
    own = [record for record in records if record.section == name]
    if not own:
        return
    print(f"\n== {name}: {SECTIONS[name].title}")
    for table in judge.tables(own):
        print_table(table)
    if SECTIONS[name].notes:
        print("", *SECTIONS[name].notes, sep="\n")
    for record in own:
        if not record.figure:
            print(remark(record))


def print_summary(records: list[Record]) -> None:
    verdicts = judge.verdicts(records)
    tally = Counter(verdict.word for verdict in verdicts)
    print(f"\n== Targets: {tally[judge.MET]} met, {tally[judge.MISSED]} missed, "
          f"{tally[judge.NO_RATIO]} without a ratio")
    for verdict in verdicts:
        if verdict.word != judge.MET:
            subject = verdict.subject
            print(f"{verdict.word}: {subject.section}, {subject.setting}: {subject.title}: "
                  + describe(verdict))
    for record in records:
        if not record.figure:
            print(f"{record.section}: {remark(record)}")
    have_run = {record.section for record in records}
    if not_run := [name for name in SECTIONS if name not in have_run]:
        print("Sections not run:", *not_run)
