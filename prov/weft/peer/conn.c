#include "peer/conn.h"

#include <errno.h>

#include "util/os.h"
#include "util/wheel.h"

#define WEFT_BACKOFF_MAX (250 * WEFT_MS)
/* The winner of crossed dials needs a moment to arrive. */
#define WEFT_CROSSED_WAIT (10 * WEFT_MS)
#define WEFT_ATTEMPT_MIN WEFT_SECOND
#define WEFT_ATTEMPT_MAX (10 * WEFT_SECOND)
#define WEFT_LEAVING_MAX WEFT_SECOND
/* Paces heartbeats and new links when silence has no limit. */
#define WEFT_SILENCE_NOMINAL (60 * WEFT_SECOND)

static const struct weft_verdict weft_nothing;

static uint64_t weft_conn_patience(const struct weft_conn_input *input)
{
	return input->params->silence_timeout ? input->params->silence_timeout
					      : WEFT_SILENCE_NOMINAL;
}

static uint64_t weft_conn_heartbeat(const struct weft_conn_input *input)
{
	return weft_conn_patience(input) / 6;
}

static uint64_t weft_after(uint64_t start, uint64_t limit)
{
	return limit && limit < WEFT_NEVER - start ? start + limit : WEFT_NEVER;
}

static void weft_conn_enter(struct weft_conn *conn, enum weft_conn_state state, uint64_t now)
{
	conn->state = state;
	conn->since = now;
	conn->packet_came = false;
}

static struct weft_verdict weft_conn_end(struct weft_conn *conn, uint64_t now, int cause)
{
	struct weft_verdict verdict = { .actions = WEFT_DO_CLOSE | WEFT_DO_END,
					.cause = cause,
					.former = conn->remote };

	*conn = (struct weft_conn){ .local = conn->local,
				    .generation = conn->generation,
				    .since = now };
	return verdict;
}

struct weft_verdict weft_conn_give_up(struct weft_conn *conn, const struct weft_conn_input *input,
				      int cause)
{
	struct weft_verdict verdict = weft_conn_end(conn, input->now, cause);

	verdict.actions |= WEFT_DO_GIVE_UP;
	return verdict;
}

/* Why a session ends when the peer turns up with another. */
static int weft_conn_succession(const struct weft_conn *conn, uint64_t session)
{
	return weft_session_incarnation(session) == weft_session_incarnation(conn->remote)
		       ? FI_WEFT_FORGOTTEN
		       : FI_WEFT_RESTARTED;
}

/* A limit of our own explains more than what followed from it. */
static int weft_conn_blame(const struct weft_conn *conn, enum fi_weft_cause reason)
{
	return FI_WEFT_CAUSE(conn->cause) >= FI_WEFT_NO_MEMORY ||
			       FI_WEFT_CAUSE(conn->cause) == FI_WEFT_PROTOCOL
		       ? conn->cause
		       : weft_cause_recast(conn->cause, reason);
}

static struct weft_verdict weft_conn_wait(struct weft_conn *conn, uint64_t now, int cause)
{
	uint64_t backoff;

	/* Only a link that had served, or lasted, is replaced at once. */
	if (conn->state == WEFT_CONN_UP && now - conn->since >= WEFT_BACKOFF_MAX)
		conn->attempts = 0;
	backoff = conn->attempts ? WEFT_MS << weft_min(conn->attempts - 1, 8U) : 0;
	if (conn->state != WEFT_CONN_UP)
		backoff = weft_max(backoff, WEFT_MS);
	conn->attempts++;
	conn->retry_at = now + weft_min(backoff, WEFT_BACKOFF_MAX);
	weft_conn_enter(conn, WEFT_CONN_WAITING, now);
	return (struct weft_verdict){ .actions = WEFT_DO_CLOSE, .cause = cause };
}

/* A run of refusals has its own deadline, and is no silence. */
static bool weft_conn_refused_too_long(struct weft_conn *conn, const struct weft_conn_input *input)
{
	if (conn->first_refusal)
		conn->heard = weft_min(conn->heard + input->now - conn->last_refusal, input->now);
	else
		conn->first_refusal = input->now;
	conn->last_refusal = input->now;
	return input->now >= weft_after(conn->first_refusal, input->params->dial_timeout);
}

