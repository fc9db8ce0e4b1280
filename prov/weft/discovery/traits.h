/* How the core providers differ: a table read once, when a domain opens. */
#ifndef WEFT_TRAITS_H
#define WEFT_TRAITS_H

#include <stdbool.h>
#include <stddef.h>

#include "config/params.h"

struct weft_traits {
	const char *name;
	size_t eager_limit;     /* the default */
	size_t packed_bytes;    /* up to here, a packet has room for two eager messages */
	size_t window_bytes;    /* of buffers that one peer's unacknowledged packets may take */
	size_t read_chunk;      /* bytes in one RMA read */
	unsigned send_depth;    /* sends and reads in flight on a link */
	unsigned window;        /* packets that a peer may leave unacknowledged */
	unsigned link_receives; /* buffers for a link that has its own */
	unsigned srx_min;       /* buffers in a shared receive context */
	unsigned srx_spare;     /* and the least beyond one for each link */
	unsigned srx_max;
	bool device;       /* queues are fixed, memory is pinned, errors carry a verbs status */
	bool open_blocks;  /* fi_endpoint may wait for the network */
	bool eq_covers_cq; /* the EQ's descriptor also wakes for data */
	/* An EQ drives every listener of its fabric, and only fi_wait resets its descriptor. */
	bool eq_is_fabric_wide;
};

/* version is fi_fabric_attr.prov_version. Returns false for a core that we do not run on. */
bool weft_traits_find(const char *name, unsigned version, struct weft_traits *traits);

/* How many buffers a shared receive context should hold for so many links. */
size_t weft_traits_srx_buffers(const struct weft_traits *traits, size_t links);

/* What follows from the traits and FI_OFI_WEFT_EAGER_LIMIT. */
size_t weft_traits_eager_limit(const struct weft_traits *traits, const struct weft_params *params);
size_t weft_traits_packet_size(const struct weft_traits *traits, const struct weft_params *params);

#endif
