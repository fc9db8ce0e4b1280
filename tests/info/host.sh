# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause
# Lets the shell inside a case's network namespace choose that host's interfaces.

source "$(dirname "$0")/../support/interfaces.sh"
export -f await_interface add add_idle

needs_interfaces() {
	unshare --map-root-user --net sh -c 'ip link add br0 type bridge && ip link add eth0 type veth' ||
		skip "no network namespace with interfaces can be made"
}
