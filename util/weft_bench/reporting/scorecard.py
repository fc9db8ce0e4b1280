# SPDX-License-Identifier: BSD-2-Clause
"""The sections about readiness for a card, as the Markdown tables of fi_weft_performance(7)."""

from collections.abc import Iterable
from typing import NamedTuple, Optional

from . import judge, text
from .records import Record
from .targets import SECTIONS, Target


class Line(NamedTuple):
    section: str
    figure: str
    # A figure with several steps shows its worst, whose size replaces {}.
    label: str


LINES = [
    Line("overhead", "ping-pong", "Instructions for an 8 B send, its receive and both completions"),
    Line("overhead", "latency", "Latency, 8 B"),
    Line("overhead", "bandwidth", "Bandwidth, 64 KiB"),
    Line("overhead", "read-latency", "`fi_read` of 1 MiB"),
    Line("overhead", "fetch-add", "Fetch-and-add"),
    Line("overhead", "trywait", "Round trip by `fi_trywait` and `poll`"),
    Line("overhead", "busy-read", "`fi_read` of 8 B from a target that polls every 5 ms"),
    Line("overhead", "flags", "Ping-pong of flags by `fi_write`, under `FI_PROGRESS_AUTO`"),
    Line("overhead", "overlap-sleeping", "Share of the bandwidth with a read every 4 ms, sleeping"),
    Line("overhead", "overlap-computing", "The same, computing on the provider's processor"),
    Line("verbs-rma", "read-latency", "Verbs: read latency at the worst size, {}"),
    Line("verbs-rma", "read-bandwidth", "Verbs: read bandwidth at the worst size, {}"),
    Line("verbs-rma", "write-latency", "Verbs: native write latency at the worst size, {}"),
    Line("verbs-rma", "write-bandwidth", "Verbs: native write bandwidth at the worst size, {}"),
    Line("round-trips", "trips-verbs", "Round trips in a ping-pong of 100 KB, over verbs"),
    Line("round-trips", "trips-tcp", "The same over tcp"),
]
RIVAL_NAMES = {"tcp/msg": "Bare MSG", "tcp": "tcp RDM"}
RELATION_WORDS = {"<": "Below", "<=": "At most", ">=": "At least"}
UNIT_NAMES = {"us": " (µs)", "MB/s": " (MB/s)"}


class Result(NamedTuple):
    row: judge.Row
    verdict: Optional[judge.Verdict]


def results(records: list[Record], section: str, figure: str) -> list[Result]:
    return [Result(row, next(table.judge(row), None))
            for table in judge.tables(records) if table.section == section
            for row in table.figures.get(figure, {}).values()]


def badness(result: Result) -> float:
    """A step without a ratio is the worst, so that no failure hides behind the other steps."""
    if not result.verdict or result.verdict.ratio is None:
        return float("inf")
    return result.verdict.ratio * (-1 if result.verdict.target.relation == ">=" else 1)


def grouped(figure: str) -> str:
    return f"{int(figure):,}" if figure.isdecimal() else figure


def figure_of(row: judge.Row, provider: str) -> str:
    """Empty if the provider took no part."""
    return "".join(grouped(text.cell(record)) for name, record in row.items()
                   if name.split(";")[-1] == provider)


def ratio_of(result: Result, rival: str) -> str:
    if result.verdict and result.verdict.against == rival:
        return text.number(result.verdict.ratio)
    ours, theirs = judge.best(result.row, "ofi_weft"), judge.best(result.row, rival)
    return text.number(ours / theirs) if ours and theirs else ""


def demand(target: Optional[Target], word: str) -> str:
    if not target:
        return "None"
    return f"{RELATION_WORDS[target.relation]} {target.bound:,g}: " + (
        "**missed**" if word == judge.MISSED else word)


def cells(records: list[Record], line: Line) -> list[str]:
    target = next((each for each in SECTIONS[line.section].targets if each.figure == line.figure),
                  None)
    found = results(records, line.section, line.figure)
    if not found:
        return [line.label.removesuffix(", {}"), "", "", "", "", demand(target, "not measured")]
    worst = max(found, key=badness)
    subject = judge.any_of(worst.row)
    rival = target.against if target and target.against != "-" else "ofi_rxm"
    theirs = figure_of(worst.row, rival)
    return [line.label.format(text.size(int(subject.step))) + UNIT_NAMES.get(subject.unit, ""),
            figure_of(worst.row, "ofi_weft"), RIVAL_NAMES.get(rival, rival) if theirs else "",
            theirs, ratio_of(worst, rival),
            demand(target, worst.verdict.word if worst.verdict else "not measured")]


def print_markdown(heading: list[str], rows: Iterable[list[str]]) -> None:
    print(f"\n| {' | '.join(heading)} |\n" + "|---" * len(heading) + "|")
    for row in rows:
        print(f"| {' | '.join(row)} |")


def print_every_size(records: list[Record]) -> None:
    sizes: dict[int, list[str]] = {}
    for figure in "read-latency", "read-bandwidth", "write-latency", "write-bandwidth":
        for result in results(records, "verbs-rma", figure):
            sizes.setdefault(int(judge.any_of(result.row).step), []).append(
                f"{figure_of(result.row, 'ofi_weft')} ({ratio_of(result, 'ofi_rxm')})")
    if sizes:
        print("\nOver verbs in the guest, with the ratio to ofi_rxm in brackets:")
        print_markdown(["Size", "Read (µs)", "Read (MB/s)", "Write (µs)", "Write (MB/s)"],
                       ([text.size(size), *figures] for size, figures in sizes.items()))


def print_tables(records: list[Record]) -> None:
    """Prints nothing unless one of the sections has run."""
    if not {record.section for record in records} & {line.section for line in LINES}:
        return
    print("\n== Readiness for a card, in Markdown")
    print_markdown(["Figure", "ofi_weft", "Rival", "Its figure", "Ratio", "Target"],
                   (cells(records, line) for line in LINES))
    print_every_size(records)
