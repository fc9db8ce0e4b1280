# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause
# Runs inside the guest: brings Soft-RoCE or Soft-iWARP up, runs the command, and leaves its output
# and exit status in /dev/lab, where the host reads them.

# session_disguise DEVICE ADDRESS: what sysfs says of the port under infiniband.c.
session_disguise() {
	local port=/sys/class/infiniband/$1/ports/1 files
	files=$(mktemp -d)
	echo InfiniBand >"$files/link_layer"
	echo "fe80::$2" >"$files/gid"
	mount --bind "$files/link_layer" "$port/link_layer"
	mount --bind "$files/gid" "$port/gids/0"
}

# session_device NUMBER INTERFACE ADDRESS
session_device() {
	# A link-local address would appear a second later and change the list of fabrics.
	ip link set "$2" addrgenmode none
	ip address add "$3/24" dev "$2"
	ip link set "$2" up
	rdma link add "$WEFT_LAB_DRIVER$1" type "$WEFT_LAB_DRIVER" netdev "$2"
	[[ ! $WEFT_LAB_INFINIBAND ]] || session_disguise "$WEFT_LAB_DRIVER$1" "$3"
}

session_network() {
	local interface=eth0
	[[ $WEFT_LAB_DRIVER != siw ]] || insmod /dev/lab/siw.ko
	ip link set lo up
	if [[ ! -e /sys/class/net/eth0 ]]; then
		interface=dummy0
		[[ -e /sys/class/net/dummy0 ]] || ip link add dummy0 type dummy
	fi
	session_device 0 "$interface" "$WEFT_TEST_ADDRESS"
	if [[ -e /sys/class/net/eth1 ]]; then
		session_device 1 eth1 "198.51.100.$((WEFT_LAB_NODE + 1))"
		# Or else an address would answer on either wire.
		echo 1 >/proc/sys/net/ipv4/conf/all/arp_ignore
	fi
	echo "lab$WEFT_LAB_NODE" >/proc/sys/kernel/hostname
	printf '127.0.0.1 localhost lab%s\n::1 localhost\n' "$WEFT_LAB_NODE" >/etc/hosts
	echo 'hosts: files' >/etc/nsswitch.conf
}

# Neither command starts before the other guest has its device.
session_meet() {
	: >"/dev/lab/ready.$WEFT_LAB_NODE"
	until [[ -e /dev/lab/ready.$((1 - WEFT_LAB_NODE)) ]]; do
		sleep 0.1
	done
}

# session_run NODE GUESTS DIRECTORY PRELOAD COMMAND...
session_run() {
	local node=$1 guests=$2 directory=$3 preload=$4 status=0
	shift 4
	# The guests' networks are reserved for examples, and lead nowhere else.
	export WEFT_LAB_NODE=$node WEFT_TEST_ADDRESS=192.0.2.$((node + 1))
	export TMPDIR=/dev/shm WEFT_LAB_SHARED=/dev/lab/shared
	session_network
	if ((guests == 2)); then
		export WEFT_LAB_PEER=192.0.2.$((2 - node))
		session_meet
	fi
	if [[ $WEFT_LAB_INFINIBAND ]]; then
		WEFT_TEST_ADDRESS="fi_sockaddr_ib://[fe80::$WEFT_TEST_ADDRESS]"
		((guests == 1)) || WEFT_LAB_PEER="fi_sockaddr_ib://[fe80::$WEFT_LAB_PEER]"
	fi
	# libfabric searches this file for a GPU driver, which would cost each process seconds.
	mount --bind /dev/null /proc/kallsyms
	# Debian's Open MPI has reductions that use more than the AVX that the processor announces.
	export OMPI_MCA_op=^avx
	ulimit -l unlimited
	ulimit -n 65536
	if [[ $directory != / ]]; then
		mount -t 9p -o trans=virtio,version=9p2000.L,msize=512000,cache=loose work "$directory"
	fi
	cd "$directory" || return
	env ${preload:+"LD_PRELOAD=$preload"} "$@" \
		</dev/null >>"/dev/lab/stdout.$node" 2>>"/dev/lab/stderr.$node" || status=$?
	echo "$status" >"/dev/lab/status.$node"
	# A guest that vanished would look like a cut wire to one that is still working.
	while ((guests == 2 && status == 0)) && [[ ! -s /dev/lab/status.$((1 - node)) ]]; do
		sleep 0.1
	done
}
