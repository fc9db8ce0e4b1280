# SPDX-License-Identifier: BSD-2-Clause
"""util/run card: tests and compares ofi_weft on two hosts, and writes one report. See run(1).

It runs on a user's cluster, so it needs no more than the Python 3.7 that Meson needs.
"""
