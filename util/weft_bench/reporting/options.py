# SPDX-License-Identifier: BSD-2-Clause
"""The command line. What is wrong with it is refused before anything is measured."""

import argparse
import importlib.util
import re
import sys
from pathlib import Path
from typing import NoReturn

from . import records
from .run import ROUNDS
from .targets import SECTIONS

USAGE = """util/run bench [OPTION...] [SECTION...]   the report, or these sections of it
       util/run bench -- ARGUMENT...             weft_bench alone, on the newest libfabric"""


def refuse(reason: str) -> NoReturn:
    print(f"report: {reason}", file=sys.stderr)
    sys.exit(2)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Turns "argument --time: expected one argument" into "--time needs a value"."""
        refuse(re.sub(r"^argument (\S+):", r"\1", message)
               .replace("expected one argument", "needs a value"))


def count(word: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,5}", word):
        raise argparse.ArgumentTypeError(f"takes a whole number above 0, not '{word}'")
    return int(word)


def path(word: str) -> Path:
    if not word:
        raise argparse.ArgumentTypeError("needs a value")
    return Path(word)


def saved(word: str) -> list[records.Record]:
    try:
        return records.read(path(word))
    except (OSError, ValueError) as error:
        refuse(f"--csv did not write {word}: {error}")


def parse(words: list[str]) -> argparse.Namespace:
    parser = Parser(usage=USAGE, allow_abbrev=False)
    option = parser.add_argument
    option("sections", nargs="*", help=argparse.SUPPRESS)
    option("--rounds", metavar="COUNT", type=count, default=ROUNDS,
           help="turns for each rival (%(default)s; the slow measurements have limits)")
    option("--time", metavar="MS", type=count,
           help="time for one figure in one round (100; 50 in sweeps)")
    option("--quick", action="store_true", help="one round of 30 ms")
    option("--csv", metavar="FILE", type=path, help="write every figure")
    option("--svg", metavar="FILE", type=path, help="draw every ratio against its target")
    option("--from", metavar="FILE", type=saved, action="extend", dest="earlier",
           help="measure nothing, and print what --csv once wrote; may be repeated")
    option("--keep", metavar="DIR", type=path,
           help="keep the work files there: callgrind's profiles, the sweeps' charts, logs")
    option("--list", action="store_true", help="name the sections")
    # --quick is spelt out in place, so that of it and --rounds or --time the later one counts.
    options, unknown = parser.parse_known_intermixed_args(
        [part for word in words
         for part in (["--rounds=1", "--time=30"] if word == "--quick" else [word])])
    if unknown:
        refuse(f"unknown option {unknown[0]}; try --help")
    for name in options.sections:
        if name not in SECTIONS:
            refuse(f"there is no section '{name}'; try --list")
    if options.earlier is not None and options.sections:
        refuse("--from takes no section")
    options.sections = list(dict.fromkeys(options.sections or SECTIONS))
    return options


def prepare_outputs(options: argparse.Namespace) -> None:
    """Before measuring, so that a bad path does not cost the figures."""
    if options.svg and not importlib.util.find_spec("matplotlib"):
        refuse(f"--svg needs matplotlib, which {sys.executable} lacks")
    for file in options.csv, options.svg:
        try:
            if file:
                file.open("a").close()
        except OSError as error:
            refuse(f"cannot write {file}: {error.strerror}")
    if options.keep:
        try:
            options.keep.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            refuse(f"cannot make {options.keep}: {error.strerror}")
