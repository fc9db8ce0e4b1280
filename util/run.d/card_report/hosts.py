# SPDX-License-Identifier: BSD-2-Clause
"""Runs commands on this host or on the other, each with a deadline, and leaves none behind."""

from __future__ import annotations

import os
import shlex
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, NamedTuple

TIMED_OUT = 124
# In place of an exit status: it was stopped because its counterpart on the other host had ended.
LEFT_ALONE = 256
# For a remote shell to start, and for a command to end once it has been told to.
GRACE_SECONDS = 20
# For one host to log what it saw, after the other has failed.
LAST_WORDS_SECONDS = 3

# Runs "$@" until it ends, or until the standard input does. A remote shell passes no signal on, but
# it does pass the end of its input, also when it is killed. timeout(1) signals all descendants.
SUPERVISOR = """exec 3<&0
"$@" </dev/null 3<&- & command=$!
(read -r line <&3; kill "$command") >/dev/null 2>&1 & watcher=$!
wait "$command"; status=$?
kill "$watcher" 2>/dev/null
exit "$status"
"""


class Outcome(NamedTuple):
    status: int
    output: str


class Job:
    """Its output goes to a file, so that nothing that it leaves running can block a reader."""

    def __init__(self, words: list[str], seconds: int, source: IO[bytes] | None = None) -> None:
        self.seconds = seconds
        self.started = time.monotonic()
        self.log = tempfile.TemporaryFile()
        # Without a terminal, a remote shell that wants a password fails instead of waiting.
        self.process = subprocess.Popen(words, stdin=source or subprocess.PIPE, stdout=self.log,
                                        stderr=self.log, start_new_session=True)

    def wait(self, seconds: float) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(max(0, seconds))
        return self.process.returncode is not None

    def await_output(self, text: str, seconds: int) -> None:
        """Returns once it has printed the text near the start, or has ended, or is late."""
        while (text.encode() not in os.pread(self.log.fileno(), 1 << 16, 0) and not self.wait(0.05)
               and time.monotonic() < self.started + seconds):
            pass

    def stop(self) -> None:
        if self.process.stdin:
            self.process.stdin.close()
            self.wait(GRACE_SECONDS)
        if self.process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            # A process that is stuck in a driver may never end.
            self.wait(1)

    def finish(self, patience: float | None = None) -> Outcome:
        """Waits until the deadline, or for `patience` seconds if that is sooner."""
        left = self.started + self.seconds + GRACE_SECONDS - time.monotonic()
        try:
            ended = self.wait(left if patience is None else min(left, patience))
        finally:
            self.stop()
        with self.log:
            self.log.seek(0)
            output = self.log.read().decode(errors="replace").replace("\0", "")
        status = self.process.returncode if ended else TIMED_OUT
        if not ended and time.monotonic() < self.started + self.seconds:
            status = LEFT_ALONE
        if status in (TIMED_OUT, LEFT_ALONE):
            output += f"\n(stopped after {time.monotonic() - self.started:.0f} s)\n"
        return Outcome(status, output)


@dataclass
class Host:
    name: str
    # The remote shell and the host's name; empty for this host.
    shell: list[str] = field(default_factory=list)
    # Holds the plug-in and the programs, laid out as in a build directory.
    build: Path = Path()
    environment: dict[str, str] = field(default_factory=dict)
    address: str = ""

    def through_shell(self, words: list[str]) -> list[str]:
        """Like ssh, a remote shell takes a command line and not a list of words."""
        return [*self.shell, " ".join(map(shlex.quote, words))] if self.shell else words

    def start(self, words: list[str], seconds: int, **more: str) -> Job:
        variables = [f"{name}={value}" for name, value in {**self.environment, **more}.items()]
        return Job(self.through_shell(["sh", "-c", SUPERVISOR, "sh", "timeout", "--kill-after=5",
                                       str(seconds), "env", *variables, *words]), seconds)

    def run(self, words: list[str], seconds: int, **more: str) -> Outcome:
        return self.start(words, seconds, **more).finish()

    def feed(self, words: list[str], seconds: int, source: IO[bytes]) -> Outcome:
        return Job(self.through_shell(words), seconds, source).finish()


def together(first: Job, second: Job) -> list[Outcome]:
    """Once either has ended, the other has a short while to follow."""
    try:
        while (not first.wait(0.05) and not second.wait(0.05)
               and time.monotonic() < first.started + first.seconds):
            pass
        failed = first.process.returncode or second.process.returncode
        return [job.finish(LAST_WORDS_SECONDS if failed else GRACE_SECONDS)
                for job in (first, second)]
    finally:
        first.stop()
        second.stop()
