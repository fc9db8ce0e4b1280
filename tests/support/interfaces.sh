# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause
# Interfaces for hosts that are network namespaces with no way out.

# await_interface NAME STATE [HOST]: STATE is a regular expression for what `ip link` shows, and
# HOST a named namespace. The kernel notices a change of carrier only some time after the command
# that caused it. Until then the tcp core skips the interface, and a bridge the port.
await_interface() {
	local limit=$((SECONDS + 30))
	until [[ $(ip ${3:+-netns "$3"} link show "$1") =~ \ state\ ($2)\  ]]; do
		if ((SECONDS >= limit)); then
			echo "interface $1${3:+ of $3} did not reach state $2" >&2
			return 125
		fi
		sleep 0.05
	done
}

# add TYPE NAME ADDRESS: an interface that is running. A bridge needs a port for that.
add() {
	local running=UP
	case $1 in
	veth) ip link add "$2" type veth peer name "p$2" && ip link set "p$2" up ;;
	vxlan)
		ip link add "$2" type vxlan id 1 dstport 4789
		running='UP|UNKNOWN'
		;;
	bridge)
		ip link add "$2" type bridge
		ip link add "p$2" master "$2" type veth peer name "q$2"
		ip link set "p$2" up && ip link set "q$2" up
		;;
	esac
	case $3 in
	*:*) ip address add "$3/64" dev "$2" nodad ;;
	*) ip address add "$3/24" dev "$2" ;;
	esac
	ip link set "$2" up
	await_interface "$2" "$running"
}

# add_idle NAME [ADDRESS]: an interface whose cable is not plugged in.
add_idle() {
	ip link add "$1" type veth peer name "p$1"
	[[ ! ${2:-} ]] || ip address add "$2/24" dev "$1"
	ip link set "$1" up
	await_interface "$1" 'DOWN|LOWERLAYERDOWN'
}
