# SPDX-License-Identifier: BSD-2-Clause
"""The report as a chart: a bar for each ratio, to the right where ofi_weft is ahead."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from . import text
from .judge import MET, Verdict

# From Okabe and Ito's palette, as in weft_bench's charts: colour-blind readers can tell them apart.
BLUE, ORANGE = "#0072b2", "#d55e00"
TICKS = [0.1, 1, 10, 100, 1000]


def leads(verdict: Verdict) -> tuple[float, float]:
    """How many times ofi_weft is ahead (0 without a ratio), and how many the target demands."""
    bound = verdict.target.bound
    # A bound on the figure itself is drawn as a ratio to that bound.
    scale = bound if verdict.against == "-" else 1
    power = 1 if verdict.target.relation == ">=" else -1
    ratio = verdict.ratio or 0
    return (ratio / scale) ** power if ratio > 0 else 0, (bound / scale) ** power


def worst_steps(verdicts: list[Verdict]) -> list[tuple[str, Verdict]]:
    """Labelled bars. A target that holds for a whole sweep gets one, for its worst step."""
    sweeps: dict[object, list[Verdict]] = {}
    for verdict in verdicts:
        key = verdict.subject.section, verdict.subject.setting, verdict.target, verdict.against
        sweeps.setdefault(key, []).append(verdict)
    bars = []
    for sweep in sweeps.values():
        worst = min(sweep, key=lambda verdict: leads(verdict)[0])
        subject = worst.subject
        label = f"{subject.section}, {subject.setting}: {subject.title}"
        bars.append((label + (", the worst" if len(sweep) > 1 else ""), worst))
    return bars


def draw(path: Path, verdicts: list[Verdict]) -> None:
    bars = worst_steps(verdicts)
    lines = max(len(bars), 1)
    figure = Figure(figsize=(5, 0.24 * lines))
    axes = figure.add_axes((0, 0, 1, 1), xscale="log", xlim=(TICKS[0] / 2, TICKS[-1]),
                           ylim=(lines - 0.5, -0.5), axisbelow=True)
    axes.set_title("How many times ofi_weft is ahead; the black mark is the target")
    axes.set_xticks(TICKS, map(str, TICKS))
    axes.set_yticks(range(len(bars)), [label for label, _ in bars])
    axes.grid(axis="x", color="#dddddd")
    for line, (_, verdict) in enumerate(bars):
        lead, demanded = leads(verdict)
        if lead:
            axes.barh(line, lead - 1, left=1, color=BLUE if verdict.word == MET else ORANGE)
        axes.vlines(demanded, line - 0.5, line + 0.5, color="black")
        axes.text(1.02, line, f"{text.describe(verdict)}: {verdict.word}", va="center",
                  transform=axes.get_yaxis_transform())
    # Labels stay text, which can be searched, and do not become outlines.
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, format="svg", bbox_inches="tight")
