# SPDX-License-Identifier: BSD-2-Clause
"""Ratios that are taken round by round, between turns that lie close together.

Within a host the figures depend on how far apart the two processors are, and a hypervisor may move
them at any time. The medians of two rivals can then come from different placements, whereas two
adjacent turns seldom do.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

from .records import Record, Sample, paired_name

OURS = "tcp;ofi_weft"


def turn_order(rival: str, number: int) -> list[str]:
    """The two take it in turns to go first."""
    return [rival, OURS] if number % 2 else [OURS, rival]


def with_ratios(samples: Sequence[Sample], rival: str) -> Iterator[Sample]:
    """One round's samples, ofi_weft's first, and its ratio to the rival where both have one."""
    theirs = {(sample.figure, sample.step): sample.value
              for sample in samples if sample.provider == rival}
    yield from sorted(samples, key=lambda sample: sample.provider != OURS)
    for sample in samples:
        if sample.provider == OURS and (base := theirs.get((sample.figure, sample.step))):
            yield sample._replace(unit="times", provider=paired_name(rival),
                                  value=sample.value / base)


def one_round(rival: str, number: int, turn: Callable[[str], Iterable[Sample]]) -> Iterator[Sample]:
    """`turn` measures the one that it is given."""
    return with_ratios([sample for name in turn_order(rival, number) for sample in turn(name)],
                       rival)


def worst_step(records: Sequence[Record], figure: str, rival: str) -> list[Record]:
    """The records of the step at which ofi_weft's ratio is worst; none if there is no ratio."""
    ratios = [record for record in records
              if record.figure == figure and record.provider == paired_name(rival)]
    if not ratios:
        return []
    choose = min if ratios[0].better == "higher" else max
    worst = choose(ratios, key=lambda record: float(record.median))
    return [record for record in records if (record.figure, record.step) == (figure, worst.step)]
