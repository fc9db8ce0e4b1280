# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause
# What every task needs: the checkout's place, messages, Debian packages and build directories.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
PATH=$PATH:/usr/sbin:/sbin
# Debian's libfabric loads a library that would turn a crash into exit status 1.
export IPATH_NO_BACKTRACE=1

say() {
	printf '== %s\n' "$*" >&2
}

die() {
	printf 'util/run: %s\n' "$*" >&2
	exit 1
}

# Runs a command and shows its output only if it fails.
quietly() {
	local output
	output=$("$@" 2>&1) && return
	printf '%s\n' "$output" >&2
	return 1
}

packages_of() {
	case $1 in
	build) echo gcc libc6-dev meson ninja-build pkgconf libfabric-dev libibverbs-dev \
		libsodium-dev libxxhash-dev libncurses-dev libjansson-dev ;;
	tools) echo libfabric-bin ;;
	manual) echo lowdown ;;
	mpi) echo openmpi-bin libopenmpi-dev ;;
	tests) echo libcriterion-dev librdmacm-dev hpcc git procps jq tmux ;;
	fuzz) echo clang libclang-rt-dev ;;
	guest) echo qemu-system-x86 busybox-static kmod xz-utils iproute2 ibverbs-providers librdmacm-dev ;;
	hosts) echo iproute2 nftables util-linux mount hostname ;;
	lint) echo clang clang-format clang-tidy shellcheck flake8 mypy ;;
	package) echo dpkg-dev debhelper xz-utils ;;
	install) echo git lintian mmdebstrap ;;
	rpm) echo rpm cpio ;;
	bench) echo valgrind python3 python3-matplotlib ;;
	card) echo libcriterion-dev librdmacm-dev ibverbs-providers iproute2 ;;
	*) die "no group of packages is called $1" ;;
	esac
}

install_packages() {
	local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300)
	if ((EUID != 0)); then
		command -v sudo >/dev/null || die "ask root to run: apt-get install $*"
		apt=(sudo "${apt[@]}")
	fi
	say "installing $*"
	quietly "${apt[@]}" update || say "apt-get update failed; trying with the lists at hand"
	quietly "${apt[@]}" install -y --no-install-recommends "$@" || die "cannot install $*"
}

# need GROUP...: installs what is missing on Debian, and elsewhere says what is needed.
need() {
	local group package wanted=() missing=()
	read -ra wanted < <(for group; do packages_of "$group"; done | xargs -n 1 | sort -u | xargs)
	if ! grep -qsx 'ID=debian' /etc/os-release; then
		say "not Debian: this needs your system's equivalents of ${wanted[*]}"
		return
	fi
	for package in "${wanted[@]}"; do
		if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
			missing+=("$package")
		fi
	done
	((${#missing[@]} == 0)) || install_packages "${missing[@]}"
}

# configure DIRECTORY [OPTION...]: starts afresh if the options or the installed packages have
# changed, since Meson remembers what it once failed to find.
configure() {
	local directory=$root/$1 stamp
	shift
	stamp="${CC:-} $* $(stat -c %Y /var/lib/dpkg/status 2>/dev/null || true)"
	[[ $(cat "$directory/run.stamp" 2>/dev/null) != "$stamp" ]] || return 0
	if [[ -e $directory/meson-private/coredata.dat ]]; then
		set -- --wipe "$@"
	fi
	quietly meson setup "$@" "$directory" "$root" || return
	echo "$stamp" >"$directory/run.stamp"
}

# compile DIRECTORY [TARGET...]
compile() {
	say "building in $1"
	quietly ninja -C "$root/$1" "${@:2}"
}

# For tasks that leave the choice of options to whoever made the directory.
build_default() {
	[[ -e $root/build/build.ninja ]] || configure build
	compile build
}

build_release() {
	configure build-release --buildtype=release -Dtests=disabled
	compile build-release
}
