# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause
# util/run distcheck: the checks of packaging that are too long for util/run test.

source "$(dirname "$0")/results.sh"

stages=(clone source package rpm spack)

distcheck_clone() {
	check "the README's commands in a clone, on a bare root" "$root/tests/install/bare" clone "$job"
}

distcheck_source() {
	check "dpkg-buildpackage and lintian, on a bare root" "$root/tests/install/bare" source "$job"
}

distcheck_package() {
	check "the package, on a bare root" "$root/tests/install/bare" package "$job"
}

distcheck_rpm() {
	check "from the RPM" "$root/tests/install/try" rpm "$job"
}

distcheck_spack() {
	check "from the Spack recipe" "$root/tests/install/spack" "$job"
}

choose_stages "$@"
need build tools manual mpi hosts package install rpm
unset FI_PROVIDER FI_PROVIDER_PATH FI_OFI_WEFT_SHM
job=$root/build-distcheck/mpi_job
mkdir -p "${job%/*}"
"$root/tests/mpi/compile" mpicc "$job"
run_stages distcheck "${WEFT_TEST_LANES:-2}"
