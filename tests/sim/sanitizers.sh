# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause
# How the soaks run a program that was built with the sanitizers.

# sanitized COMMAND...
sanitized() {
	# Old sanitizers cannot place their shadow under the wider randomization of new kernels.
	if setarch -R true; then
		set -- setarch -R "$@"
	fi
	# Only a replay needs to know where memory came from, but with no frames no leak is reported.
	ASAN_OPTIONS=malloc_context_size=2:quarantine_size_mb=16 \
		UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 "$@"
}
