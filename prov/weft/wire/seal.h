/*
 * The seal of a hello between holders of a key: a ticket that names the handshake, and a tag that
 * only a holder can compute. The four hellos of a handshake form a chain. Each is sealed with a
 * secret that the one before it yields, so a tag vouches for all earlier hellos too, and for both
 * sides' random numbers. See fi_weft_protocol(7). Needs no lock.
 */
#ifndef WEFT_SEAL_H
#define WEFT_SEAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "config/key_file.h"

/* Where a sealed hello has its ticket and its tag. A plain one has its name in these 18 bytes. */
#define WEFT_SEAL_AT 7
#define WEFT_TICKET_SIZE 4
#define WEFT_TAG_SIZE 14

/* What it takes to seal or check the next hello of a handshake. */
struct weft_seal {
	struct weft_key secret; /* the job's key at first; not set for a plain hello */
	uint32_t ticket;        /* drawn by the dialer */
};

/* Writes the ticket and the tag into an encoded hello. */
void weft_seal_apply(const struct weft_seal *seal, uint8_t *hello);

/*
 * Checks the ticket and the tag of WEFT_HELLO_SIZE untrusted bytes. If they are right, it makes
 * seal that of the next hello, and returns true.
 */
bool weft_seal_follow(struct weft_seal *seal, const uint8_t *hello);

#endif
