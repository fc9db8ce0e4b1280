/* Steps that many tests share. */
#ifndef SIM_SCRIPT_H
#define SIM_SCRIPT_H

#include "oracle/oracle.h"

#define SMALL 8
#define LARGE 100000 /* above the eager limit of either core, so offered unless it is lone */
#define VAST 140000  /* too long to be fetched before its receive is posted */
/* Enough time for anything that does not wait for one of the provider's timers. */
#define MOMENT (20 * WEFT_MS)

/* Puts the first count sites on one host, and switches shared memory on. No actor has started. */
void script_share_host(size_t count);

/* Starts an actor on the site with this index. */
struct actor *script_start(size_t index);

/* Sends one message, which must be received within the time. */
void script_deliver(struct actor *from, struct actor *to, size_t size, uint64_t within);

/* Posts work of every protocol. Some of its messages find a receive, and some wait for one. */
void script_everything(struct actor *from, struct actor *to);
void script_receive_the_unexpected(struct actor *from, struct actor *to);

/* Fires so many of the world's timers. Returns false if none is due within a MOMENT. */
bool script_advance(unsigned steps);

/* Resets every connection, of the core or local. Both ends notice at once. */
void script_reset_all(void);

#endif
