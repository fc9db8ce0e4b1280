#include "peer/conn_fsm.h"

#include <errno.h>

#include "peer/conn_deadline.h"

/* In a long outage the back-off grows to a sixteenth of the silence, and at most to this. */
#define WEFT_BACKOFF_OUTAGE (2 * WEFT_SECOND)
/* Extra back-off after our dial has lost a crossing, to let the winning dial arrive. */
#define WEFT_CROSSED_WAIT (10 * WEFT_MS)
/* Our winning dial yields if it has not got through after this time and this many crossings. */
#define WEFT_CROSSED_MAX (250 * WEFT_MS)
#define WEFT_CROSSED_REJECTIONS 4
/* An idle link is suspect when this many link probes in a row have had no answer. */
#define WEFT_PROBES 2

static const struct weft_verdict weft_nothing;

/* Between half of time and all of it, so that peers which failed together do not dial together. */
static uint64_t weft_fsm_jitter(const struct weft_conn_input *input, uint64_t time)
{
	return time - time / 2 * (input->random % 1024) / 1024;
}

/* The time was spent waiting for a budget, so it counts neither as silence nor as refusal. */
static void weft_fsm_discount(struct weft_conn *conn, uint64_t time, uint64_t now)
{
	conn->heard = weft_min(conn->heard + time, now);
	if (!conn->first_refusal)
		return;
	conn->first_refusal = weft_min(conn->first_refusal + time, now);
	conn->last_refusal = weft_min(conn->last_refusal + time, now);
}

static void weft_fsm_enter(struct weft_conn *conn, enum weft_conn_state state, uint64_t now)
{
	if (conn->rest)
		weft_fsm_discount(conn, now - conn->since, now);
	conn->rest = WEFT_REST_NONE;
	conn->state = state;
	conn->since = now;
	conn->mark = now;
}

struct weft_verdict weft_fsm_end(struct weft_conn *conn, uint64_t now, int cause)
{
	struct weft_verdict verdict = { .actions = WEFT_DO_CLOSE | WEFT_DO_END,
					.cause = cause,
					.former = conn->remote };

	*conn = (struct weft_conn){ .local = conn->local,
				    .generation = conn->generation,
				    .since = now };
	return verdict;
}

struct weft_verdict weft_fsm_give_up(struct weft_conn *conn, const struct weft_conn_input *input,
				     int cause)
{
	struct weft_verdict verdict = weft_fsm_end(conn, input->now, cause);

	verdict.actions |= WEFT_DO_GIVE_UP;
	return verdict;
}

/* The cause that ends our session when the peer turns up with a different session id. */
static int weft_fsm_succession(const struct weft_conn *conn, uint64_t session)
{
	return weft_session_incarnation(session) == weft_session_incarnation(conn->remote)
		       ? FI_WEFT_FORGOTTEN
		       : FI_WEFT_RESTARTED;
}

/*
 * The cause to report for reason, a refusal or a silence. An earlier failure that explains it takes
 * precedence.
 */
static int weft_fsm_best_cause(const struct weft_conn *conn, const struct weft_conn_input *input,
			       enum fi_weft_cause reason)
{
	enum fi_weft_cause last = FI_WEFT_CAUSE(conn->cause);

	if (weft_cause_is_limit(last) || last == FI_WEFT_PROTOCOL || last == FI_WEFT_FIREWALLED ||
	    last == FI_WEFT_NO_DEVICE || last == FI_WEFT_KEY_MISMATCH || last == FI_WEFT_CORRUPT)
		return conn->cause;
	if (input->deserted && !weft_cause_is_refusal(conn->cause))
		return FI_WEFT_CLOSED;
	if (conn->reconnected && input->bulky)
		return weft_cause_make(reason, FI_WEFT_VERBS_STATUS(conn->cause), EMSGSIZE);
	return weft_cause_recast(conn->cause, reason);
}

static uint64_t weft_fsm_backoff(const struct weft_conn *conn, const struct weft_conn_input *input)
{
	uint64_t silence = conn->first_refusal ? 0 : input->now - weft_min(conn->heard, input->now);
	uint64_t most = weft_max(WEFT_BACKOFF_MAX, weft_min(silence / 16, WEFT_BACKOFF_OUTAGE));
	uint64_t backoff = conn->attempts ? WEFT_MS << weft_min(conn->attempts - 1, 11U) : 0;

	backoff = weft_fsm_jitter(input, weft_min(backoff, most));
	return conn->state == WEFT_CONN_UP && !conn->attempts ? 0 : weft_max(backoff, WEFT_MS);
}

