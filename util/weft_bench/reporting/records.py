# SPDX-License-Identifier: BSD-2-Clause
"""The report's CSV file, which holds all that was measured."""

import csv
import math
import statistics
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

FAILED = "failed"
LEFT_OUT = "left out"
PAIRED = "ofi_weft over "


class Record(NamedTuple):
    """One provider's figure at one step: a size, a depth or a number of peers.

    The setting is what it ran on, such as a release of libfabric. A record without a figure is a
    remark: its title says what failed or was left out.
    """

    section: str
    setting: str = ""
    figure: str = ""
    step: str = ""
    title: str = ""
    unit: str = ""
    better: str = ""
    provider: str = ""
    status: str = ""
    median: str = ""
    least: str = ""
    most: str = ""


class Sample(NamedTuple):
    """One round's result from a program that, unlike weft_bench, takes no medians itself."""

    figure: str
    step: int
    title: str
    unit: str
    better: str
    provider: str
    value: float


def medians(section: str, setting: str, samples: Iterable[Sample]) -> list[Record]:
    rounds: dict[tuple[str, ...], list[float]] = {}
    for sample in samples:
        rounds.setdefault(tuple(map(str, sample[:-1])), []).append(sample.value)
    return [Record._make([section, setting, *key, "ok", f"{statistics.median(values):g}",
                          f"{min(values):g}", f"{max(values):g}"])
            for key, values in rounds.items()]


def paired_name(rival: str) -> str:
    """The "provider" of a record that holds the median of ofi_weft's ratios in each round."""
    return PAIRED + rival.split(";")[-1]


def parse(fields: list[str]) -> Record:
    if len(fields) != len(Record._fields):
        raise ValueError(f"{len(fields)} columns, not {len(Record._fields)}")
    record = Record(*fields)
    if record.figure and not record.step.isdecimal():
        raise ValueError(f"the step '{record.step}' is no whole number")
    if record.status == "ok" and not math.isfinite(float(record.median)):
        raise ValueError(f"the median is {record.median}")
    return record


def read(path: Path) -> list[Record]:
    """Raises OSError or ValueError unless `write` could have made the file."""
    # A spreadsheet may have put a byte order mark in front.
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = csv.reader(file)
        try:
            if next(lines, None) != list(Record._fields):
                raise ValueError("these are not the report's columns")
            return [parse(fields) for fields in lines if fields]
        except (csv.Error, ValueError) as error:
            raise ValueError(f"line {lines.line_num}: {error}") from error


def write(path: Path, records: Iterable[Record]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([Record._fields, *records])
