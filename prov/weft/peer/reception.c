#include "peer/reception.h"

#include "peer/connect.h"
#include "peer/identity.h"
#include "peer/newcomer.h"

/* A storm of dials must not keep established peers waiting, however slow an accept is. */
#define WEFT_RECEPTION_BATCH 64
#define WEFT_RECEPTION_TIME (10 * WEFT_MS)

static enum weft_rejection weft_reception_turn_away(struct weft_port *port,
						    const struct fi_info *request,
						    enum weft_hello_verdict verdict)
{
	char name[WEFT_ADDR_TEXT] = "an unknown address";
	struct weft_addr addr;

	if (weft_addr_read(&addr, request->dest_addr, request->dest_addrlen))
		weft_addr_text(&addr, name);
	if (weft_log_limit_allows(&port->hub->strangers, port->hub->now))
		weft_warn(FI_LOG_EP_CTRL, "refused a connection from %s: %s\n", name,
			  weft_hello_verdict_words(verdict));
	return WEFT_REJECT_VERSION;
}

/* The peer that answers a dial from this very endpoint, or NULL. */
static struct weft_peer *weft_reception_find_self(struct weft_port *port,
						  const struct weft_hello *hello)
{
	if (hello->kind == WEFT_HELLO_MIRROR_DIAL)
		return weft_port_find(port, &port->listener.name);
	return hello->expected || port->state == WEFT_PORT_NEW ? port->mirror
							       : weft_port_meet_mirror(port);
}

/* It resumes a session that it accepted, but its answer never reached us. */
static struct weft_peer *weft_reception_find_dialer(const struct weft_port *port,
						    const struct weft_hello *hello)
{
	struct weft_peer *peer = weft_port_find(port, &hello->name);

	if (!peer || peer->identity != peer || peer->conn.local != hello->expected)
		return NULL;
	/* Only our dial to that address can have told it our session. */
	peer->naming.proven = true;
	return peer;
}

static enum weft_rejection weft_reception_admit(struct weft_port *port, struct fi_info *request,
						const struct weft_hello *hello)
{
	enum weft_rejection rejection = hello->expected ? WEFT_REJECT_UNKNOWN : WEFT_REJECT_BUSY;
	struct weft_addr origin = hello->name;
	struct weft_peer *peer;

	if (hello->dialed != weft_hello_digest(&port->listener.name))
		return WEFT_REJECT_ALIAS;
	weft_addr_read(&origin, request->dest_addr, request->dest_addrlen);
	if (weft_identity_is_own(port, hello)) {
		peer = weft_reception_find_self(port, hello);
	} else if (hello->kind == WEFT_HELLO_MIRROR_DIAL) {
		/* A late dial of our predecessor's, to itself. */
		return WEFT_REJECT_BUSY;
	} else {
		peer = weft_identity_find(port, hello, NULL);
		if (!peer)
			peer = hello->expected
				       ? weft_reception_find_dialer(port, hello)
				       : weft_newcomer_place(port, hello, &origin, &rejection);
	}
	return peer ? weft_connect_request(peer, request, hello) : rejection;
}

static void weft_reception_answer(struct weft_port *port, const struct weft_notice *notice)
{
	struct weft_hello hello;
	enum weft_hello_verdict verdict = weft_hello_decode(&hello, notice->data, notice->size);
	enum weft_rejection rejection;

	if (verdict == WEFT_HELLO_VALID && hello.kind != WEFT_HELLO_DIAL &&
	    hello.kind != WEFT_HELLO_MIRROR_DIAL)
		verdict = WEFT_HELLO_MALFORMED;
	rejection = verdict == WEFT_HELLO_VALID
			    ? weft_reception_admit(port, notice->request, &hello)
			    : weft_reception_turn_away(port, notice->request, verdict);
	if (rejection)
		weft_listener_reject(&port->listener, notice->request, rejection);
}

bool weft_reception_serve(struct weft_port *port)
{
	uint64_t end = weft_os_now() + WEFT_RECEPTION_TIME;
	struct weft_notice notice;
	size_t count = 0;

	while (count < WEFT_RECEPTION_BATCH && (!count || weft_os_now() < end) &&
	       weft_listener_read(&port->listener, &notice)) {
		weft_reception_answer(port, &notice);
		fi_freeinfo(notice.request);
		count++;
	}
	return count;
}
