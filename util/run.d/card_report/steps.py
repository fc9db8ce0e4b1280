# SPDX-License-Identifier: BSD-2-Clause
"""The tests on one host, the tests between two, and the comparison with ofi_rxm."""

from __future__ import annotations

import argparse
import re
import time
from dataclasses import dataclass

from . import suite
from .document import FAILED, PASSED, SKIPPED, Document
from .hosts import LEFT_ALONE, TIMED_OUT, Host, Outcome, together
from .prepare import BETWEEN, SHORT_SECONDS, WEFT_BENCH

CANNOT_RUN = 77
NATIVE_WRITES = "FI_OFI_WEFT_NATIVE_WRITES"
MODES = {"0": "native writes off", "1": "native writes on"}
SIZES = "8,256,4k,16k,64k,256k,1M"
# Each has the setting of native writes, and weft_bench's tests and sizes.
COMPARISONS = {
    "messages": ("0", "latency,bandwidth,rate,inject,delay,first,trywait", SIZES),
    "RMA and atomics": ("0", "read,write,fetch-add,busy-read,flags", SIZES),
    "native writes": ("1", "write,flags", SIZES),
    "overlap": ("0", "overlap", "1M"),
}


def judge(outcome: Outcome) -> tuple[str, list[str]]:
    """The verdict, and the lines of TAP that tell of cases that failed or were skipped."""
    lines = outcome.output.splitlines()
    failed = [line for line in lines if line.startswith("not ok")]
    skipped = [line for line in lines if re.match(r"(ok|1\.\.0) .*# SKIP", line)]
    passed = [line for line in lines if line.startswith("ok ") and line not in skipped]
    if outcome.status == CANNOT_RUN:
        return SKIPPED, lines[-1:]
    if outcome.status == TIMED_OUT:
        return FAILED, [*failed, "it did not end in time"]
    if outcome.status == LEFT_ALONE:
        return FAILED, [*failed, "one host was stopped after the other had ended"]
    if outcome.status or failed:
        return FAILED, failed or [f"status {outcome.status}", *lines[-1:]]
    return SKIPPED if skipped and not passed else PASSED, skipped


@dataclass
class Steps:
    options: argparse.Namespace
    document: Document
    here: Host
    other: Host
    # How many steps --only has let through.
    chosen: int = 0

    def wanted(self, name: str) -> bool:
        found = bool(self.options.only.search(name))
        self.chosen += found
        return found

    def limit(self, seconds: int) -> int:
        return int(self.options.timeout or seconds)

    def record(self, name: str, started: float, outcomes: list[Outcome]) -> None:
        judged = [judge(outcome) for outcome in outcomes]
        verdicts = [verdict for verdict, _ in judged]
        hosts = self.here, self.other
        self.document.record(
            FAILED if FAILED in verdicts else verdicts[0],
            f"{name} ({time.monotonic() - started:.0f} s)",
            list(dict.fromkeys(remark for _, remarks in judged for remark in remarks)),
            "".join(f"-- on {host.name}\n{outcome.output}"
                    for host, outcome in zip(hosts, outcomes)))

    def on_one_host(self) -> None:
        tests = suite.tests(self.here.build)
        if not any(test["name"].startswith("api") for test in tests):
            self.document.record(SKIPPED, "one host: api", ["the build found no Criterion"])
        for setting, mode in MODES.items():
            for test in tests:
                name = f"one host, {mode}: {test['name']}"
                if not self.wanted(name):
                    continue
                # Meson's own library path would hide the user's libfabric.
                variables = {NATIVE_WRITES: setting, **test["env"]}
                variables.pop("LD_LIBRARY_PATH", None)
                started = time.monotonic()
                self.record(name, started,
                            [self.here.run(test["cmd"], self.limit(test["timeout"]), **variables)])

    def between_hosts(self) -> None:
        listing = self.here.run([str(self.here.build / BETWEEN), "--list"], SHORT_SECONDS)
        if listing.status:
            self.document.record(FAILED, "two hosts: listing the cases", log=listing.output)
            return
        for setting, mode in MODES.items():
            for case in listing.output.split():
                name = f"two hosts, {mode}: {case.replace('_', ' ')}"
                if not self.wanted(name):
                    continue
                words = [case, "--quick"] if self.options.quick else [case]
                variables = {NATIVE_WRITES: setting, "WEFT_TEST_MEETING": self.other.address,
                             "WEFT_TEST_PORT": str(self.options.port)}
                started = time.monotonic()
                self.record(name, started, together(*(
                    host.start([str(host.build / BETWEEN), *words], self.limit(300),
                               WEFT_TEST_RANK=str(rank), **variables)
                    for rank, host in enumerate([self.here, self.other]))))

    def compare(self) -> None:
        core, port = self.options.core, ["--port", str(self.options.port)]
        for title, (setting, tests, sizes) in COMPARISONS.items():
            name = f"comparison: {title}"
            if not self.wanted(name):
                continue
            effort = (["--sizes", sizes, "--rounds", "5"] if not self.options.quick else
                      ["--sizes", "8,64k", "--rounds", "1", "--time", "10"])
            variables = {NATIVE_WRITES: setting, "FI_OFI_WEFT_SHM": "0"}
            started = time.monotonic()
            server = self.other.start([str(self.other.build / WEFT_BENCH), "--server",
                                       self.other.address, *port], self.limit(900), **variables)
            # A remote shell may take longer to start than the client would keep dialing.
            server.await_output("Waiting for", SHORT_SECONDS)
            client = self.here.start(
                [str(self.here.build / WEFT_BENCH), "--client", self.other.address, *port,
                 "--address", self.here.address, "--providers", f"{core};ofi_weft,{core};ofi_rxm",
                 "--tests", tests, *effort, "--deadline", "30000", "--quiet"],
                self.limit(900), **variables)
            outcomes = together(client, server)
            self.document.tables.append((f"Comparison: {title}, with {MODES[setting]}",
                                         outcomes[0].output))
            self.record(name, started, outcomes)
