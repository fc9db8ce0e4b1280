# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause
# util/run card: makes a release build with its tests, and hands over to card_report.

source "$(dirname "$0")/common.sh"

report=(env "PYTHONPATH=$root/util/run.d" python3 -B -m card_report)
if [[ ! ${FI_PROVIDER_PATH:-} ]]; then
	# A mistake in the arguments should not cost a build.
	! command -v python3 >/dev/null || "${report[@]}" --check-arguments "$@"
	[[ " $* " != *" -h "* && " $* " != *" --help "* ]] || exit 0
	need build tools card
	configure build-card --buildtype=release
	compile build-card
	export FI_PROVIDER_PATH=$root/build-card
fi
exec "${report[@]}" "$@"
