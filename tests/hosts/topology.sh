# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause
# Makes the hosts for hostctl. Each network is a bridge, and interface ethN of a host is joined to
# port HOST.N of bridge N. The addresses are those that RFC 5737 reserves for examples.

source "$(dirname "$(realpath "$0")")/../support/interfaces.sh"

state=/run/hosts
subnets=(192.0.2 198.51.100 203.0.113)

topology_skip() {
	echo "hosts: skipped: $*" >&2
	exit 77
}

# Tries each feature of the kernel that hostctl uses, in namespaces that end at once.
topology_probe() {
	unshare --net --mount --uts bash -e <<'END'
mount -t sysfs sysfs /sys
ip link add name bridge0 type bridge
ip link add name veth0 type veth peer name veth1
tc qdisc add dev veth0 root tbf rate 1mbit burst 64k latency 20ms
nft 'add table bridge t; add chain bridge t c { type filter hook forward priority 0; }
	add table ip t; add chain ip t c { type nat hook postrouting priority 100; }
	add rule ip t c masquerade'
END
}

# topology_add_host NAME ADDRESS
topology_add_host() {
	ip netns add "$1"
	ip -netns "$1" link set lo up
	: >"$state/$1.uts"
	unshare --uts="$state/$1.uts" hostname "$1"
	echo "$2" >"$state/$1.address"
}

# topology_raise HOST INTERFACE ADDRESS/LENGTH. A link-local address would appear a second later
# and change the list of fabrics.
topology_raise() {
	ip -netns "$1" -batch - <<END
link set $2 addrgenmode none
address add $3 dev $2
link set $2 up
END
}

# topology_await_carrier HOST NETWORK: at both ends of the cable.
topology_await_carrier() {
	await_interface "eth$2" UP "$1"
	await_interface "$1.$2" UP
}

# topology_plug NUMBER NETWORK
topology_plug() {
	local host=host$1 port=host$1.$2
	ip link add name "$port" up master "switch$2" type veth peer name "eth$2" netns "$host"
	topology_raise "$host" "eth$2" "${subnets[$2]}.$1/24"
	topology_await_carrier "$host" "$2"
}

# topology_create HOSTS NETWORKS: the caller has made new mount and network namespaces.
topology_create() {
	local hosts=$1 networks=$2 tool reason host network
	((hosts >= 1 && hosts <= 250)) || die "there can be 1 to 250 hosts"
	((networks >= 1 && networks <= ${#subnets[@]})) || die "there can be 1 to 3 networks"
	for tool in ip tc ss nft nsenter unshare; do
		command -v "$tool" >/dev/null ||
			topology_skip "$tool is missing; 'util/run hosts' installs it on Debian"
	done
	[[ ! $(ip -oneline address) ]] || die "this network namespace is in use"
	reason=$(topology_probe 2>&1) || topology_skip "this kernel cannot make them: ${reason%%$'\n'*}"

	mount -t tmpfs tmpfs /run
	mkdir "$state"
	echo "$networks" >"$state/networks"
	printf '127.0.0.1 localhost\n::1 localhost\n' >"$state/names"
	for ((network = 0; network < networks; network++)); do
		ip link add name "switch$network" up type bridge
	done
	for ((host = 1; host <= hosts; host++)); do
		topology_add_host "host$host" "${subnets[0]}.$host"
		echo "${subnets[0]}.$host host$host" >>"$state/names"
		for ((network = 0; network < networks; network++)); do
			topology_plug "$host" "$network"
		done
	done
	mount --bind "$state/names" /etc/hosts
}

# topology_add_container HOST [[OUTER:]INNER...]: as Docker's default network does it.
topology_add_container() {
	local host=$1 box=$1-box port published=''
	topology_add_host "$box" 172.17.0.2
	ip -netns "$host" link add name docker0 type bridge
	ip -netns "$host" link add name veth0 up master docker0 type veth peer name eth0 netns "$box"
	topology_raise "$host" docker0 172.17.0.1/16
	topology_raise "$box" eth0 172.17.0.2/16
	ip -netns "$box" route add default via 172.17.0.1
	ip netns exec "$host" tee /proc/sys/net/ipv4/ip_forward <<<1 >/dev/null
	for port in "${@:2}"; do
		published+="iifname != docker0 tcp dport ${port%:*} dnat to 172.17.0.2:${port#*:};"
	done
	ip netns exec "$host" nft -f - <<END
table ip docker {
	chain prerouting {
		type nat hook prerouting priority -100
		$published
	}
	chain postrouting {
		type nat hook postrouting priority 100
		ip saddr 172.17.0.0/16 oifname != docker0 masquerade
	}
}
END
	await_interface eth0 UP "$box"
	await_interface veth0 UP "$host"
	await_interface docker0 UP "$host"
}
