#include "peer/connect.h"

#include "peer/op.h"
#include "peer/session.h"
#include "peer/stream.h"

bool weft_connect_is_vital(const struct weft_peer *peer)
{
	return !peer->departed && (!weft_list_empty(&peer->ops) || weft_stream_is_vital(peer));
}

static struct weft_conn_input weft_connect_input(const struct weft_peer *peer)
{
	bool closing = peer->port->state == WEFT_PORT_CLOSING;
	bool unacked = peer->stream.oldest || peer->stream.open;

	return (struct weft_conn_input){
		.params = &peer->hub->params,
		.now = peer->hub->now,
		.pending =
			unacked || !weft_list_empty(&peer->ops) || (closing && peer->conn.remote),
		.unacked = unacked,
		.parting = closing && !weft_connect_is_vital(peer),
	};
}

static void weft_connect_note(struct weft_peer *peer, enum weft_history_event event, int cause)
{
	weft_history_add(&peer->history, peer->hub->now, event, cause);
}

static void weft_connect_note_loss(struct weft_peer *peer, enum weft_conn_state was, int cause)
{
	char name[WEFT_ADDR_TEXT], text[WEFT_ERR_DATA_SIZE];

	if (was == WEFT_CONN_DIALING)
		weft_connect_note(peer, WEFT_HISTORY_DIAL_FAILED, cause);
	if (was == WEFT_CONN_ACCEPTING)
		weft_connect_note(peer, WEFT_HISTORY_ACCEPT_FAILED, cause);
	if (was != WEFT_CONN_UP)
		return;
	weft_connect_note(peer, WEFT_HISTORY_LOST, cause);
	peer->counters.breaks++;
	/* Once we have said goodbye, the peer may hang up. */
	if (!peer->stream.said_goodbye && weft_log_limit_allows(&peer->hub->breaks, peer->hub->now))
		weft_warn(FI_LOG_EP_CTRL, "lost the connection to peer %s: %s\n",
			  weft_addr_text(&peer->route, name),
			  weft_cause_text(cause, text, sizeof(text)));
}

static void weft_connect_close_link(struct weft_peer *peer)
{
	bool established;

	if (!peer->link)
		return;
	established = peer->link->established;
	weft_link_close(peer->link);
	peer->link = NULL;
	if (!established)
		return;
	peer->links++;
	peer->reading = 0;
	weft_list_each (node, &peer->ops) {
		struct weft_op *op = weft_owner(node, struct weft_op, member);

		/* What was posted after a goodbye is for whoever comes next. */
		op->addressed |= !peer->departed;
		if (op->lost)
			op->lost(op);
	}
}

static void weft_connect_tear_down(struct weft_peer *peer, struct weft_verdict verdict)
{
	if (verdict.actions & WEFT_DO_CLOSE)
		weft_connect_close_link(peer);
	if (verdict.actions & WEFT_DO_END)
		weft_session_end(peer, &verdict);
}

static void weft_connect_fail(struct weft_peer *peer, int cause)
{
	struct weft_conn_input input = weft_connect_input(peer);

	weft_connect_note_loss(peer, peer->conn.state, cause);
	weft_connect_tear_down(peer, weft_conn_down(&peer->conn, &input, cause));
}

void weft_connect_greet(const struct weft_port *port, enum weft_hello_kind kind,
			struct weft_hello *hello)
{
	*hello = (struct weft_hello){ .kind = kind,
				      .name = port->listener.name,
				      .session = port->session };
}

static void weft_connect_introduce(const struct weft_peer *peer, enum weft_hello_kind kind,
				   struct weft_hello *hello)
{
	weft_connect_greet(peer->port, kind, hello);
	hello->session = peer->conn.local;
	hello->expected = peer->conn.remote;
	hello->generation = peer->conn.generation;
	hello->dialed = weft_hello_digest(&peer->name);
}

static void weft_connect_dial(struct weft_peer *peer)
{
	struct weft_hello hello;
	int cause;

	weft_connect_introduce(
		peer, peer == peer->port->mirror ? WEFT_HELLO_MIRROR_DIAL : WEFT_HELLO_DIAL,
		&hello);
	peer->counters.dials++;
	peer->counters.redials += peer->conn.remote != 0;
	cause = weft_link_dial(&peer->port->listener, &peer->route, &hello, peer, &peer->link);
	if (cause)
		weft_connect_fail(peer, cause);
}

