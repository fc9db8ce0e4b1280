/*
 * A lifeline is a word in shared memory by which peers see, with no system call, that this process
 * is still the one that they met. It holds the id of a domain's service thread, and is on that
 * thread's list of robust futexes. So the kernel clears the id when the thread ends: before the
 * process's memory goes, whether by exit, a signal or exec, and before its id can be used again.
 */
#ifndef WEFT_LIFELINE_H
#define WEFT_LIFELINE_H

#include <linux/futex.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * The kernel follows the list, so each entry is in private memory, this far before its lifeline. It
 * is a multiple of every page size.
 */
#define WEFT_LIFELINE_OFFSET ((size_t)64 << 10)

/* A domain's lifelines. Any thread may add one; none is taken out while the thread lives. */
struct weft_lifelines {
	struct robust_list_head head;
	uint32_t thread; /* the service thread's id; 0 if the kernel does not keep the list */
};

/* The kernel leaves a garbled word alone, so only the value that it was given counts. */
static inline bool weft_lifeline_holds(const _Atomic uint32_t *lifeline, uint32_t value)
{
	return value & FUTEX_TID_MASK && *lifeline == value;
}

#endif
