#include "peer/handshake.h"

#include "peer/trace.h"
#include "peer/warning.h"

/* The dialer's side of a handshake, until its last answer. It is in worker->handshakes. */
struct weft_handshake {
	struct weft_hash_node by_link;
	const struct weft_listener *from;
	struct weft_addr to;
	struct weft_hello dial;    /* the dial proper */
	struct weft_seal expected; /* the seal that the next answer must have */
	bool is_challenged;        /* the challenge has come, and the dial proper is under way */
	struct weft_addr name;     /* the listener's, from its challenge */
};

static uint64_t weft_handshake_hash(const struct weft_link *link)
{
	/* The mix is one to one, so no two links share a hash. */
	return weft_hash_mix((uintptr_t)link, 0);
}

/* Takes the link's handshake out of the table. Returns NULL if it has none. */
static struct weft_handshake *weft_handshake_detach(const struct weft_link *link)
{
	struct weft_hash *table = &((struct weft_peer *)link->owner)->worker->handshakes;
	struct weft_hash_node *node = weft_hash_find(table, weft_handshake_hash(link));

	if (!node)
		return NULL;
	weft_hash_remove(table, node);
	return weft_owner(node, struct weft_handshake, by_link);
}

/* Makes seal the one that must be on the answer to a sealed hello of ours. */
static void weft_handshake_expect(struct weft_seal *seal, const struct weft_hello *hello)
{
	uint8_t bytes[WEFT_HELLO_SIZE];

	weft_hello_encode(hello, bytes);
	*seal = hello->seal;
	weft_seal_follow(seal, bytes);
}

/* Dials with one of the handshake's hellos. If that fails, it frees the handshake. */
static int weft_handshake_send(struct weft_handshake *handshake, struct weft_transport *transport,
			       struct weft_hello *hello, struct weft_peer *peer,
			       struct weft_link **link)
{
	int cause =
		transport->ops->dial(transport, handshake->from, &handshake->to, hello, peer, link);

	if (cause) {
		weft_os_free(handshake);
		return cause;
	}
	weft_handshake_expect(&handshake->expected, hello);
	weft_hash_insert(&peer->worker->handshakes, &handshake->by_link,
			 weft_handshake_hash(*link));
	return 0;
}

static __attribute__((noinline)) int
weft_handshake_inquire(struct weft_transport *transport, const struct weft_listener *from,
		       const struct weft_addr *to, const struct weft_hello *dial,
		       struct weft_peer *peer, struct weft_link **link)
{
	struct weft_handshake *handshake = weft_os_alloc(sizeof(*handshake));
	struct weft_hello inquiry = { .kind = WEFT_HELLO_INQUIRY,
				      .name = dial->name,
				      .seal.secret = peer->worker->domain->key };

	if (!handshake)
		return FI_WEFT_NO_MEMORY;
	*handshake = (struct weft_handshake){ .from = from, .to = *to, .dial = *dial };
	weft_os_draw_secret(&inquiry.seal.ticket, sizeof(inquiry.seal.ticket));
	weft_os_draw_secret(inquiry.nonce, sizeof(inquiry.nonce));
	return weft_handshake_send(handshake, transport, &inquiry, peer, link);
}

int weft_handshake_dial(struct weft_transport *transport, const struct weft_listener *from,
			const struct weft_addr *to, struct weft_hello *hello,
			struct weft_peer *peer, struct weft_link **link)
{
	if (peer->worker->domain->key.is_set && !transport->is_loopback)
		return weft_handshake_inquire(transport, from, to, hello, peer, link);
	return transport->ops->dial(transport, from, to, hello, peer, link);
}

void weft_handshake_close_link(struct weft_link *link)
{
	if (!link->established)
		weft_os_free(weft_handshake_detach(link));
	link->transport->ops->close_link(link);
}

static void weft_handshake_fail(struct weft_dial_outcome *outcome, int cause)
{
	*outcome = (struct weft_dial_outcome){ .cause = cause };
}