static void weft_connect_ping(struct weft_peer *peer)
{
	const struct weft_frame ping = { .type = WEFT_FRAME_PING };

	if (!weft_stream_write(peer, &ping))
		return;
	peer->stream.open->urgent = true;
	weft_stream_flush(peer);
}

static void weft_connect_set_timer(struct weft_peer *peer)
{
	struct weft_conn_input input = weft_connect_input(peer);
	uint64_t due = weft_peer_is_unused(peer) ? 0 : weft_conn_due(&peer->conn, &input);

	if (peer->stream.ack_due)
		due = weft_min(due, peer->stream.ack_due);
	due = weft_max(due, input.now);
	if (!peer->timer_is_soon || due < peer->timer.due)
		weft_hub_set_timer(peer->hub, &peer->timer, due);
}

void weft_connect_review(struct weft_peer *peer)
{
	struct weft_conn_input input = weft_connect_input(peer);
	enum weft_conn_state was = peer->conn.state;
	struct weft_verdict verdict = weft_conn_tick(&peer->conn, &input);

	if (verdict.actions == WEFT_DO_CLOSE)
		weft_connect_note_loss(peer, was, verdict.cause);
	weft_connect_tear_down(peer, verdict);
	if (verdict.actions & WEFT_DO_DIAL)
		weft_connect_dial(peer);
	if (verdict.actions & WEFT_DO_PING)
		weft_connect_ping(peer);
	weft_connect_set_timer(peer);
}

static void weft_connect_conclude(struct weft_peer *peer, struct weft_verdict verdict)
{
	weft_connect_tear_down(peer, verdict);
	weft_connect_review(peer);
}

static enum weft_rejection weft_connect_accept(struct weft_peer *peer, struct fi_info *request,
					       const struct weft_hello *hello)
{
	char name[WEFT_ADDR_TEXT], text[WEFT_ERR_DATA_SIZE];
	struct weft_hello answer;
	int cause;

	weft_stream_agree(peer, hello);
	peer->accepted_link = hello->link;
	weft_connect_introduce(peer, WEFT_HELLO_ACCEPT, &answer);
	cause = weft_link_accept(&peer->hub->core, request, &answer, peer, &peer->link);
	if (!cause) {
		peer->counters.accepts++;
		return WEFT_REJECT_NONE;
	}
	if (FI_WEFT_CAUSE(cause) >= FI_WEFT_NO_MEMORY &&
	    weft_log_limit_allows(&peer->hub->breaks, peer->hub->now))
		weft_warn(FI_LOG_EP_CTRL, "cannot accept peer %s: %s\n",
			  weft_addr_text(&peer->route, name),
			  weft_cause_text(cause, text, sizeof(text)));
	weft_connect_fail(peer, cause);
	return WEFT_REJECT_BUSY;
}

enum weft_rejection weft_connect_request(struct weft_peer *peer, struct fi_info *request,
					 const struct weft_hello *hello)
{
	struct weft_conn_input input = weft_connect_input(peer);
	enum weft_conn_state was = peer->conn.state;
	bool yields = weft_conn_yields(&peer->port->listener.name, hello);
	struct weft_verdict verdict = weft_conn_request(&peer->conn, &input, hello, yields);

	if (verdict.actions & WEFT_DO_CLOSE && was == WEFT_CONN_UP)
		weft_connect_note_loss(peer, was, FI_WEFT_BROKEN);
	weft_connect_tear_down(peer, verdict);
	if (verdict.actions & WEFT_DO_ACCEPT)
		verdict.rejection = weft_connect_accept(peer, request, hello);
	weft_connect_set_timer(peer);
	return verdict.rejection;
}

