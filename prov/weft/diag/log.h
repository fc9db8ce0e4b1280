/* Logging, through libfabric's own. Any thread may call it. */
#ifndef WEFT_LOG_H
#define WEFT_LOG_H

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>
#include <rdma/providers/fi_log.h>

#include "util/thread_cancel.h"

extern struct fi_provider weft_provider;
/* Whether the program may have replaced libfabric's logger with its own, by fi_import_log. */
extern _Atomic bool weft_log_is_imported;

/* Sets that flag. Not while the plug-in is being loaded: libfabric then holds a lock that it needs.
 */
static inline void weft_log_check_import(void)
{
	struct fid *logger;
	int ret = fi_open(FI_VERSION(1, 13), "logging", NULL, 0, 0, &logger, NULL);

	if (!ret)
		fi_close(logger);
	weft_log_is_imported = ret == -FI_EALREADY;
}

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

/*
 * Whatever FI_LOG_LEVEL says: for a job in danger, and for the answer to a variable that the user
 * set. libfabric's logger prints all that it is given. An imported one, such as Mercury's, drops
 * the levels that it has turned off, so those lines go straight to stderr.
 */
#define weft_log_always(level, subsystem, format, ...)                                          \
	(weft_log_is_imported && !fi_log_enabled(&weft_provider, level, subsystem)              \
		 ? (void)fprintf(stderr, "ofi_weft[%d]: " format, (int)getpid(), ##__VA_ARGS__) \
		 : fi_log(&weft_provider, level, subsystem, __func__, __LINE__, format,         \
			  ##__VA_ARGS__))

/* For the objects that a pool still counts as in use when it is freed. */
static inline void weft_warn_of_leak(size_t count, const char *what)
{
	if (count)
		weft_warn(FI_LOG_DOMAIN, "%zu %s leaked\n", count, what);
}

#endif
