# SPDX-License-Identifier: BSD-2-Clause
"""The tests on one host: Meson's suite `verbs`, which CI runs over Soft-RoCE.

Run as a program with a build directory, it prints what must be built there for the whole report.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

from .prepare import COPIED


def introspect(build: Path, what: str) -> Any:
    return json.loads((build / f"meson-info/intro-{what}.json").read_text())


def tests(build: Path) -> list[dict[str, Any]]:
    return [test for test in introspect(build, "tests")
            if "ofi_weft:verbs" in test["suite"] and "ofi_weft:lab" not in test["suite"]]


def targets(build: Path) -> list[str]:
    needed = {target for test in tests(build) for target in test["depends"]}
    return [*COPIED, *(str(Path(target["filename"][0]).relative_to(build))
                       for target in introspect(build, "targets") if target["id"] in needed)]


if __name__ == "__main__":
    print(*targets(Path(sys.argv[1]).resolve()), sep="\n")
