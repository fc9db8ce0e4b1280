/* The counters of fi_ext_weft.h, added up. */
#ifndef WEFT_STATS_H
#define WEFT_STATS_H

#include "peer/peer.h"

/* One member of a structure of counters. */
struct weft_stats_column {
	const char *name;
	size_t offset;
	bool is_present; /* a present value, not a running total */
};

/* The members of struct fi_weft_counters, and the counts of struct fi_weft_rail_counters. */
extern const struct weft_stats_table {
	const struct weft_stats_column *columns;
	size_t count;
} weft_stats_of_peers, weft_stats_of_rails;

static inline uint64_t weft_stats_read_column(const struct weft_stats_column *column,
					      const void *counters)
{
	return *(const uint64_t *)((const char *)counters + column->offset);
}

/* Adds the peer's stored counters to sum, but not those of its link, stream or state. */
void weft_stats_add_counted(struct fi_weft_counters *sum, const struct weft_peer *peer);
/* Adds all the peer's own counters, even if it is an alias. */
void weft_stats_add_own(struct fi_weft_counters *sum, const struct weft_peer *peer);
/* Adds all the counters of the peer, or of its holder if it is an alias. */
void weft_stats_add_peer(struct fi_weft_counters *sum, const struct weft_peer *peer);
/* Adds the counters of all the endpoint's peers, freed ones included. */
void weft_stats_add_endpoint(struct fi_weft_counters *sum, const struct weft_endpoint *endpoint);

/* Logs one line for each of the endpoint's peers, for each of several rails, and for the total. */
void weft_stats_log(const struct weft_endpoint *endpoint);
/* With FI_OFI_WEFT_COUNTERS=1, logs the line of a peer that is freed before its endpoint closes. */
void weft_stats_log_leaver(const struct weft_peer *peer);

/* Counts the bytes of one of the peer's links, which is about to close. */
void weft_stats_retire_link(struct weft_peer *peer, const struct weft_link *link);
void weft_stats_read_rail(struct fi_weft_rail_counters *counters,
			  const struct weft_endpoint *endpoint, size_t rail);
/* The same in parts: all but the present links, and then those of each peer. */
void weft_stats_begin_rail(struct fi_weft_rail_counters *counters,
			   const struct weft_endpoint *endpoint, size_t rail);
void weft_stats_add_to_rail(struct fi_weft_rail_counters *counters, const struct weft_peer *peer,
			    size_t rail);

/* Most counters are 0 or small. Writes them in few bytes, and returns how many. */
#define WEFT_STATS_PACKED_MAX (sizeof(struct fi_weft_counters) / 8 * 10)
size_t weft_stats_pack(const struct fi_weft_counters *counters,
		       uint8_t packed[WEFT_STATS_PACKED_MAX]);
/* Adds packed counters to sum. */
void weft_stats_unpack(struct fi_weft_counters *sum, const uint8_t *packed, size_t size);

#endif
