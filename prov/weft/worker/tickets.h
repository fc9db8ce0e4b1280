/*
 * A listener's side of the handshakes that are under way; see peer/handshake.h. Each challenge that
 * it issues opens a ticket, and the dial that answers the challenge uses that up. Only an inquiry
 * that was sealed with the key gets one. A stranger can replay those, so the table is bounded.
 */
#ifndef WEFT_TICKETS_H
#define WEFT_TICKETS_H

#include "util/hash.h"
#include "util/os.h"
#include "wire/hello.h"

/* Past this many the oldest is dropped, and its dialer starts again. */
#define WEFT_TICKETS_MAX 65536
/*
 * The dial that answers a challenge may wait in the listener's queue, behind many other handshakes.
 * So tickets are dropped only when none has been opened or used up for WEFT_TICKET_LIFE, or once
 * they are as old as WEFT_TICKET_LIFE_MAX: for that long a dialer waits in a queue, by default.
 */
#define WEFT_TICKET_LIFE (60 * WEFT_SECOND)
#define WEFT_TICKET_LIFE_MAX (600 * WEFT_SECOND)

struct weft_ticket {
	struct weft_hash_node by_number;
	struct weft_list node; /* in the table's list */
	uint64_t issued_at;    /* on the system's clock */
	uint64_t issuer;       /* the incarnation of the endpoint that was dialed */
	struct weft_seal seal; /* that the answer must have */
	struct weft_addr name; /* the dialer's, from its inquiry */
	uint8_t inquiry_nonce[WEFT_NONCE_SIZE], nonce[WEFT_NONCE_SIZE];
};

struct weft_tickets {
	struct weft_hash by_number;
	struct weft_list list; /* oldest first */
	uint64_t active_at;    /* when a ticket was last opened or used up */
};

void weft_tickets_init(struct weft_tickets *table);
void weft_tickets_fini(struct weft_tickets *table);

/* Returns NULL if there is none with that number. */
struct weft_ticket *weft_tickets_find(const struct weft_tickets *table, uint32_t number);

/* Returns a new entry to fill in, which replaces any with that number; or NULL without memory. */
struct weft_ticket *weft_tickets_add(struct weft_tickets *table, uint32_t number, uint64_t now);
/* Frees a ticket whose dial has come. */
void weft_tickets_use(struct weft_tickets *table, struct weft_ticket *ticket, uint64_t now);

/* Drops those that have waited for too long. Returns whether any are left. */
bool weft_tickets_expire(struct weft_tickets *table, uint64_t now);

#endif
