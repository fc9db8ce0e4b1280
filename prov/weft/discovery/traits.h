/* How the core providers differ: a table read once, when a domain opens. Needs no lock. */
#ifndef WEFT_TRAITS_H
#define WEFT_TRAITS_H

#include <stdbool.h>
#include <stddef.h>

#include "config/params.h"

struct weft_traits {
	const char *name;       /* the core provider's */
	size_t eager_limit;     /* the default of FI_OFI_WEFT_EAGER_LIMIT */
	size_t packed_bytes;    /* packets are sized for two eager messages, up to this payload */
	size_t window_bytes;    /* the most buffer memory in one peer's unacknowledged packets */
	size_t read_chunk;      /* the most bytes in one RMA read */
	unsigned send_depth;    /* the most sends and reads in flight on a link */
	unsigned window;        /* packets that a peer may leave unacknowledged */
	unsigned link_receives; /* receive buffers for each link, without a shared context */
	unsigned srx_min;       /* the fewest buffers in a shared receive context */
	unsigned srx_spare;     /* buffers in a shared receive context beyond one for each link */
	unsigned srx_max;       /* the most buffers in a shared receive context, by default */
	/* An RDMA device: fixed-size queues, pinned memory, and errors with a verbs status. */
	bool device;
	bool open_blocks;  /* fi_endpoint may wait for the network */
	bool eq_covers_cq; /* the EQ's file descriptor also becomes readable for completions */
	/* An EQ drives every listener of its fabric, and only fi_wait resets its fd. */
	bool eq_is_fabric_wide;
};

/* version is fi_fabric_attr.prov_version. Returns false for a core that we do not run on. */
bool weft_traits_find(const char *name, unsigned version, struct weft_traits *traits);

/* The eager limit and the packet size in effect, given FI_OFI_WEFT_EAGER_LIMIT. */
size_t weft_traits_eager_limit(const struct weft_traits *traits, const struct weft_params *params);
size_t weft_traits_packet_size(const struct weft_traits *traits, const struct weft_params *params);

#endif