static struct weft_verdict weft_fsm_wait(struct weft_conn *conn,
					 const struct weft_conn_input *input, int cause)
{
	uint64_t backoff;

	if (conn->state == WEFT_CONN_UP) {
		/* A link that lasted is replaced at once, like one that did useful work. */
		if (input->now - conn->since >= WEFT_BACKOFF_MAX)
			conn->attempts = 0;
		/*
		 * An idle peer that answered every link probe was not silent, unless its address is
		 * removed and its device has failed to take a token packet.
		 */
		if (!input->pending && !conn->link_probes &&
		    !(input->removed && FI_WEFT_VERBS_STATUS(cause)))
			conn->heard = input->now;
		/* Otherwise count its silence from the first unanswered link probe. */
		else if (!input->pending && !input->removed)
			conn->heard =
				weft_min(conn->heard + weft_fsm_idle_interval(input), input->now);
	}
	backoff = weft_fsm_backoff(conn, input);
	conn->attempts++;
	weft_fsm_enter(conn, WEFT_CONN_WAITING, input->now);
	conn->mark += backoff;
	return (struct weft_verdict){ .actions = WEFT_DO_CLOSE, .cause = cause };
}

/* Whether a failed dial counts towards the dial timeout. Anything else is silence. */
static bool weft_fsm_is_refusal(const struct weft_conn *conn, const struct weft_conn_input *input,
				int cause)
{
	if (weft_cause_is_limit(cause) || FI_WEFT_CAUSE(cause) == FI_WEFT_NO_DEVICE)
		return input->pending;
	if (FI_WEFT_CAUSE(cause) == FI_WEFT_FIREWALLED)
		return !conn->remote;
	if (input->deserted)
		return true;
	return weft_cause_is_refusal(cause) && !input->may_live &&
	       !(conn->remote && input->unproven);
}

/*
 * Records a refusal, and returns whether the run of them has outlasted the dial timeout. The time
 * between refusals does not count as silence.
 */
static bool weft_fsm_refused_too_long(struct weft_conn *conn, const struct weft_conn_input *input)
{
	if (conn->first_refusal)
		conn->heard = weft_min(conn->heard + input->now - conn->last_refusal, input->now);
	else
		conn->first_refusal = input->now;
	conn->last_refusal = input->now;
	return input->now >= weft_after(conn->first_refusal, input->params->dial_timeout);
}

/*
 * The cause to remember after a failure. The verbs status of the first failure outlasts the failed
 * dials that follow it. Damage outlasts mere breaks, which is how the other side answers it.
 */
static int weft_fsm_keep_cause(int known, int cause)
{
	if (FI_WEFT_CAUSE(cause) == FI_WEFT_CORRUPT)
		return cause;
	if (FI_WEFT_CAUSE(known) == FI_WEFT_CORRUPT && FI_WEFT_CAUSE(cause) == FI_WEFT_BROKEN &&
	    !weft_cause_is_refusal(cause) && !weft_cause_is_no_route(cause) &&
	    FI_WEFT_CORE_ERROR(cause) != ETIMEDOUT)
		return known;
	return FI_WEFT_VERBS_STATUS(known) ? weft_cause_recast(known, FI_WEFT_CAUSE(cause)) : cause;
}

struct weft_verdict weft_fsm_down(struct weft_conn *conn, const struct weft_conn_input *input,
				  int cause)
{
	if (conn->state == WEFT_CONN_LEAVING)
		return weft_fsm_end(conn, input->now, FI_WEFT_CLOSED);
	conn->cause = weft_fsm_keep_cause(conn->cause, cause);
	if (conn->state == WEFT_CONN_DIALING) {
		conn->reconnected = false;
		if (input->lacked_room && !input->goodbye_only)
			return weft_fsm_wait(conn, input, cause);
		if (!weft_fsm_is_refusal(conn, input, cause) && !input->goodbye_only)
			conn->first_refusal = 0;
		else if (input->goodbye_only || weft_fsm_refused_too_long(conn, input))
			return weft_fsm_give_up(conn, input,
						weft_fsm_best_cause(conn, input, FI_WEFT_REFUSED));
	}
	return weft_fsm_wait(conn, input, cause);
}

