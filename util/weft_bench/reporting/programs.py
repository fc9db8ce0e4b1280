# SPDX-License-Identifier: BSD-2-Clause
"""Finds and runs the programs that measure."""

import os
import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple, Optional, TextIO, Union

from . import SOURCES

Command = list[Union[str, int, Path]]

BUILD = Path(os.environ.get("FI_PROVIDER_PATH") or SOURCES / "../../build").resolve()
BUILT = BUILD / "util/weft_bench"
WEFT_BENCH = BUILT / "weft_bench"
SHM_VARIABLE = "FI_OFI_WEFT_SHM"
# The two that weft_bench takes: the last that are allowed, or the only one twice.
CPUS = (sorted(os.sched_getaffinity(0), reverse=True) * 2)[:2]


def execute(command: Command, output: Path, errors: Optional[Path] = None, *, seconds: int = 0,
            directory: Optional[Path] = None) -> int:
    """Returns the exit status. Errors show on the screen unless a file is named, even `output`."""
    limited = ["timeout", "--foreground", "--kill-after=10", str(seconds), *map(str, command)]
    with ExitStack() as stack:
        files: dict[Optional[Path], TextIO] = {
            path: stack.enter_context(path.open("w")) for path in {output, errors} if path}
        process = stack.enter_context(subprocess.Popen(
            limited, stdin=subprocess.DEVNULL, stdout=files[output], stderr=files.get(errors),
            cwd=directory))
        # If the report is interrupted, SIGTERM lets a launcher end its ranks or its guest.
        stack.callback(process.terminate)
        process.wait()
    return process.returncode


def answer(command: Command) -> str:
    """What a short command prints."""
    return subprocess.run(["env", *map(str, command)], stdout=subprocess.PIPE, text=True).stdout


def contents(path: Path) -> str:
    """A crashing program may have written anything, or nothing."""
    return path.read_text(errors="replace").replace("\0", "") if path.exists() else ""


class Libfabric(NamedTuple):
    """An installation of libfabric; without a prefix, the system's."""

    prefix: str = ""

    def command(self, *words: Union[str, int, Path]) -> Command:
        """The words may begin with NAME=VALUE, as for env(1)."""
        return ["env", *([f"LD_LIBRARY_PATH={self.prefix}/lib"] if self.prefix else []), *words]

    def name(self) -> str:
        version = answer(self.command(WEFT_BENCH, "--version"))
        return "libfabric " + version.rpartition("libfabric ")[2].strip()

    def file_name(self) -> str:
        return self.name().replace(" ", "-")


SYSTEM = Libfabric()
NEWEST = Libfabric(os.environ.get("WEFT_LIBFABRIC_2", ""))