/* Closes the inquiry's link, and makes the dial proper in its place. Returns a cause. */
static int weft_handshake_answer(struct weft_handshake *handshake, struct weft_link **link,
				 const struct weft_hello *challenge)
{
	struct weft_transport *transport = (*link)->transport;
	struct weft_peer *peer = (*link)->owner;

	weft_trace(peer, "answers the challenge to link %#x", (*link)->id);
	transport->ops->close_link(*link);
	*link = NULL;
	handshake->is_challenged = true;
	handshake->name = challenge->name;
	handshake->dial.seal = handshake->expected;
	return weft_handshake_send(handshake, transport, &handshake->dial, peer, link);
}

/* The cause for an answer that has not the right seal. Nothing else of it is believed. */
static int weft_handshake_blame(const struct weft_handshake *handshake,
				const struct weft_dial_outcome *outcome,
				const struct weft_hello *answer, enum weft_hello_verdict verdict)
{
	bool is_reject = verdict == WEFT_HELLO_VALID && answer->kind == WEFT_HELLO_REJECT;

	/* The network or the core has ended the dial. */
	if (verdict == WEFT_HELLO_FOREIGN && !outcome->connected)
		return outcome->cause;
	/*
	 * This counts like no answer at all. As a mismatch it would let a stranger ban a rail, and
	 * as a refusal it would let a bad rail end the session.
	 */
	if (verdict == WEFT_HELLO_DAMAGED ||
	    (is_reject && answer->rejection == WEFT_REJECT_DAMAGED))
		return WEFT_CAUSE_DAMAGED_HANDSHAKE;
	/* A listener that has just proven the key has dropped our ticket, or lacks resources. */
	if (handshake->is_challenged || (is_reject && answer->rejection == WEFT_REJECT_BUSY))
		return weft_cause_make(FI_WEFT_BROKEN, 0, EBUSY);
	return verdict == WEFT_HELLO_SEALED ||
			       (is_reject && answer->rejection == WEFT_REJECT_UNPROVEN)
		       ? WEFT_CAUSE_OTHER_KEY
		       : WEFT_CAUSE_PEER_HAS_NO_KEY;
}

/* Whether an answer is of the kind that the handshake has come to, and came in the way of that. */
static bool weft_handshake_fits(const struct weft_handshake *handshake,
				const struct weft_hello *answer, bool connected)
{
	if (connected)
		return handshake->is_challenged && answer->kind == WEFT_HELLO_ACCEPT;
	return answer->kind ==
	       (handshake->is_challenged ? WEFT_HELLO_REJECT : WEFT_HELLO_CHALLENGE);
}

/* Without a key any answer is believed. Only these few are replaced by a cause. */
static void weft_handshake_take_keyless(struct weft_dial_outcome *outcome,
					const struct weft_hello *answer,
					enum weft_hello_verdict verdict)
{
	if (verdict == WEFT_HELLO_DAMAGED)
		weft_handshake_fail(outcome, FI_WEFT_CORRUPT);
	else if (verdict == WEFT_HELLO_VALID && answer->rejection == WEFT_REJECT_DAMAGED)
		weft_handshake_fail(outcome, WEFT_CAUSE_PEER_SAW_DAMAGE);
	else if (verdict == WEFT_HELLO_VALID && answer->rejection == WEFT_REJECT_UNPROVEN)
		weft_handshake_fail(outcome, WEFT_CAUSE_WE_HAVE_NO_KEY);
}

bool weft_handshake_take_outcome(struct weft_link **link, struct weft_dial_outcome *outcome)
{
	struct weft_handshake *handshake = weft_handshake_detach(*link);
	struct weft_hello answer;
	enum weft_hello_verdict verdict = weft_hello_decode(&answer, outcome->hello, outcome->size);

	if (!handshake) {
		weft_handshake_take_keyless(outcome, &answer, verdict);
		return true;
	}
	if (verdict != WEFT_HELLO_SEALED ||
	    !weft_handshake_fits(handshake, &answer, outcome->connected) ||
	    !weft_seal_follow(&handshake->expected, outcome->hello)) {
		weft_handshake_fail(outcome,
				    weft_handshake_blame(handshake, outcome, &answer, verdict));
	} else if (handshake->is_challenged) {
		answer.name = handshake->name;
		weft_hello_encode(&answer, outcome->unsealed);
		outcome->hello = outcome->unsealed;
		outcome->size = sizeof(outcome->unsealed);
	} else {
		weft_handshake_fail(outcome, weft_handshake_answer(handshake, link, &answer));
		return outcome->cause;
	}
	weft_os_free(handshake);
	return true;
}