/*
 * Our dial to resume a session was rejected as unknown or alias. That ends the session, unless a
 * different endpoint answered at an unproven address, which says nothing about the peer.
 */
static struct weft_verdict weft_fsm_misdialed(struct weft_conn *conn,
					      const struct weft_conn_input *input,
					      const struct weft_hello *answer)
{
	int cause = weft_fsm_succession(conn, answer->session);

	if (cause == FI_WEFT_RESTARTED && input->unproven)
		return weft_fsm_down(conn, input, weft_cause_make(FI_WEFT_BROKEN, 0, EHOSTUNREACH));
	/* The peer merely timed out before we did, so report the damage or the suspected MTU
	 * problem. */
	if (cause == FI_WEFT_FORGOTTEN &&
	    (FI_WEFT_CAUSE(conn->cause) == FI_WEFT_CORRUPT || (conn->reconnected && input->bulky)))
		return weft_fsm_give_up(conn, input,
					weft_fsm_best_cause(conn, input, FI_WEFT_SILENT));
	return weft_fsm_end(conn, input->now, cause);
}

/*
 * The peer is alive, and is making room for us. Only about a quarter of that wait counts as
 * silence: enough that it ends some day, whatever the peer does.
 */
static struct weft_verdict weft_fsm_turned_away(struct weft_conn *conn,
						const struct weft_conn_input *input)
{
	struct weft_verdict verdict;

	conn->first_refusal = 0;
	weft_fsm_discount(conn, (input->now - conn->since + WEFT_BACKOFF_MAX / 4 * 3) / 4 * 3,
			  input->now);
	verdict = weft_fsm_wait(conn, input, 0);
	conn->mark = weft_min(conn->mark, input->now + WEFT_BACKOFF_MAX);
	return verdict;
}

struct weft_verdict weft_fsm_rejected(struct weft_conn *conn, const struct weft_conn_input *input,
				      const struct weft_hello *answer)
{
	struct weft_verdict verdict;

	switch (answer->rejection) {
	case WEFT_REJECT_CROSSED:
		conn->first_refusal = 0;
		verdict = weft_fsm_wait(conn, input, 0);
		conn->mark += WEFT_CROSSED_WAIT;
		return verdict;
	case WEFT_REJECT_UNKNOWN:
	case WEFT_REJECT_ALIAS:
		if (conn->remote)
			return weft_fsm_misdialed(conn, input, answer);
		conn->first_refusal = 0;
		if (input->pending)
			return weft_fsm_wait(conn, input, 0);
		/* The dial was only an address probe, so the next one can wait. */
		verdict = weft_fsm_end(conn, input->now, 0);
		conn->mark = input->now + WEFT_BACKOFF_MAX;
		return verdict;
	case WEFT_REJECT_UNCHECKED:
		conn->first_refusal = 0;
		return weft_fsm_wait(conn, input, 0);
	case WEFT_REJECT_FULL:
		return weft_fsm_turned_away(conn, input);
	case WEFT_REJECT_VERSION:
		return weft_fsm_give_up(conn, input, FI_WEFT_VERSION);
	default:
		return weft_fsm_down(conn, input, weft_cause_make(FI_WEFT_BROKEN, 0, EBUSY));
	}
}

/*
 * Both sides reach the same verdict, because each compares the two declared names, which no
 * translation of addresses changes. If they are equal, the ids decide.
 */
bool weft_fsm_yields(const struct weft_addr *local, uint64_t session,
		     const struct weft_hello *request)
{
	int order = weft_addr_compare(&request->name, local);

	if (order)
		return order > 0;
	return weft_session_incarnation(request->session) > weft_session_incarnation(session);
}

static struct weft_verdict weft_fsm_reject(enum weft_rejection rejection)
{
	return (struct weft_verdict){ .rejection = rejection };
}

/*
 * A session's first hello ends the silence. Otherwise a timeout that began earlier could end the
 * new session, and fail the work that the peer has just started.
 */
static void weft_fsm_take_hello(struct weft_conn *conn, const struct weft_hello *hello,
				uint64_t now)
{
	if (!conn->remote)
		weft_fsm_alive(conn, now);
	conn->remote = hello->session;
	conn->remote_generation = hello->generation;
}

static bool weft_fsm_is_stale(const struct weft_conn *conn, const struct weft_hello *request)
{
	if (request->session == conn->remote)
		return (int32_t)(request->generation - conn->remote_generation) <= 0;
	return weft_session_precedes(request->session, conn->remote);
}

