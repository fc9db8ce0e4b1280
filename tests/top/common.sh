# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause
# What the scripts here share. Each is called as SCRIPT WEFT_TOP TOP_SUBJECT, and runs in namespaces
# of its own: so it sees no process but its own, leaves none behind, and has only loopback.

here=$(dirname "$(realpath "$0")")
PATH=$PATH:/usr/sbin:/sbin
private=(unshare --net --pid --fork --kill-child --mount-proc)

if [[ ! ${WEFT_TOP_TEST_USER:-} ]]; then
	export WEFT_TOP_TEST_USER=$EUID
	((EUID == 0)) || private+=(--map-root-user)
	if ! reason=$("${private[@]}" true 2>&1); then
		echo "1..0 # SKIP cannot make namespaces here: $reason"
		exit
	fi
	exec setpriv --pdeathsig KILL "${private[@]}" "$here/$(basename "$0")" \
		"$(realpath "$1")" "$(realpath "$2")" "${@:3}"
fi
weft_top=$1 subject=$2
FI_PROVIDER_PATH=$(realpath "${FI_PROVIDER_PATH:-$(dirname "$subject")/../..}")
export FI_PROVIDER_PATH FI_TCP_IFACE=lo FI_NET_IFACE=lo IPATH_NO_BACKTRACE=1
ip link set lo up

# eventually COMMAND...
eventually() {
	local limit=$((SECONDS + 60))
	until "$@"; do
		((SECONDS < limit)) || return
		sleep 0.2
	done
}

# start NAME STEP...: starts a subject, which writes its address to the file NAME first. Sets the
# variable NAME to its process id. The array through has words to put before it.
start() {
	"${through[@]}" "$subject" "name=$1" "${@:2}" &
	printf -v "$1" %d $!
	eventually test -e "$1"
}
through=()

# sees PID CONDITION [OPTION...]: leaves the document in look.json. In the condition, which is about
# the process, peer stands for its first endpoint's first peer.
sees() {
	"$weft_top" --json --delay 0.2 "${@:3}" "$1" >look.json &&
		jq -e "def peer: .endpoints[0].peers[0]; .processes[0] | $2" look.json
}

# fails STATUS PATTERN COMMAND...: with that exit status, and a line of standard error that matches.
fails() {
	local status=0
	"${@:3}" >output 2>errors || status=$?
	cat output errors
	((status == $1)) && grep -Eq -- "$2" errors
}

# is_plain FILE: it has nothing but lines of printable ASCII.
is_plain() {
	[[ -s $1 ]] && ! LC_ALL=C grep -n '[^ -~]' "$1"
}

# run_chosen_cases AT_ONCE [NAME...]: all without a name.
run_chosen_cases() {
	local name
	for name in $(compgen -A function case_); do
		[[ $# == 1 || " ${*:2} " == *" ${name#case_} "* ]] || unset -f "$name"
	done
	run_cases "$1"
}

source "$here/../info/cases.sh"