static enum weft_rejection weft_handshake_refuse(struct weft_endpoint *endpoint,
						 const struct weft_connreq *connreq, int cause)
{
	endpoint->former.key_refusals++;
	weft_warn_key_refused(endpoint->worker, connreq->origin, cause);
	return endpoint->worker->domain->key.is_set ? WEFT_REJECT_UNPROVEN : WEFT_REJECT_KEYLESS;
}

static enum weft_rejection weft_handshake_challenge(struct weft_endpoint *endpoint,
						    const struct weft_connreq *connreq,
						    const struct weft_hello *inquiry)
{
	struct weft_worker *worker = endpoint->worker;
	struct weft_seal seal = { worker->domain->key, inquiry->seal.ticket };
	struct weft_ticket *ticket = weft_tickets_find(&worker->tickets, seal.ticket);
	uint64_t issuer = weft_session_incarnation(endpoint->session);
	struct weft_hello *challenge = connreq->reject;

	if (!weft_seal_follow(&seal, connreq->hello))
		return weft_handshake_refuse(endpoint, connreq, WEFT_CAUSE_OTHER_KEY);
	/* A copy of an inquiry gets the same challenge, and so cannot void the original's. */
	if (!ticket || ticket->issuer != issuer ||
	    memcmp(ticket->inquiry_nonce, inquiry->nonce, WEFT_NONCE_SIZE)) {
		ticket = weft_tickets_add(&worker->tickets, seal.ticket, worker->read_at);
		if (!ticket)
			return WEFT_REJECT_BUSY;
		ticket->issuer = issuer;
		ticket->name = inquiry->name;
		memcpy(ticket->inquiry_nonce, inquiry->nonce, WEFT_NONCE_SIZE);
		weft_os_draw_secret(ticket->nonce, WEFT_NONCE_SIZE);
	}
	*challenge = (struct weft_hello){ .kind = WEFT_HELLO_CHALLENGE,
					  .name = endpoint->name,
					  .seal = seal };
	memcpy(challenge->nonce, ticket->nonce, WEFT_NONCE_SIZE);
	weft_handshake_expect(&ticket->seal, challenge);
	return WEFT_REJECT_UNPROVEN;
}

/* Checks a dial proper against its ticket, which is then used up. */
static enum weft_rejection weft_handshake_admit(struct weft_endpoint *endpoint,
						const struct weft_connreq *connreq,
						struct weft_hello *dial)
{
	struct weft_tickets *tickets = &endpoint->worker->tickets;
	struct weft_ticket *ticket = weft_tickets_find(tickets, dial->seal.ticket);

	if (!ticket || ticket->issuer != weft_session_incarnation(endpoint->session) ||
	    !weft_seal_follow(&ticket->seal, connreq->hello))
		return weft_handshake_refuse(endpoint, connreq, WEFT_CAUSE_STALE_PROOF);
	dial->name = ticket->name;
	connreq->reject->seal = ticket->seal;
	weft_tickets_use(tickets, ticket, endpoint->worker->read_at);
	return WEFT_REJECT_NONE;
}

enum weft_rejection weft_handshake_screen(struct weft_endpoint *endpoint,
					  const struct weft_connreq *connreq,
					  struct weft_hello *hello, enum weft_hello_verdict verdict)
{
	enum weft_rejection rejection;

	if (!endpoint->worker->domain->key.is_set)
		return verdict == WEFT_HELLO_SEALED
			       ? weft_handshake_refuse(endpoint, connreq, WEFT_CAUSE_WE_HAVE_NO_KEY)
			       : WEFT_REJECT_NONE;
	if (verdict == WEFT_HELLO_SEALED)
		return hello->kind == WEFT_HELLO_INQUIRY
			       ? weft_handshake_challenge(endpoint, connreq, hello)
			       : weft_handshake_admit(endpoint, connreq, hello);
	rejection = weft_handshake_refuse(endpoint, connreq, WEFT_CAUSE_PEER_HAS_NO_KEY);
	/* Version 1.0 knows no reason for it. This one at least fails its work at once. */
	return hello->features ? rejection : WEFT_REJECT_VERSION;
}
