# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause
# Checks on the report of the weft_info that the first argument names.

source "$(dirname "$0")/cases.sh"

weft_info=$(realpath "$1")
unset "${!FI_OFI_@}" "${!FI_VERBS_@}"
export FI_PROVIDER='tcp;ofi_weft' FI_TCP_IFACE=lo FI_NET_IFACE=lo

# report STATUS COMMAND...: COMMAND ends with weft_info and its options.
report() {
	local status=0
	timeout 100 "${@:2}" --json >report.json 2>stderr || status=$?
	cat report.json stderr
	((status == $1))
}

holds() {
	jq --exit-status "$@" report.json
}

# finds SEVERITY CAUSE [TEXT]: TEXT is part of the problem or of the remedy.
finds() {
	# shellcheck disable=SC2016 # jq's variables
	holds --arg severity "$1" --arg cause "$2" --arg text "${3:-}" '
		any(.findings[]; .severity == $severity and .cause == $cause and
			(.problem + " " + .remedy | contains($text)))'
}

# fails_with CAUSE TEXT WORD...: it is the only error when the words go before weft_info.
fails_with() {
	report 1 env "${@:3}" "$weft_info"
	finds error "$1" "$2"
	holds '[.findings[] | select(.severity == "error")] | length == 1'
}

finds_nothing_wrong() {
	holds 'all(.findings[]; .severity == "note")'
}
