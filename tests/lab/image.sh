# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause
# The guest's kernel and initramfs, made from Debian's packages and cached outside the tree.
# Needs no privileges: the kernel package is downloaded and unpacked, never installed.

lab=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
image_modules=(virtio_pci 9pnet_virtio 9p overlay virtio_net dummy crc32_generic rdma_rxe rdma_ucm
	ib_uverbs sch_netem sch_ingress cls_matchall act_gact crc32c_generic libcrc32c)

# Unpacks Debian's current kernel package into ./kernel.
image_fetch_kernel() {
	local package
	package=$(apt-cache depends linux-image-amd64 | awk '/Depends:/ { print $2; exit }')
	[[ $package ]] || die "apt does not know linux-image-amd64; run apt-get update"
	apt-get download "$package" >apt.log 2>&1 || die "cannot download $package: $(cat apt.log)"
	dpkg-deb -x ./*.deb kernel
}

# Under emulation the kernel takes seconds to decompress itself, so it is booted unpacked.
image_unpack_kernel() {
	local packed=$1 offset
	offset=$(LC_ALL=C grep -aboP -m1 '\xfd7zXZ\x00' "$packed" | awk -F: 'NR == 1 { print $1 }')
	xz --decompress --single-stream < <(tail -c "+$((offset + 1))" "$packed")
}

image_pack_initramfs() {
	local release=$1 module
	mkdir -p initramfs/{bin,modules}
	cp "$(command -v busybox)" initramfs/bin/busybox
	cp "$lab/init" initramfs/init
	depmod -b kernel "$release"
	modprobe --dirname "$PWD/kernel" --set-version "$release" --config /dev/null --show-depends \
		--all "${image_modules[@]}" | awk '$1 == "insmod" && !seen[$2]++ { print $2 }' >order
	while read -r module; do
		cp "$module" initramfs/modules/
		basename "$module"
	done <order >initramfs/modules/order
	(cd initramfs && find . | busybox cpio -o -H newc -R 0:0 2>/dev/null)
}

image_build() (
	local target=$1 work release
	work=$(mktemp -d "$target.XXXXXX")
	trap 'rm -rf "$work"' EXIT
	cd "$work" || exit
	image_fetch_kernel
	release=$(ls kernel/lib/modules)
	mkdir image
	image_unpack_kernel "kernel/boot/vmlinuz-$release" >image/vmlinux
	image_pack_initramfs "$release" >image/initramfs
	mv image "$target"
)

# Sets $image to a directory that holds vmlinux and initramfs. Its name follows the recipe, so
# checkouts of different ages can share the cache.
image_get() {
	local cache=${XDG_CACHE_HOME:-$HOME/.cache}/ofi_weft lock
	image=$cache/guest-$(cat "$lab/image.sh" "$lab/init" | sha256sum | cut -c1-12)
	mkdir -p "$cache"
	exec {lock}>"$cache/guest.lock"
	flock "$lock"
	[[ -d $image ]] || image_build "$image"
	exec {lock}>&-
}
