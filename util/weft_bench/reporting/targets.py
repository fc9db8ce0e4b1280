# SPDX-License-Identifier: BSD-2-Clause
"""Reads report.d/targets, which describes its own format."""

from typing import NamedTuple

from . import DATA


class Target(NamedTuple):
    figure: str
    step: str
    against: str
    relation: str
    bound: float


class Section(NamedTuple):
    title: str
    targets: list[Target]
    notes: list[str]


def read_sections() -> dict[str, Section]:
    sections = {}
    for line in (DATA / "targets").read_text(encoding="utf-8").splitlines():
        keyword, _, text = line.partition(" ")
        if keyword == "section":
            name, _, title = text.partition(" ")
            section = sections[name] = Section(title, [], [])
        elif keyword == "target":
            figure, step, against, relation, bound = text.split()
            section.targets.append(Target(figure, step, against, relation, float(bound)))
        elif keyword == "note":
            section.notes.append(text)
    return sections


SECTIONS = read_sections()
