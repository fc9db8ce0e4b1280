# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause
# util/run card: makes a release build with the tests for verbs, and hands over to card_report.

source "$(dirname "$0")/common.sh"

python=(env "PYTHONPATH=$root/util/run.d" python3 -B -m)
command -v python3 >/dev/null || die "card needs python3"
if [[ ! ${FI_PROVIDER_PATH:-} ]]; then
	# A mistake in the arguments should not cost a build.
	"${python[@]}" card_report --check-arguments "$@"
	[[ " $* " != *" -h "* && " $* " != *" --help "* ]] || exit 0
	# On a cluster few can install packages, and the tools may come from elsewhere.
	(need build tools card) || say "going on with what is installed"
	configure build-card --buildtype=release
	export FI_PROVIDER_PATH=$root/build-card
	targets=$("${python[@]}" card_report.suite "$FI_PROVIDER_PATH")
	mapfile -t targets <<<"$targets"
	compile build-card "${targets[@]}"
fi
exec "${python[@]}" card_report "$@"
