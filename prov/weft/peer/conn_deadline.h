/*
 * When the connection state machine must next act: its deadlines, as pure functions of its state
 * and input. Each is a time on the domain's clock, or WEFT_NEVER. Only peer/conn_fsm.c needs these.
 */
#ifndef WEFT_CONN_DEADLINE_H
#define WEFT_CONN_DEADLINE_H

#include "peer/conn_fsm.h"
#include "util/os.h"
#include "util/wheel.h"

#define WEFT_BACKOFF_MAX (250 * WEFT_MS)

static inline enum weft_need weft_conn_need(const struct weft_conn_input *input)
{
	if (input->pending)
		return WEFT_NEED_PENDING;
	return input->awaited ? WEFT_NEED_AWAITED : WEFT_NEED_NONE;
}

/* A limit of 0 is none. */
static inline uint64_t weft_after(uint64_t start, uint64_t limit)
{
	return limit && limit < WEFT_NEVER - start ? start + limit : WEFT_NEVER;
}

/* The time between two probes of an idle peer. */
uint64_t weft_conn_idle_interval(const struct weft_conn_input *input);

/* Pending work fails then. Without any, only a session that has no link is forgotten. */
uint64_t weft_conn_end_at(const struct weft_conn *conn, const struct weft_conn_input *input);
/* The user is told of the silence. */
uint64_t weft_conn_warn_at(const struct weft_conn *conn, const struct weft_conn_input *input);
/* A peer without a link is dialed. */
uint64_t weft_conn_dial_at(const struct weft_conn *conn, const struct weft_conn_input *input);
/* Until then, a dial or an accept that waits its turn at the peer is not repeated. */
uint64_t weft_conn_queue_end(const struct weft_conn *conn, const struct weft_conn_input *input);

#endif
