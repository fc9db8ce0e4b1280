# SPDX-License-Identifier: BSD-2-Clause
"""The sections that run in the guest, whose processor is emulated, so that all takes longer."""

from collections.abc import Iterator

from . import DATA, SOURCES
from .fabric import add_comparison
from .programs import SHM_VARIABLE, SYSTEM, WEFT_BENCH, Command
from .records import Record
from .run import Run

LAB = SOURCES / "../../tests/lab/lab"
RIVALS = "verbs;ofi_weft,verbs;ofi_rxm"
RMA_SIZES = "8,256,4k,16k,64k,256k,1M"
SHORT, LONG = 8, 100_000
# In each direction: long enough that the emulated processor's work is small beside it.
DELAY_MS = 40


def compare(run: Run, options: str, *settings: str, seconds: int = 300) -> None:
    # Only the guest knows its device's address.
    command: Command = [LAB, "--timeout", seconds, "bash", "-c",
                        'exec "$@" --address "$WEFT_TEST_ADDRESS"', "-",
                        "env", f"{SHM_VARIABLE}=0", *settings, WEFT_BENCH, "--deadline", 20000]
    add_comparison(run, f"{SYSTEM.name()} in the guest", [*command, *options.split()])


def verbs(run: Run) -> None:
    compare(run, f"--providers {RIVALS},verbs/msg --tests latency,rate --sizes 8 "
            f"--rounds {min(run.rounds, 9)} --time {3 * (run.milliseconds or 100)}")
    compare(run, f"--providers {RIVALS} --tests memory --peers 32 --rounds 1")


def verbs_rma(run: Run) -> None:
    rounds = min(run.rounds, 9)
    compare(run, f"--providers {RIVALS} --tests read,write --sizes {RMA_SIZES} "
            f"--rounds {rounds} --time {run.milliseconds or 100}", "FI_OFI_WEFT_NATIVE_WRITES=1",
            seconds=300 + 100 * rounds)


def in_round_trips(measured: list[Record], core: str) -> Iterator[Record]:
    """A short ping-pong takes one round trip of the link, and so is the unit for the long one."""
    short = {record.provider: record for record in measured if record.step == str(SHORT)}
    for record in measured:
        if record.step != str(LONG):
            continue
        record = record._replace(figure=f"trips-{core}", title="Ping-pong of 100 KB", unit="trips")
        unit = short[record.provider]
        if record.status == unit.status == "ok":
            yield record._replace(median=f"{float(record.median) / float(unit.median):g}",
                                  least="", most="")
        else:
            yield record._replace(status=unit.status if record.status == "ok" else record.status,
                                  median="", least="", most="")


def round_trips(run: Run) -> None:
    for core, libfabric in ("verbs", SYSTEM), ("tcp", run.newest_libfabric()):
        before = len(run.measured)
        add_comparison(run, f"{core}, {libfabric.name()}", [
            LAB, "--pair", "--timeout", 400, DATA / "delayed_pair", DELAY_MS,
            *libfabric.command(WEFT_BENCH), "--providers", f"{core};ofi_weft,{core};ofi_rxm",
            "--tests", "latency", "--sizes", f"{SHORT},{LONG}", "--deadline", 60000,
            "--rounds", min(run.rounds, 3), "--time", 10 * (run.milliseconds or 100)])
        run.add(list(in_round_trips(run.measured[before:], core)))
