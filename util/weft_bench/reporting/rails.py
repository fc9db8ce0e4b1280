# SPDX-License-Identifier: BSD-2-Clause
"""The section on rails: weft_bench between two hosts that are made of network namespaces."""

import csv
import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from . import DATA, instructions, pairs
from .fabric import CANNOT_RUN_HERE
from .programs import WEFT_BENCH, Libfabric, contents, execute
from .records import Sample
from .run import Run

ONE_RAIL = "one-rail"
FAST, SLOW = "400mbit", "40mbit"
# The figure, what its title says, and the rates of the named and of the further rail.
STRIPINGS = [("even-rails", "400 + 400", f"{FAST} {FAST}"),
             ("slow-further", "400 + 40", f"{FAST} {SLOW}"),
             ("slow-named", "40 + 400", f"{SLOW} {FAST}")]
# The figure, its title, and hostctl's verb.
FAULTS = [("pause-dark", "Longest pause (rail dark)", "cut"),
          ("pause-down", "Longest pause (rail down)", "down")]
# A turn of either takes about four seconds.
STRIPING_ROUNDS, PAUSE_ROUNDS = 3, 4
PAUSE_MILLISECONDS = 2000


class NoHosts(Exception):
    """This machine cannot make namespaces."""


class Turns(NamedTuple):
    run: Run
    libfabric: Libfabric

    def take(self, name: str, options: str, *, rates: str = "", fault: str = "",
             proof: str = "") -> list[Sample]:
        """One run of weft_bench. It counts only if the counter that `proof` names is not zero."""
        table, log = self.run.work / "rails.csv", self.run.work / "rails.log"
        status = execute(self.libfabric.command(
            f"FI_OFI_WEFT_RAILS={'' if name == ONE_RAIL else 'eth1'}", DATA / "rail_turn",
            rates, fault, WEFT_BENCH, "--deadline", 30000, *options.split()), table, log)
        if status == CANNOT_RUN_HERE:
            raise NoHosts
        what = " ".join(filter(None, [name, options, rates, fault]))
        if status:
            self.run.fail(f"weft_bench ended with status {status} ({what})", log)
            return []
        if proof and not re.search(rf", total:.* {proof}=[1-9]", contents(log)):
            self.run.fail(f"no {proof} were counted ({what})", log)
            return []
        return [Sample(line["figure"], int(line["step"]), line["title"], line["unit"],
                       line["better"], name, float(line["median"]))
                for line in csv.DictReader(contents(table).splitlines())]

    def pauses(self) -> Iterator[Sample]:
        """The worst of the rounds. The fault is at each of the two hosts in turn."""
        for figure, title, verb in FAULTS:
            found = []
            for number in range(min(self.run.rounds, PAUSE_ROUNDS)):
                self.run.progress(f"{title}, round {number + 1}")
                found += self.take(pairs.OURS, f"--tests pause --time {PAUSE_MILLISECONDS}",
                                   fault=f"{verb} host{1 + number % 2} 0", proof="failovers")
            if found:
                yield max(found, key=lambda sample: sample.value)._replace(figure=figure,
                                                                           title=title)

    def bandwidths(self) -> Iterator[Sample]:
        options = "--tests bandwidth --sizes 1M"
        for number in range(min(self.run.rounds, STRIPING_ROUNDS)):
            self.run.progress(f"bandwidth, round {number + 1}")
            alone = self.take(ONE_RAIL, options, rates=FAST)
            for figure, speeds, rates in STRIPINGS:
                both = self.take(pairs.OURS, options, rates=rates)
                yield from pairs.with_ratios(
                    [sample._replace(figure=figure, title=f"1 MiB over {speeds} Mbit/s")
                     for sample in both + alone], ONE_RAIL)

    def short_messages(self) -> Iterator[Sample]:
        options = f"--tests latency,rate --sizes 8 --time {self.run.milliseconds or 100}"
        for number in range(self.run.rounds):
            self.run.progress(f"short messages, round {number + 1}")
            yield from pairs.one_round(ONE_RAIL, number, partial(self.take, options=options))


def rails(run: Run) -> None:
    libfabric = run.newest_libfabric()
    turns = Turns(run, libfabric)
    try:
        for samples in turns.pauses, turns.bandwidths, turns.short_messages:
            run.add_medians(libfabric.name(), samples())
    except NoHosts:
        run.leave_out("hosts cannot be made here; 'util/run hosts true' says why")
    instructions.against_before_rails(run, libfabric)
