# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause
# How to run a program that was built with the sanitizers.

# GCC 12's leak check crashes if a loaded library's thread-local block happens to start 16 bytes
# into a page: it takes what lies before the block for a header. It scans the block anyway.
asan_options=intercept_tls_get_addr=0
ubsan_options=halt_on_error=1:print_stacktrace=1

# sanitized COMMAND...: for the soaks and the fuzzers.
sanitized() {
	# Old sanitizers cannot place their shadow under the wider randomization of new kernels.
	if setarch -R true; then
		set -- setarch -R "$@"
	fi
	# Only a replay needs to know where memory came from, but with no frames no leak is reported.
	ASAN_OPTIONS=$asan_options:malloc_context_size=2:quarantine_size_mb=16 \
		UBSAN_OPTIONS=$ubsan_options "$@"
}