struct weft_verdict weft_conn_down(struct weft_conn *conn, const struct weft_conn_input *input,
				   int cause)
{
	if (conn->state == WEFT_CONN_LEAVING)
		return weft_conn_end(conn, input->now, FI_WEFT_CLOSED);
	/* The verbs status that began the trouble outlives the failed dials after it. */
	conn->cause = FI_WEFT_VERBS_STATUS(conn->cause)
			      ? weft_cause_recast(conn->cause, FI_WEFT_CAUSE(cause))
			      : cause;
	if (conn->state == WEFT_CONN_DIALING) {
		if (weft_cause_is_silence(cause) && !input->parting)
			conn->first_refusal = 0;
		else if (input->parting || weft_conn_refused_too_long(conn, input))
			return weft_conn_give_up(conn, input,
						 weft_conn_blame(conn, FI_WEFT_REFUSED));
	}
	return weft_conn_wait(conn, input->now, cause);
}

struct weft_verdict weft_conn_rejected(struct weft_conn *conn, const struct weft_conn_input *input,
				       const struct weft_hello *answer)
{
	struct weft_verdict verdict;

	switch (answer->rejection) {
	case WEFT_REJECT_CROSSED:
		conn->first_refusal = 0;
		verdict = weft_conn_wait(conn, input->now, 0);
		conn->retry_at += WEFT_CROSSED_WAIT;
		return verdict;
	case WEFT_REJECT_UNKNOWN:
	case WEFT_REJECT_ALIAS:
		if (conn->remote)
			return weft_conn_end(conn, input->now,
					     weft_conn_succession(conn, answer->session));
		break;
	case WEFT_REJECT_VERSION:
		return weft_conn_give_up(conn, input, FI_WEFT_VERSION);
	default:
		break;
	}
	return weft_conn_down(conn, input, weft_cause_make(FI_WEFT_BROKEN, 0, ECONNREFUSED));
}

/* Both sides reach the same verdict, because each compares the same two addresses. */
bool weft_conn_yields(const struct weft_addr *local, const struct weft_hello *request)
{
	int order = weft_addr_compare(&request->name, local);

	return order ? order > 0 : request->kind == WEFT_HELLO_DIAL;
}

static struct weft_verdict weft_conn_reject(enum weft_rejection rejection)
{
	return (struct weft_verdict){ .rejection = rejection };
}

/* A session's first hello ends the silence, or the newcomer's work could fail with ours. */
static void weft_conn_meet(struct weft_conn *conn, const struct weft_hello *hello, uint64_t now)
{
	if (!conn->remote)
		conn->heard = now;
	conn->remote = hello->session;
	conn->remote_generation = hello->generation;
}

static bool weft_conn_is_stale(const struct weft_conn *conn, const struct weft_hello *request)
{
	if (request->session == conn->remote)
		return (int32_t)(request->generation - conn->remote_generation) <= 0;
	return weft_session_precedes(request->session, conn->remote);
}

struct weft_verdict weft_conn_request(struct weft_conn *conn, const struct weft_conn_input *input,
				      const struct weft_hello *request, bool yields)
{
	bool same = !conn->remote || conn->remote == request->session;
	bool leaving = conn->state == WEFT_CONN_LEAVING;
	struct weft_verdict verdict = { .actions = WEFT_DO_CLOSE, .cause = FI_WEFT_BROKEN };

	if (request->expected && (request->expected != conn->local || !same || leaving))
		return weft_conn_reject(WEFT_REJECT_UNKNOWN);
	if (weft_conn_is_stale(conn, request))
		return weft_conn_reject(WEFT_REJECT_CROSSED);
	if (leaving) {
		verdict = weft_conn_end(conn, input->now, FI_WEFT_CLOSED);
	} else if (same) {
		if (conn->state == WEFT_CONN_DIALING && !yields)
			return weft_conn_reject(WEFT_REJECT_CROSSED);
	} else if (conn->state == WEFT_CONN_UP &&
		   weft_conn_succession(conn, request->session) == FI_WEFT_RESTARTED) {
		/* It may be the last dial of a dead predecessor. A live process dials again. */
		verdict = weft_conn_wait(conn, input->now, FI_WEFT_BROKEN);
		verdict.rejection = WEFT_REJECT_CROSSED;
		return verdict;
	} else {
		verdict = weft_conn_end(conn, input->now,
					weft_conn_succession(conn, request->session));
	}
	weft_conn_meet(conn, request, input->now);
	weft_conn_enter(conn, WEFT_CONN_ACCEPTING, input->now);
	verdict.actions |= WEFT_DO_ACCEPT;
	return verdict;
}

