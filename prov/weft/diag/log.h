/* Logging, through libfabric's own. Any thread may call it. */
#ifndef WEFT_LOG_H
#define WEFT_LOG_H

#include <errno.h>

#include <rdma/fabric.h>
#include <rdma/providers/fi_log.h>

#include "util/thread_cancel.h"

extern struct fi_provider weft_provider;

/* Writing a line is a cancellation point, and the writer may hold a lock. */
#define weft_warn(subsystem, ...)                                  \
	do {                                                       \
		struct weft_thread_cancel_guard log_guard = { 0 }; \
                                                                   \
		weft_thread_cancel_defer(&log_guard);              \
		FI_WARN(&weft_provider, subsystem, __VA_ARGS__);   \
		weft_thread_cancel_allow(&log_guard);              \
	} while (0)
#define weft_inform(subsystem, ...) FI_INFO(&weft_provider, subsystem, __VA_ARGS__)

/* Whatever FI_LOG_LEVEL says: for the answer to a variable that the user set. */
#define weft_log_always(level, subsystem, ...) \
	fi_log(&weft_provider, level, subsystem, __func__, __LINE__, __VA_ARGS__)

/* For the objects that a pool still counts as in use when it is freed. */
static inline void weft_warn_of_leak(size_t count, const char *what)
{
	if (count)
		weft_warn(FI_LOG_DOMAIN, "%zu %s leaked\n", count, what);
}

#endif
