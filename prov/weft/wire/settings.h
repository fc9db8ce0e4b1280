/*
 * Feature bits, and the payload of a SETTINGS frame: typed fields, of which unknown ones are
 * skipped. See fi_weft_protocol(7). Needs no lock.
 */
#ifndef WEFT_SETTINGS_H
#define WEFT_SETTINGS_H

#include <stddef.h>

#include "config/limits.h"
#include "wire/rail_addr.h"

/* A session uses a feature only if both sides have it. */
enum weft_feature {
	WEFT_FEATURE_SETTINGS = 1 << 0,    /* the first frame each way is SETTINGS */
	WEFT_FEATURE_BUFFERING = 1 << 1,   /* offers may carry WEFT_FRAME_BUFFER */
	WEFT_FEATURE_REKEY = 1 << 2,       /* side links, and REKEY and DROP frames */
	WEFT_FEATURE_PARKING = 1 << 3,     /* WEFT_PACKET_PARK and WEFT_REJECT_FULL */
	WEFT_FEATURE_TOKENS = 1 << 4,      /* verbs links have tokens; only hellos decide that */
	WEFT_FEATURE_QUIET_WRITE = 1 << 8, /* WEFT_FRAME_QUIET and WEFT_PACKET_REFUSING */
	WEFT_FEATURE_LEASE = 1 << 9,       /* LEASE, RECALL and RETURN frames */
	WEFT_FEATURE_PARTS = 1 << 10,      /* PART frames */
	WEFT_FEATURE_SEGMENTS = 1 << 11,   /* SEGMENT frames, and all else that GPUs need */
	/* Checksums, and CHECK and SUM frames. Only a checked hello turns it on. */
	WEFT_FEATURE_CHECKSUM = 1 << 12,
	/* All that this build offers to every peer. */
	WEFT_FEATURES = ((1 << 5) - 1) | WEFT_FEATURE_QUIET_WRITE | WEFT_FEATURE_LEASE |
			WEFT_FEATURE_PARTS | WEFT_FEATURE_SEGMENTS,
};

/* The most that weft_settings_encode writes. */
#define WEFT_SETTINGS_SIZE (66 + 23 * (WEFT_RAILS_MAX - 1))

/*
 * Where a peer finds the trailers: known words that it fetches after the data of each RMA read, to
 * check that the reply was complete. See transport/core/trailer.h.
 */
struct weft_trailer_table {
	uint64_t addr; /* the table's address, for the core's RMA read */
	uint64_t key;  /* the key of the table's registration with the core */
	uint64_t seed; /* the table's words are computed from this; 0 if there is no table */
};

struct weft_settings {
	uint64_t features;                  /* all the WEFT_FEATURE_* bits that the sender has */
	struct weft_trailer_table trailers; /* the sender's table */
	bool keep_alive; /* the sender may be unable to dial, so the receiver keeps the link up */
	/* The sender listens on all its addresses. */
	bool wildcard;
	/* With wildcard: the local address of the sender's end of the link. */
	struct weft_addr source;
	/* Where the sender listens, besides at its name. */
	size_t rail_count;
	struct weft_rail_addr rails[WEFT_RAILS_MAX - 1];
};

/* Returns the number of bytes written. */
size_t weft_settings_encode(const struct weft_settings *settings,
			    uint8_t bytes[WEFT_SETTINGS_SIZE]);

/* Reads untrusted bytes. False if a field is cut off, or too short for its type. */
bool weft_settings_decode(struct weft_settings *settings, const uint8_t *bytes, size_t size);

#endif
