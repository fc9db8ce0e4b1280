# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause
# util/run hosts: builds the plug-in and hands the command to hosts made of network namespaces.

source "$(dirname "$0")/common.sh"

case ${1:---help} in
-h | --help) exec "$root/tests/hosts/run" --help ;;
esac
need build tools hosts
[[ ${FI_PROVIDER_PATH:-} ]] || build_default
exec "$root/tests/hosts/run" "$@"
