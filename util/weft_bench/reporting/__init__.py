# SPDX-License-Identifier: BSD-2-Clause
"""The report of `util/run bench`: sections measure records, which are judged and then shown."""

from pathlib import Path

SOURCES = Path(__file__).resolve().parent.parent
DATA = SOURCES / "report.d"
