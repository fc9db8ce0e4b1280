# SPDX-License-Identifier: BSD-2-Clause
"""Gets the two hosts ready: copies the programs, finds the addresses, and says what they are."""

from __future__ import annotations

import json
import tarfile
import tempfile
from pathlib import Path

from .document import FAILED, PASSED, Document
from .hosts import Host

HERE = Path(__file__).resolve().parent
WEFT_INFO = "util/weft_info/weft_info"
WEFT_BENCH = "util/weft_bench/weft_bench"
BETWEEN = "tests/hosts/hosts_between"
COPIED = ["libweft-fi.so", WEFT_INFO, WEFT_BENCH, BETWEEN]
SHORT_SECONDS = 120
SOFTWARE_DEVICES = {"rxe": "Soft-RoCE", "Software iWARP stack": "Soft-iWARP"}


def last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2]


def copy_programs(document: Document, here: Host, other: Host) -> bool:
    """The hosts need share no file system. Sets other.build, which remove_programs removes."""
    name = f"reaching {other.name}"
    made = other.run(["sh", "-c", 'mktemp -d "${TMPDIR:-$HOME}/weft-card.XXXXXX"'], 40)
    # A login may print anything around it.
    places = [line for line in made.output.splitlines() if "/weft-card." in line]
    if made.status or not places:
        document.record(FAILED, name, [
            last_line(made.output) or f"status {made.status}",
            f"'{' '.join(other.shell)} true' must work without a password; --rsh names another "
            "remote shell"], made.output)
        return False
    other.build = Path(places[-1])
    with tempfile.TemporaryFile() as archive:
        with tarfile.open(fileobj=archive, mode="w") as members:
            for file in COPIED:
                members.add(here.build / file, file)
        archive.seek(0)
        copied = other.feed(["tar", "-x", "-m", "-f", "-", "-C", str(other.build)], SHORT_SECONDS,
                            archive)
    document.record(FAILED if copied.status else PASSED, name,
                    [f"copying the programs: {last_line(copied.output)}"] if copied.status else [],
                    copied.output)
    return not copied.status


def remove_programs(other: Host) -> None:
    if other.build.name.startswith("weft-card."):
        other.run(["rm", "-rf", str(other.build)], 10)


def add_script_output(document: Document, host: Host, script: str, title: str) -> None:
    outcome = host.run(["sh", "-c", (HERE / script).read_text()], SHORT_SECONDS)
    document.facts.append((f"{host.name}: {title}", outcome.output.strip() or "(none)"))


def describe_device(host: Host, core: str, domain: str) -> str:
    if core != "verbs":
        return f"{core} on {domain}: NO RDMA CARD is used"
    read = host.run(["cat", f"/sys/class/infiniband/{domain}/node_desc"], SHORT_SECONDS)
    for line in read.output.splitlines():
        if line.strip() in SOFTWARE_DEVICES:
            return f"{domain}, which is {SOFTWARE_DEVICES[line.strip()]}: NOT A CARD"
    return f"the RDMA device {domain}" + (", of unknown kind" if read.status else "")


def examine(document: Document, host: Host, core: str) -> bool:
    """Returns whether ofi_weft is offered there. Sets host.address, unless the user has."""
    name, weft_info = f"weft_info on {host.name}", str(host.build / WEFT_INFO)
    host.environment["FI_PROVIDER_PATH"] = str(host.build)
    add_script_output(document, host, "facts", "system and devices")
    add_script_output(document, host, "port_counters", "port counters at the start")
    document.facts.append((f"{host.name}: weft_info", host.run([weft_info], SHORT_SECONDS).output))
    outcome = host.run([weft_info, "--json"], SHORT_SECONDS)
    try:
        # Warnings and a login's words may stand before and after the object.
        start = ("\n" + outcome.output).index("\n{")
        info, _ = json.JSONDecoder().raw_decode(outcome.output[start:])
    except ValueError:
        document.record(FAILED, name, [f"it does not run: {last_line(outcome.output)}",
                                       "both hosts need the same libfabric and libibverbs, "
                                       "and libsodium and xxHash"],
                        outcome.output)
        return False
    remarks = [f"{finding['problem']}: {finding['remedy']}" for finding in info["findings"]]
    offers = [offer for offer in info["offers"] if host.address in ("", offer["address"])]
    if info["offers"] and not offers:
        remarks.append(f"{core};ofi_weft is not offered at {host.address}, only at "
                       + ", ".join(offer["address"] for offer in info["offers"]))
    document.record(FAILED if outcome.status or not offers else PASSED, name, remarks)
    if not offers:
        return False
    host.address = host.environment["WEFT_TEST_ADDRESS"] = offers[0]["address"]
    document.tell(f"{host.name} uses {host.address}, on libfabric "
                  f"{info['software']['libfabric_version']}, over "
                  f"{describe_device(host, core, offers[0]['domain'])}.")
    return True


def warn_if_one_machine(document: Document, hosts: list[Host]) -> None:
    boots = {last_line(host.run(["cat", "/proc/sys/kernel/random/boot_id"], SHORT_SECONDS).output)
             for host in hosts}
    if len(boots) == 1:
        document.tell("Both hosts run on one kernel: NO NETWORK lies between them.")
