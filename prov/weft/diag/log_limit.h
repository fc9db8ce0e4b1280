/*
 * Limits one kind of log line to a burst, and then to one a second. The lock of the limit's owner,
 * a worker, must be held.
 */
#ifndef WEFT_LOG_LIMIT_H
#define WEFT_LOG_LIMIT_H

#include <stdbool.h>

#include "diag/log.h"
#include "util/macros.h"
#include "util/os.h"

#define WEFT_LOG_LIMIT_BURST 16

struct weft_log_limit {
	uint64_t refilled_at; /* when a whole burst is allowed again */
	size_t left_out;      /* lines suppressed since the last one that was logged */
};

/* Whether a line may be logged now. If so, it first logs how many were suppressed, if any. */
static inline bool weft_log_limit_allows(struct weft_log_limit *limit, uint64_t now)
{
	if (limit->refilled_at >= now + WEFT_LOG_LIMIT_BURST * WEFT_SECOND) {
		limit->left_out++;
		return false;
	}
	limit->refilled_at = weft_max(limit->refilled_at, now) + WEFT_SECOND;
	if (!limit->left_out)
		return true;
	weft_warn(FI_LOG_EP_CTRL, "%zu lines like the next were left out\n", limit->left_out);
	limit->refilled_at += WEFT_SECOND;
	limit->left_out = 0;
	return true;
}

#endif