/*
 * A peer that goes on dialing has not seen our dial, which a firewall may be dropping. Time alone
 * does not show that: this process may have been descheduled, with its dial about to be accepted.
 */
static bool weft_fsm_keeps_own_dial(struct weft_conn *conn, uint64_t now)
{
	if (!conn->crossings)
		conn->crossed_at = now;
	if (conn->crossings < WEFT_CROSSED_REJECTIONS) {
		conn->crossings++;
		return true;
	}
	return now - conn->crossed_at < WEFT_CROSSED_MAX;
}

struct weft_verdict weft_fsm_request(struct weft_conn *conn, const struct weft_conn_input *input,
				     const struct weft_hello *request, bool yields)
{
	bool same = !conn->remote || conn->remote == request->session;
	bool leaving = conn->state == WEFT_CONN_LEAVING;
	struct weft_verdict verdict = { .actions = WEFT_DO_CLOSE, .cause = FI_WEFT_BROKEN };

	if (request->expected && (request->expected != conn->local || !same || leaving))
		return weft_fsm_reject(WEFT_REJECT_UNKNOWN);
	if (weft_fsm_is_stale(conn, request))
		return weft_fsm_reject(WEFT_REJECT_CROSSED);
	if (leaving) {
		verdict = weft_fsm_end(conn, input->now, FI_WEFT_CLOSED);
	} else if (same) {
		if (conn->state == WEFT_CONN_DIALING && !yields &&
		    weft_fsm_keeps_own_dial(conn, input->now))
			return weft_fsm_reject(WEFT_REJECT_CROSSED);
	} else if (conn->state == WEFT_CONN_UP &&
		   weft_fsm_succession(conn, request->session) == FI_WEFT_RESTARTED) {
		/* The dial may be a dead predecessor's last. A live process dials again. */
		verdict = weft_fsm_wait(conn, input, FI_WEFT_BROKEN);
		verdict.rejection = WEFT_REJECT_CROSSED;
		return verdict;
	} else {
		verdict =
			weft_fsm_end(conn, input->now, weft_fsm_succession(conn, request->session));
	}
	weft_fsm_take_hello(conn, request, input->now);
	/* If the link is lost again, our next dial gets its full chance. */
	conn->crossings = 0;
	weft_fsm_enter(conn, WEFT_CONN_ACCEPTING, input->now);
	verdict.actions |= WEFT_DO_ACCEPT;
	return verdict;
}

struct weft_verdict weft_fsm_connected(struct weft_conn *conn, const struct weft_conn_input *input,
				       const struct weft_hello *answer)
{
	if (answer) {
		if (answer->kind != WEFT_HELLO_ACCEPT || answer->expected != conn->local ||
		    (conn->remote && conn->remote != answer->session))
			return weft_fsm_down(conn, input, FI_WEFT_PROTOCOL);
		weft_fsm_take_hello(conn, answer, input->now);
	}
	/* Warn again if the new link stalls too: that points to a different fault. */
	if (conn->cause && !conn->reconnected) {
		conn->reconnected = true;
		conn->warned = false;
	}
	conn->dialer = answer;
	conn->link_probes = 0;
	conn->first_refusal = 0;
	conn->crossings = 0;
	weft_fsm_enter(conn, WEFT_CONN_UP, input->now);
	return weft_nothing;
}

struct weft_verdict weft_fsm_park(struct weft_conn *conn, uint64_t now, uint64_t earliest,
				  bool redial)
{
	weft_fsm_heard(conn, now);
	weft_fsm_note_packet(conn);
	weft_fsm_enter(conn, WEFT_CONN_WAITING, now);
	conn->rest = redial ? WEFT_REST_NONE : WEFT_REST_PARKED;
	conn->mark = earliest;
	return (struct weft_verdict){ .actions = WEFT_DO_CLOSE };
}

void weft_fsm_defer_dial(struct weft_conn *conn, uint64_t now)
{
	weft_fsm_enter(conn, WEFT_CONN_WAITING, now);
	conn->rest = WEFT_REST_DEFERRED;
}

void weft_fsm_resume_dial(struct weft_conn *conn, uint64_t now)
{
	weft_fsm_enter(conn, WEFT_CONN_DIALING, now);
}

void weft_fsm_note_no_room(struct weft_conn *conn, uint64_t now)
{
	weft_fsm_discount(conn, WEFT_BACKOFF_MAX / 4 * 3, now);
}