struct weft_verdict weft_conn_connected(struct weft_conn *conn, const struct weft_conn_input *input,
					const struct weft_hello *answer)
{
	if (answer) {
		if (answer->kind != WEFT_HELLO_ACCEPT || answer->expected != conn->local ||
		    (conn->remote && conn->remote != answer->session))
			return weft_conn_down(conn, input, FI_WEFT_PROTOCOL);
		weft_conn_meet(conn, answer, input->now);
	}
	conn->first_refusal = 0;
	weft_conn_enter(conn, WEFT_CONN_UP, input->now);
	return weft_nothing;
}

void weft_conn_goodbye(struct weft_conn *conn, const struct weft_conn_input *input)
{
	weft_conn_enter(conn, WEFT_CONN_LEAVING, input->now);
}

static uint64_t weft_conn_give_up_at(const struct weft_conn *conn,
				     const struct weft_conn_input *input)
{
	if (!input->pending || conn->state == WEFT_CONN_LEAVING)
		return WEFT_NEVER;
	/* Between two refusals the next one is awaited. */
	return weft_after(conn->heard + (conn->first_refusal ? WEFT_BACKOFF_MAX : 0),
			  input->params->silence_timeout);
}

static uint64_t weft_conn_relink_at(const struct weft_conn *conn,
				    const struct weft_conn_input *input)
{
	return weft_max(conn->heard, conn->since) + weft_conn_patience(input) / 2;
}

/* When the state's own time is up. */
static uint64_t weft_conn_state_due(const struct weft_conn *conn,
				    const struct weft_conn_input *input)
{
	uint64_t attempt = weft_max(weft_conn_patience(input) / 2, WEFT_ATTEMPT_MIN);

	switch (conn->state) {
	case WEFT_CONN_IDLE:
		return input->pending ? 0 : WEFT_NEVER;
	case WEFT_CONN_WAITING:
		if (input->pending)
			return conn->retry_at;
		return conn->remote ? weft_after(conn->since, input->params->silence_timeout) : 0;
	case WEFT_CONN_UP:
		if (!input->pending)
			return WEFT_NEVER;
		return input->unacked ? weft_conn_relink_at(conn, input)
				      : conn->heard + weft_conn_heartbeat(input);
	case WEFT_CONN_LEAVING:
		return conn->since + WEFT_LEAVING_MAX;
	default:
		return conn->since + weft_min(attempt, WEFT_ATTEMPT_MAX);
	}
}

uint64_t weft_conn_due(const struct weft_conn *conn, const struct weft_conn_input *input)
{
	if (input->pending && !conn->watching)
		return 0;
	return weft_min(weft_conn_state_due(conn, input), weft_conn_give_up_at(conn, input));
}

static void weft_conn_watch(struct weft_conn *conn, const struct weft_conn_input *input)
{
	/* An acknowledgement can be stuck behind data, but a new link's traffic proves nothing. */
	bool alive = conn->packet_came && input->now - conn->since >= weft_conn_heartbeat(input);

	if (alive || (input->pending && !conn->watching))
		conn->heard = input->now;
	if (!input->pending)
		conn->first_refusal = 0;
	conn->watching = input->pending;
	conn->packet_came = false;
}

struct weft_verdict weft_conn_tick(struct weft_conn *conn, const struct weft_conn_input *input)
{
	weft_conn_watch(conn, input);
	if (input->now >= weft_conn_give_up_at(conn, input))
		return weft_conn_give_up(conn, input, weft_conn_blame(conn, FI_WEFT_SILENT));
	if (input->now < weft_conn_state_due(conn, input))
		return weft_nothing;
	if (conn->state == WEFT_CONN_UP && !input->unacked)
		return (struct weft_verdict){ .actions = WEFT_DO_PING };
	if (conn->state != WEFT_CONN_IDLE && conn->state != WEFT_CONN_WAITING)
		return weft_conn_down(conn, input, weft_cause_make(FI_WEFT_BROKEN, 0, ETIMEDOUT));
	if (!input->pending)
		return weft_conn_end(conn, input->now, FI_WEFT_FORGOTTEN);
	conn->generation++;
	weft_conn_enter(conn, WEFT_CONN_DIALING, input->now);
	return (struct weft_verdict){ .actions = WEFT_DO_DIAL };
}
