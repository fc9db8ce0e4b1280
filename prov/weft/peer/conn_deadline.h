/*
 * The deadlines of the connection state machine, as pure functions of its state and input. Each is
 * a time on the worker's clock, or WEFT_NEVER. Only peer/conn_fsm.c needs these.
 */
#ifndef WEFT_CONN_DEADLINE_H
#define WEFT_CONN_DEADLINE_H

#include "peer/conn_fsm.h"
#include "util/os.h"
#include "util/wheel.h"

#define WEFT_BACKOFF_MAX (250 * WEFT_MS)

static inline enum weft_need weft_fsm_need(const struct weft_conn_input *input)
{
	if (input->pending)
		return WEFT_NEED_PENDING;
	return input->awaited ? WEFT_NEED_AWAITED : WEFT_NEED_NONE;
}

/* Returns start + limit, or WEFT_NEVER if limit is 0 or the sum overflows. */
static inline uint64_t weft_after(uint64_t start, uint64_t limit)
{
	return limit && limit < WEFT_NEVER - start ? start + limit : WEFT_NEVER;
}

/* The time between two link probes of an idle peer, or two address probes of an awaited one. */
uint64_t weft_fsm_idle_interval(const struct weft_conn_input *input);

/*
 * When silence ends the session and fails pending work. Without pending work, only a session that
 * has no link is ended.
 */
uint64_t weft_fsm_end_at(const struct weft_conn *conn, const struct weft_conn_input *input);
/* When to warn the user of the silence. */
uint64_t weft_fsm_warn_at(const struct weft_conn *conn, const struct weft_conn_input *input);
/* When to dial a peer that has no link. */
uint64_t weft_fsm_dial_at(const struct weft_conn *conn, const struct weft_conn_input *input);
/* Until when a dial or an accept that is queued at the peer's host is kept instead of repeated. */
uint64_t weft_fsm_queue_end(const struct weft_conn *conn, const struct weft_conn_input *input);

#endif
