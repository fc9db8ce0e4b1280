# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause
# Hosts with chosen interfaces: network namespaces with no way out.

# add TYPE NAME ADDRESS: an interface that is running. A bridge needs a port for that.
add() {
	local tries=0
	case $1 in
	veth) ip link add "$2" type veth peer name "p$2" && ip link set "p$2" up ;;
	vxlan) ip link add "$2" type vxlan id 1 dstport 4789 ;;
	bridge)
		ip link add "$2" type bridge
		ip link add "p$2" master "$2" type veth peer name "q$2"
		ip link set "p$2" up && ip link set "q$2" up
		;;
	esac
	ip address add "$3/24" dev "$2"
	ip link set "$2" up
	until ip link show "$2" | grep -Eq 'state (UP|UNKNOWN)'; do
		((++tries < 300)) || return
		sleep 0.1
	done
}
export -f add

needs_interfaces() {
	unshare --map-root-user --net sh -c 'ip link add br0 type bridge && ip link add eth0 type veth' ||
		skip "no network namespace with interfaces can be made"
}
