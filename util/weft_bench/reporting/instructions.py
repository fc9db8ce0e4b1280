# SPDX-License-Identifier: BSD-2-Clause
"""Instructions for one message, counted by callgrind over the null core."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from . import DATA
from .fabric import CANNOT_RUN_HERE
from .programs import BUILD, BUILT, Libfabric, contents, execute
from .records import Sample
from .run import Run

CORE, BENCHMARK = "/libnull-fi.so", "/count_messages"
BEFORE = "before"


def count(profile: str, messages: int) -> tuple[float, float]:
    """The instructions and the calls to the core for one message, in all threads.

    The benchmark, the core and whatever the core calls are left out. The profile is in callgrind's
    format, with uncompressed names: ob= names the object that spends, and cob= one that it calls.
    """
    instructions = core_calls = 0
    caller = callee = ""
    lines = iter(profile.splitlines())
    for line in lines:
        key, _, value = line.partition("=")
        if key == "ob":
            caller = callee = value
        elif key == "cob":
            callee = value
        elif key == "calls":
            # The next line has the cost of the callee and of all below it.
            inclusive = cost(next(lines))
            if callee.endswith(CORE) and not caller.endswith(CORE):
                instructions -= inclusive
                core_calls += int(value.split()[0])
            callee = caller
        elif re.match(r"[0-9+*-]", line) and not caller.endswith(BENCHMARK):
            instructions += cost(line)
    return instructions / messages, core_calls / messages


def cost(line: str) -> int:
    """A cost line is a position and then the count, which may be left out if it is 0."""
    return sum(map(int, line.split()[1:2]))


def samples(run: Run, libfabric: Libfabric, utility: str, plugin: Path = BUILD) -> Iterator[Sample]:
    """`plugin` is the directory that ofi_weft is loaded from."""
    provider = f"verbs;{utility}"
    name = provider if plugin == BUILD else BEFORE
    profile = f"{run.work}/callgrind-{libfabric.file_name()}-{name.split(';')[-1]}"
    patterns, log = run.work / "patterns", Path(f"{profile}.log")
    run.progress(f"{libfabric.name()}, {name}")
    command = libfabric.command(
        f"FI_PROVIDER={provider}", f"FI_PROVIDER_PATH={plugin}:{BUILT}/null_core",
        "valgrind", "--tool=callgrind", f"--callgrind-out-file={profile}",
        "--zero-before=run_counted", "--dump-after=run_counted", "--compress-strings=no",
        BUILT / "count_messages", provider)
    if execute(command, patterns, log, seconds=200):
        run.fail(f"count_messages failed over {name} on {libfabric.name()}", log)
        return
    # callgrind numbers its dumps, one for each pattern, from 1.
    for dump, line in enumerate(contents(patterns).splitlines(), 1):
        pattern, messages = line.split()
        named = Path(f"{profile}.{dump}").replace(f"{profile}.{pattern}")
        spent, calls = count(contents(named), int(messages))
        yield Sample(pattern, 8, f"Instructions ({pattern})", "", "lower", name, spent)
        yield Sample(f"{pattern}-calls", 8, f"Calls to the core ({pattern})", "", "lower", name,
                     calls)


def can_count(run: Run) -> bool:
    if not (found := shutil.which("valgrind")):
        run.leave_out("valgrind is not installed")
    return bool(found)


def instructions(run: Run) -> None:
    for libfabric in run.every_libfabric() if can_count(run) else []:
        for utility in "ofi_weft", "ofi_rxm":
            run.add_medians(libfabric.name(), samples(run, libfabric, utility))


def against_before_rails(run: Run, libfabric: Libfabric) -> None:
    """What rails and the budget cost a program that sets neither."""
    if not can_count(run):
        return
    output, log = run.work / "before_rails", run.work / "before_rails.log"
    run.progress("building the commit before rails")
    status = execute([DATA / "before_rails"], output, log)
    if status == CANNOT_RUN_HERE:
        run.leave_out("the git history lacks the commit before rails")
    elif status:
        run.fail("the commit before rails cannot be built", log)
    else:
        for plugin in BUILD, Path(contents(output).strip()):
            run.add_medians("no rails set; over the null core",
                            (sample for sample in samples(run, libfabric, "ofi_weft", plugin)
                             if not sample.figure.endswith("-calls")))
