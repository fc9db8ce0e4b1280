/* One line for each operation and link event, at FI_LOG_LEVEL=debug. */
#ifndef WEFT_TRACE_H
#define WEFT_TRACE_H

#include "peer/peer.h"

/* peer may be NULL. */
__attribute__((cold, format(printf, 5, 6))) void
weft_trace_line(const struct weft_endpoint *endpoint, const struct weft_peer *peer,
		const char *function, int line, const char *format, ...);

#define weft_trace_at(endpoint, peer, ...)                                                \
	do {                                                                              \
		if (weft_unlikely((endpoint)->worker->tracing))                           \
			weft_trace_line(endpoint, peer, __func__, __LINE__, __VA_ARGS__); \
	} while (0)

#define weft_trace(peer, ...) weft_trace_at((peer)->endpoint, peer, __VA_ARGS__)

/* For the path of a short message, where even the test costs: only builds with checks trace. */
#define weft_trace_fast(endpoint, peer, ...)                        \
	do {                                                        \
		if (WEFT_CHECKS)                                    \
			weft_trace_at(endpoint, peer, __VA_ARGS__); \
	} while (0)

/* How an operation has ended, in words. */
const char *weft_trace_outcome(int cause);

#endif
