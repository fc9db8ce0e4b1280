# SPDX-License-Identifier: BSD-2-Clause
"""The command line, and the order of the steps. A step that fails does not stop the others."""

from __future__ import annotations

import argparse
import os
import re
import shlex
import shutil
import signal
import socket
import sys
import time
from pathlib import Path

from . import prepare
from .document import FAILED, SKIPPED, Document
from .hosts import Host
from .steps import Steps


def number(word: str) -> int:
    if not word.isdecimal() or not 0 < int(word) < 65536:
        raise argparse.ArgumentTypeError(f"takes a whole number from 1 to 65535, not '{word}'")
    return int(word)


def pattern(word: str) -> re.Pattern[str]:
    try:
        return re.compile(word)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"is no regular expression: {error}")


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="util/run card", allow_abbrev=False,
        description="Runs the correctness tests and the comparison with ofi_rxm, on this host and "
        "between it and another, and writes one report.")
    option = parser.add_argument
    option("host", metavar="OTHER-HOST")
    option("--rsh", metavar="COMMAND", type=shlex.split, default="ssh -o BatchMode=yes",
           help="the remote shell, which is given the host and a command line (%(default)s)")
    option("--address", default="", help="this host's address on the card (weft_info's choice)")
    option("--other-address", metavar="ADDRESS", default="", help="the same for the other host")
    option("--port", type=number, default=47600,
           help="the TCP port at the other address by which the hosts keep in step (%(default)s)")
    option("--core", choices=["verbs", "tcp"], default="verbs", help="(%(default)s)")
    option("--output", metavar="FILE", type=Path, default="weft-card-report.txt",
           help="(%(default)s)")
    option("--only", metavar="REGEX", type=pattern, default="",
           help="run only the tests and comparisons whose names match")
    option("--quick", action="store_true", help="less traffic between the hosts, and one round")
    option("--timeout", metavar="SECONDS", type=number,
           help="the time for each test or comparison (from 120 to 900)")
    option("--check-arguments", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.rsh or not shutil.which(options.rsh[0]):
        parser.error(f"the remote shell '{' '.join(options.rsh)}' is not installed; see --rsh")
    if options.check_arguments:
        sys.exit(0)
    options.build = Path(os.environ.get("FI_PROVIDER_PATH", "")).resolve()
    for file in prepare.COPIED:
        if not (options.build / file).exists():
            parser.error(f"{options.build} lacks {file}; unset FI_PROVIDER_PATH to have it built")
    return options


def run_steps(steps: Steps) -> None:
    document, here, other, core = steps.document, steps.here, steps.other, steps.options.core
    ready = [here] if prepare.examine(document, here, core) else []
    if prepare.copy_programs(document, here, other) and prepare.examine(document, other, core):
        ready.append(other)
    if len(ready) == 2:
        prepare.warn_if_one_machine(document, ready)
        steps.between_hosts()
        steps.compare()
    else:
        document.record(SKIPPED, "two hosts, and the comparison", ["a host is not ready"])
    if here in ready:
        steps.on_one_host()
    else:
        document.record(SKIPPED, "one host", [f"{here.name} is not ready"])
    if len(ready) == 2 and not steps.chosen:
        document.record(FAILED, "--only", ["no test or comparison has such a name"])
    for host in ready:
        prepare.add_script_output(document, host, "port_counters", "port counters at the end")
    document.complete = True


def main() -> int:
    options = parse()
    # The user's settings hold on both hosts.
    settings = {name: value for name, value in os.environ.items()
                if re.match(r"FI_(?!PROVIDER(_PATH)?$)|LD_LIBRARY_PATH$", name)}
    environment = {**settings, "FI_PROVIDER": f"{options.core};ofi_weft", "IPATH_NO_BACKTRACE": "1"}
    here = Host(socket.gethostname(), [], options.build, dict(environment), options.address)
    other = Host(options.host, [*options.rsh, options.host], environment=dict(environment),
                 address=options.other_address)
    document = Document(options.output)
    source = here.run(["git", "-C", str(prepare.HERE), "describe", "--always", "--dirty"], 60)
    # An exit by exception stops the running step on both hosts.
    for ending in signal.SIGHUP, signal.SIGINT, signal.SIGTERM:
        if signal.getsignal(ending) != signal.SIG_IGN:
            signal.signal(ending, lambda number, _: sys.exit(128 + number))
    try:
        document.tell(time.strftime("%Y-%m-%d %H:%M UTC, ", time.gmtime())
                      + ("not from git" if source.status else f"commit {source.output.strip()}")
                      + f": util/run card {' '.join(map(shlex.quote, sys.argv[1:]))}")
    except OSError as error:
        print(f"util/run card: cannot write {options.output}: {error.strerror}", file=sys.stderr)
        return 2
    try:
        if settings:
            document.tell("Set: " + " ".join(f"{name}={value}" for name, value in settings.items()))
        run_steps(Steps(options, document, here, other))
    finally:
        document.save()
        prepare.remove_programs(other)
        print(f"{document.tally()}\nThe report is {options.output}. It names your hosts and their "
              "addresses; read it before you send it.")
    return int(document.verdicts[FAILED] > 0)


sys.exit(main())
