/* Limits one kind of log line to a burst, and then to one a second. */
#ifndef WEFT_MUFFLER_H
#define WEFT_MUFFLER_H

#include <stdbool.h>

#include "base/log.h"
#include "util/macros.h"
#include "util/os.h"

#define WEFT_MUFFLER_BURST 16

struct weft_muffler {
	uint64_t rested_at; /* when a whole burst is allowed again */
	size_t muffled;
};

static inline bool weft_muffler_allows(struct weft_muffler *muffler, uint64_t now)
{
	if (muffler->rested_at >= now + WEFT_MUFFLER_BURST * WEFT_SECOND) {
		muffler->muffled++;
		return false;
	}
	muffler->rested_at = weft_max(muffler->rested_at, now) + WEFT_SECOND;
	if (!muffler->muffled)
		return true;
	weft_warn(FI_LOG_EP_CTRL, "%zu lines like the next were left out\n", muffler->muffled);
	muffler->rested_at += WEFT_SECOND;
	muffler->muffled = 0;
	return true;
}

#endif
