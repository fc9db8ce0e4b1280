# SPDX-License-Identifier: BSD-2-Clause
"""Runs both ends of ucx_perftest, as a program inside a new network namespace.

usage: ucx_pair.py PROGRAM TRANSPORT CLIENT_CPU SERVER_CPU OPTION...
"""

import os
import subprocess
import sys
import time


def main(program: str, transport: str, client_cpu: str, server_cpu: str, *options: str) -> int:
    os.environ.update(UCX_TLS=transport, UCX_NET_DEVICES="lo",
                      PATH=os.environ["PATH"] + ":/usr/sbin:/sbin")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    perftest = ["timeout", "30", program]
    server = subprocess.Popen([*perftest, "-c", server_cpu, *options], stdout=sys.stderr)
    # The client dials only once, so the server must be listening by then.
    while server.poll() is None and not subprocess.check_output(["ss", "-Hltn"]):
        time.sleep(0.01)
    status = subprocess.call([*perftest, "127.0.0.1", "-c", client_cpu, "-f", "-v", *options])
    if status:
        server.terminate()
    return server.wait() or status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
