#include "peer/conn_deadline.h"

#define WEFT_ATTEMPT_MIN WEFT_SECOND
#define WEFT_ATTEMPT_MAX (10 * WEFT_SECOND)
#define WEFT_LEAVING_MAX WEFT_SECOND
#define WEFT_HEARTBEAT_MAX (10 * WEFT_SECOND)
/* Shorter than the time for which address translators remember an idle connection. */
#define WEFT_KEEP_ALIVE_MAX (60 * WEFT_SECOND)
/*
 * A parked peer that may be unable to dial is dialed after this time, in case it has work for us.
 * The time doubles whenever it has none, up to the heartbeat.
 */
#define WEFT_PARKED_CALL WEFT_SECOND
/* Stands in for the silence timeout, when that is unlimited, to derive the other intervals. */
#define WEFT_SILENCE_NOMINAL (900 * WEFT_SECOND)

static uint64_t weft_fsm_time_scale(const struct weft_params *params)
{
	return params->silence_timeout ? params->silence_timeout : WEFT_SILENCE_NOMINAL;
}

uint64_t weft_fsm_heartbeat(const struct weft_params *params)
{
	return weft_min(weft_fsm_time_scale(params) / 6, WEFT_HEARTBEAT_MAX);
}

uint64_t weft_fsm_idle_interval(const struct weft_conn_input *input)
{
	return weft_fsm_time_scale(input->params) / 4;
}

/* An idle interval, and half as much again for its wait in the budget's queue. */
uint64_t weft_fsm_call_time(const struct weft_params *params)
{
	return weft_fsm_time_scale(params) / 8 * 3;
}

static uint64_t weft_fsm_silence_end(const struct weft_conn *conn,
				     const struct weft_conn_input *input)
{
	/* During a run of refusals, allow one more back-off for the next refusal to arrive. */
	return weft_after(conn->heard + (conn->first_refusal ? WEFT_BACKOFF_MAX : 0),
			  input->params->silence_timeout);
}

/* A parked link is dialed when there is something to send, and in place of each link probe. */
static uint64_t weft_fsm_unpark_at(const struct weft_conn *conn,
				   const struct weft_conn_input *input)
{
	uint64_t interval =
		input->pending ? weft_fsm_heartbeat(input->params) : weft_fsm_idle_interval(input);

	if (input->has_output || input->seeking)
		return conn->mark;
	if (!input->pending && !input->awaited && !conn->dialer)
		return WEFT_NEVER;
	if (input->keep_alive)
		interval = weft_min(weft_fsm_heartbeat(input->params),
				    WEFT_PARKED_CALL << input->idle_calls);
	return conn->mark + interval;
}

uint64_t weft_fsm_end_at(const struct weft_conn *conn, const struct weft_conn_input *input)
{
	bool linked = conn->state == WEFT_CONN_UP || conn->state == WEFT_CONN_ACCEPTING;

	if (conn->rest == WEFT_REST_DEFERRED ||
	    (conn->rest && weft_fsm_unpark_at(conn, input) != WEFT_NEVER))
		return WEFT_NEVER;
	if (conn->state == WEFT_CONN_LEAVING ||
	    (!input->pending &&
	     (linked || !conn->remote || (input->remembered && !input->unacked))))
		return WEFT_NEVER;
	return weft_fsm_silence_end(conn, input);
}

uint64_t weft_fsm_warn_at(const struct weft_conn *conn, const struct weft_conn_input *input)
{
	uint64_t heartbeat = weft_fsm_heartbeat(input->params), at = conn->heard + 2 * heartbeat;

	if (conn->warned || conn->rest || conn->state == WEFT_CONN_IDLE ||
	    conn->state == WEFT_CONN_LEAVING || input->goodbye_only ||
	    weft_fsm_need(input) == WEFT_NEED_NONE)
		return WEFT_NEVER;
	/* A run of refusals normally ends in an error first, so warn only if it goes on. */
	if (conn->first_refusal)
		return weft_max(at, conn->first_refusal + 2 * heartbeat);
	if (!input->pending && !conn->remote)
		return at + weft_fsm_idle_interval(input);
	/* On a link, warn only if a packet or link probe has had time to be answered. */
	if (conn->state == WEFT_CONN_UP && !input->unacked && !conn->link_probes)
		return WEFT_NEVER;
	return conn->state == WEFT_CONN_UP ? weft_max(at, conn->since + heartbeat) : at;
}

