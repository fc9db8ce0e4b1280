#include "peer/accept.h"

#include "peer/connect.h"
#include "peer/identity.h"
#include "peer/newcomer.h"

/* A storm of dials must not keep established peers waiting, however slow an accept is. */
#define WEFT_RECEPTION_BATCH 64
#define WEFT_RECEPTION_TIME (10 * WEFT_MS)

static enum weft_rejection weft_accept_turn_away(struct weft_endpoint *endpoint,
						 const struct fi_info *request,
						 enum weft_hello_verdict verdict)
{
	char name[WEFT_ADDR_TEXT] = "an unknown address";
	struct weft_addr addr;

	if (weft_addr_read(&addr, request->dest_addr, request->dest_addrlen))
		weft_addr_text(&addr, name);
	if (weft_log_limit_allows(&endpoint->worker->strangers, endpoint->worker->now))
		weft_warn(FI_LOG_EP_CTRL, "refused a connection from %s: %s\n", name,
			  weft_hello_verdict_words(verdict));
	return WEFT_REJECT_VERSION;
}

/* The peer that answers a dial from this very endpoint, or NULL. */
static struct weft_peer *weft_accept_find_self(struct weft_endpoint *endpoint,
					       const struct weft_hello *hello)
{
	if (hello->kind == WEFT_HELLO_MIRROR_DIAL)
		return weft_endpoint_find_peer(endpoint, &endpoint->listener.name);
	return hello->expected || endpoint->state == WEFT_ENDPOINT_NEW
		       ? endpoint->mirror
		       : weft_endpoint_meet_mirror(endpoint);
}

/* It resumes a session that it accepted, but its answer never reached us. */
static struct weft_peer *weft_accept_find_dialer(const struct weft_endpoint *endpoint,
						 const struct weft_hello *hello)
{
	struct weft_peer *peer = weft_endpoint_find_peer(endpoint, &hello->name);

	if (!peer || peer->identity != peer || peer->conn.local != hello->expected)
		return NULL;
	/* Only our dial to that address can have told it our session. */
	peer->naming.proven = true;
	return peer;
}

static enum weft_rejection weft_accept_admit(struct weft_endpoint *endpoint,
					     struct fi_info *request,
					     const struct weft_hello *hello)
{
	enum weft_rejection rejection = hello->expected ? WEFT_REJECT_UNKNOWN : WEFT_REJECT_BUSY;
	struct weft_addr origin = hello->name;
	struct weft_peer *peer;

	if (hello->dialed != weft_hello_digest(&endpoint->listener.name))
		return WEFT_REJECT_ALIAS;
	weft_addr_read(&origin, request->dest_addr, request->dest_addrlen);
	if (weft_identity_is_own(endpoint, hello)) {
		peer = weft_accept_find_self(endpoint, hello);
	} else if (hello->kind == WEFT_HELLO_MIRROR_DIAL) {
		/* A late dial of our predecessor's, to itself. */
		return WEFT_REJECT_BUSY;
	} else {
		peer = weft_identity_find(endpoint, hello, NULL);
		if (!peer)
			peer = hello->expected
				       ? weft_accept_find_dialer(endpoint, hello)
				       : weft_newcomer_place(endpoint, hello, &origin, &rejection);
	}
	return peer ? weft_connect_request(peer, request, hello) : rejection;
}

static void weft_accept_answer(struct weft_endpoint *endpoint, const struct weft_cm_event *event)
{
	struct weft_hello hello;
	enum weft_hello_verdict verdict = weft_hello_decode(&hello, event->data, event->size);
	enum weft_rejection rejection;

	if (verdict == WEFT_HELLO_VALID && hello.kind != WEFT_HELLO_DIAL &&
	    hello.kind != WEFT_HELLO_MIRROR_DIAL)
		verdict = WEFT_HELLO_MALFORMED;
	rejection = verdict == WEFT_HELLO_VALID
			    ? weft_accept_admit(endpoint, event->request, &hello)
			    : weft_accept_turn_away(endpoint, event->request, verdict);
	if (rejection)
		weft_listener_reject(&endpoint->listener, event->request, rejection);
}

bool weft_accept_serve(struct weft_endpoint *endpoint)
{
	uint64_t end = weft_os_now() + WEFT_RECEPTION_TIME;
	struct weft_cm_event event;
	size_t count = 0;

	while (count < WEFT_RECEPTION_BATCH && (!count || weft_os_now() < end) &&
	       weft_listener_read(&endpoint->listener, &event)) {
		weft_accept_answer(endpoint, &event);
		fi_freeinfo(event.request);
		count++;
	}
	return count;
}
