/*
 * How a long transfer is shared among several links: each gets what it can carry in the time that
 * the others need for the rest, so that all finish together. Time is an input, in nanoseconds. The
 * owner provides the locking.
 */
#ifndef WEFT_SHARE_H
#define WEFT_SHARE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The smallest share that is worth a read, and the one with which a link is first measured. */
#define WEFT_SHARE_MIN ((size_t)8 << 10)

/* What a link has lately carried, in the time for which it had reads in flight. Starts zeroed. */
struct weft_rate {
	double bytes, time;
	uint64_t noted_at; /* when the latest read completed */
};

/* A read of size bytes has completed. */
void weft_rate_note(struct weft_rate *rate, size_t size, uint64_t posted_at, uint64_t now);
/* In bytes per nanosecond. 0 if unknown, or so old that measuring again costs next to nothing. */
double weft_rate_get(const struct weft_rate *rate, uint64_t now);

/* The same at the latest read, but 0 unless it rests on more than a moment and a read or two. */
double weft_rate_settled(const struct weft_rate *rate);

struct weft_share_link {
	double rate;      /* as weft_rate_get returns it */
	size_t in_flight; /* bytes in its reads, of all transfers */
	size_t chunk;     /* the longest read that it takes now; 0 if it has no room */
};

struct weft_share {
	size_t link; /* its index */
	size_t size; /* 0 to wait until a read has completed */
};

/* Chooses the next read of a transfer that has rest bytes left. links[0] is the main link. */
struct weft_share weft_share_next(const struct weft_share_link *links, size_t count, size_t rest);
/* Whether sharing size bytes saves more than the time cost, against the main link alone. */
bool weft_share_pays(const struct weft_share_link *links, size_t count, size_t size, uint64_t cost);

#endif