void weft_fsm_goodbye(struct weft_conn *conn, const struct weft_conn_input *input)
{
	weft_fsm_enter(conn, WEFT_CONN_LEAVING, input->now);
}

void weft_fsm_watch(struct weft_conn *conn, const struct weft_conn_input *input)
{
	enum weft_need need = weft_fsm_need(input);

	if (need > conn->need) {
		conn->heard = input->now;
		conn->warned = false;
		conn->reconnected = false;
		conn->first_refusal = 0;
		if (conn->state == WEFT_CONN_WAITING)
			conn->mark = weft_min(conn->mark, input->now + WEFT_BACKOFF_MAX);
	}
	conn->need = need;
}

static struct weft_verdict weft_fsm_time_out(struct weft_conn *conn,
					     const struct weft_conn_input *input)
{
	return weft_fsm_down(conn, input, weft_cause_make(FI_WEFT_BROKEN, 0, ETIMEDOUT));
}

/*
 * Sends a link probe, or closes the link after too many unanswered ones. The link is kept if the
 * peer's host acknowledges their bytes, as it does for a process that is only stopped.
 */
static struct weft_verdict weft_fsm_tick_idle(struct weft_conn *conn,
					      const struct weft_conn_input *input)
{
	struct weft_verdict verdict = { .actions = WEFT_DO_PROBE };

	if (conn->link_probes < WEFT_PROBES || input->delivered) {
		conn->link_probes += conn->link_probes < WEFT_PROBES;
		conn->mark = input->now;
		return verdict;
	}
	verdict = weft_fsm_time_out(conn, input);
	if (input->remembered && !conn->warned)
		verdict.actions |= WEFT_DO_WARN;
	return verdict;
}

static struct weft_verdict weft_fsm_tick_unlinked(struct weft_conn *conn,
						  const struct weft_conn_input *input)
{
	if (input->now < weft_fsm_dial_at(conn, input))
		return weft_fsm_end(conn, input->now, FI_WEFT_FORGOTTEN);
	conn->generation++;
	weft_fsm_enter(conn, WEFT_CONN_DIALING, input->now);
	return (struct weft_verdict){ .actions = WEFT_DO_DIAL };
}

static struct weft_verdict weft_fsm_tick_state(struct weft_conn *conn,
					       const struct weft_conn_input *input)
{
	switch (conn->state) {
	case WEFT_CONN_IDLE:
	case WEFT_CONN_WAITING:
		return weft_fsm_tick_unlinked(conn, input);
	case WEFT_CONN_UP:
		if (!input->pending)
			return weft_fsm_tick_idle(conn, input);
		if (!input->unacked)
			return (struct weft_verdict){ .actions = WEFT_DO_PING };
		break;
	case WEFT_CONN_DIALING:
	case WEFT_CONN_ACCEPTING:
		if (!input->queued || input->now >= weft_fsm_queue_end(conn, input))
			break;
		conn->mark = input->now;
		return weft_nothing;
	case WEFT_CONN_LEAVING:
		break;
	}
	return weft_fsm_time_out(conn, input);
}

static struct weft_verdict weft_fsm_warn(struct weft_conn *conn,
					 const struct weft_conn_input *input)
{
	int cause = weft_fsm_best_cause(conn, input, FI_WEFT_SILENT);
	/* An awaited peer that we never met is left alone until the next address probe. */
	struct weft_verdict verdict = !input->pending && !conn->remote
					      ? weft_fsm_end(conn, input->now, cause)
					      : (struct weft_verdict){ .cause = cause };

	conn->warned = true;
	verdict.actions |= WEFT_DO_WARN;
	return verdict;
}

struct weft_verdict weft_fsm_tick(struct weft_conn *conn, const struct weft_conn_input *input)
{
	weft_fsm_watch(conn, input);
	if (input->now >= weft_fsm_end_at(conn, input))
		return input->pending
			       ? weft_fsm_give_up(conn, input,
						  weft_fsm_best_cause(conn, input, FI_WEFT_SILENT))
			       : weft_fsm_end(conn, input->now, FI_WEFT_FORGOTTEN);
	if (input->now >= weft_fsm_warn_at(conn, input))
		return weft_fsm_warn(conn, input);
	return weft_fsm_is_due(conn, input) ? weft_fsm_tick_state(conn, input) : weft_nothing;
}