static void weft_connect_start(struct weft_peer *peer, uint32_t remote_link, bool dialed)
{
	weft_link_establish(peer->link, remote_link);
	weft_connect_note(peer, dialed ? WEFT_HISTORY_DIALED : WEFT_HISTORY_ACCEPTED, 0);
	peer->departed = false;
	weft_session_check_partner(peer);
	weft_stream_rewind(peer);
	/* The other side may be waiting for our first packet. */
	peer->stream.ack_now |= dialed;
	weft_peer_ready(peer);
}

void weft_connect_established(struct weft_peer *peer, const struct weft_notice *notice)
{
	struct weft_conn_input input = weft_connect_input(peer);
	bool dialed = peer->conn.state == WEFT_CONN_DIALING;
	struct weft_hello answer = { .link = peer->accepted_link };
	struct weft_verdict verdict;

	if (dialed && weft_hello_decode(&answer, notice->data, notice->size) != WEFT_HELLO_VALID) {
		weft_connect_give_up(peer, FI_WEFT_VERSION);
		return;
	}
	verdict = weft_conn_connected(&peer->conn, &input, dialed ? &answer : NULL);
	if (verdict.actions) {
		weft_connect_note(peer, WEFT_HISTORY_DIAL_FAILED, verdict.cause);
	} else {
		if (dialed)
			weft_stream_agree(peer, &answer);
		weft_connect_start(peer, answer.link, dialed);
	}
	weft_connect_conclude(peer, verdict);
}

static void weft_connect_rejected(struct weft_peer *peer, const struct weft_hello *answer)
{
	struct weft_conn_input input = weft_connect_input(peer);
	struct weft_verdict verdict;

	if (answer->rejection == WEFT_REJECT_ALIAS && !weft_port_rename(peer, &answer->name)) {
		weft_connect_give_up(peer, FI_WEFT_ALIAS);
		return;
	}
	verdict = weft_conn_rejected(&peer->conn, &input, answer);
	weft_connect_note(peer, verdict.cause ? WEFT_HISTORY_DIAL_FAILED : WEFT_HISTORY_CROSSED,
			  verdict.cause);
	weft_connect_conclude(peer, verdict);
}

void weft_connect_refused(struct weft_peer *peer, const struct weft_notice *notice)
{
	enum weft_hello_verdict verdict = WEFT_HELLO_FOREIGN;
	struct weft_hello answer;

	if (peer->conn.state == WEFT_CONN_DIALING)
		verdict = weft_hello_decode(&answer, notice->data, notice->size);
	if (verdict == WEFT_HELLO_OTHER_VERSION)
		weft_connect_give_up(peer, FI_WEFT_VERSION);
	else if (verdict == WEFT_HELLO_VALID && answer.kind == WEFT_HELLO_REJECT)
		weft_connect_rejected(peer, &answer);
	else
		weft_connect_break(
			peer, weft_core_cause(&peer->hub->core, notice->error, FI_WEFT_BROKEN));
}

void weft_connect_break(struct weft_peer *peer, int cause)
{
	weft_connect_fail(peer, cause);
	weft_connect_review(peer);
}

void weft_connect_drop(struct weft_peer *peer)
{
	struct weft_conn_input input = weft_connect_input(peer);

	weft_connect_tear_down(peer, weft_conn_down(&peer->conn, &input, FI_WEFT_BROKEN));
	weft_connect_set_timer(peer);
}

void weft_connect_goodbye(struct weft_peer *peer)
{
	struct weft_conn_input input = weft_connect_input(peer);

	weft_connect_note(peer, WEFT_HISTORY_GOODBYE, 0);
	peer->departed = true;
	peer->gap_due = false;
	/* It vouches that it reads no more of our memory, but our own reads must be stopped. */
	if (peer->reading) {
		weft_connect_give_up(peer, FI_WEFT_CLOSED);
		return;
	}
	weft_conn_goodbye(&peer->conn, &input);
	weft_session_abandon(peer, FI_WEFT_CLOSED, peer->conn.remote, true);
	weft_peer_ready(peer);
	weft_connect_review(peer);
}

void weft_connect_give_up(struct weft_peer *peer, int cause)
{
	struct weft_conn_input input = weft_connect_input(peer);

	weft_connect_conclude(peer, weft_conn_give_up(&peer->conn, &input, cause));
}