uint64_t weft_fsm_dial_at(const struct weft_conn *conn, const struct weft_conn_input *input)
{
	if (conn->rest)
		return conn->rest == WEFT_REST_PARKED ? weft_fsm_unpark_at(conn, input)
						      : WEFT_NEVER;
	if (input->pending && conn->state == WEFT_CONN_IDLE)
		return 0;
	if (input->pending || input->seeking)
		return conn->mark;
	if (!conn->remote)
		return input->awaited
			       ? weft_max(conn->mark, conn->heard + weft_fsm_idle_interval(input))
			       : WEFT_NEVER;
	/* The peer may have work for us, and no way to dial. */
	if ((conn->dialer || input->awaited || input->unacked) &&
	    conn->mark < weft_fsm_silence_end(conn, input))
		return conn->mark;
	return WEFT_NEVER;
}

/*
 * When to send a link probe on a link without pending work. One side's probes serve both sides, so
 * the acceptor waits a little longer.
 */
static inline uint64_t weft_fsm_probe_at(const struct weft_conn *conn,
					 const struct weft_conn_input *input)
{
	uint64_t interval = weft_fsm_idle_interval(input);

	if (input->awaited)
		interval = weft_fsm_heartbeat(input->params);
	else if (input->keep_alive)
		interval = weft_min(interval, WEFT_KEEP_ALIVE_MAX);
	if (!conn->link_probes && !conn->dialer)
		interval += interval / 8;
	return weft_max(conn->heard, conn->mark) + interval;
}

uint64_t weft_fsm_idle_due(struct weft_conn *conn, const struct weft_params *params,
			   bool keep_alive)
{
	const struct weft_conn_input input = { .params = params, .keep_alive = keep_alive };

	conn->need = WEFT_NEED_NONE;
	return weft_fsm_probe_at(conn, &input);
}

uint64_t weft_fsm_queue_end(const struct weft_conn *conn, const struct weft_conn_input *input)
{
	return conn->since + weft_fsm_time_scale(input->params) / 3 * 2;
}

static uint64_t weft_fsm_attempt_end(const struct weft_conn *conn,
				     const struct weft_conn_input *input)
{
	uint64_t attempt = weft_max(weft_fsm_time_scale(input->params) / 2, WEFT_ATTEMPT_MIN);
	uint64_t end = conn->mark + weft_min(attempt, WEFT_ATTEMPT_MAX);

	return conn->mark == conn->since ? end : weft_min(end, weft_fsm_queue_end(conn, input));
}

/* The deadline of the present state, apart from the silence timeout and the warning. */
static uint64_t weft_fsm_state_due(const struct weft_conn *conn,
				   const struct weft_conn_input *input)
{
	uint64_t heartbeat = weft_fsm_heartbeat(input->params);

	switch (conn->state) {
	case WEFT_CONN_IDLE:
		return weft_fsm_dial_at(conn, input);
	case WEFT_CONN_WAITING:
		if (!conn->remote && weft_fsm_need(input) == WEFT_NEED_NONE && !input->seeking)
			return 0;
		return weft_fsm_dial_at(conn, input);
	case WEFT_CONN_UP:
		if (!input->pending)
			return weft_fsm_probe_at(conn, input);
		return input->unacked ? weft_max(conn->heard, conn->since) + 3 * heartbeat
				      : conn->heard + heartbeat;
	case WEFT_CONN_LEAVING:
		return conn->since + WEFT_LEAVING_MAX;
	default:
		return weft_fsm_attempt_end(conn, input);
	}
}

bool weft_fsm_is_due(const struct weft_conn *conn, const struct weft_conn_input *input)
{
	return input->now >= weft_fsm_state_due(conn, input);
}

uint64_t weft_fsm_due(const struct weft_conn *conn, const struct weft_conn_input *input)
{
	uint64_t end = weft_fsm_end_at(conn, input), warn = weft_fsm_warn_at(conn, input);
	uint64_t state = weft_fsm_state_due(conn, input);

	if (weft_fsm_need(input) > conn->need)
		return 0;
	return weft_min(state, weft_min(end, warn));
}
