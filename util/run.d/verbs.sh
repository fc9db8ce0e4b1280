# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause
# util/run verbs: builds the plug-in and hands the command to the Soft-RoCE guest.

source "$(dirname "$0")/common.sh"

case ${1:---help} in
-h | --help) exec "$root/tests/lab/lab" "$@" ;;
esac
need build tools guest
[[ ${FI_PROVIDER_PATH:-} ]] || build_default
exec "$root/tests/lab/lab" "$@"
