#include "peer/reception.h"

#include "peer/connect.h"

/* A storm of dials must not keep established peers waiting. */
#define WEFT_RECEPTION_BATCH 64

static enum weft_rejection weft_reception_turn_away(struct weft_port *port,
						    const struct fi_info *request,
						    enum weft_hello_verdict verdict)
{
	union weft_sockaddr sockaddr = { 0 };
	char name[WEFT_ADDR_TEXT] = "an unknown address";
	size_t size = request->dest_addr ? weft_sockaddr_size(request->dest_addr) : 0;
	struct weft_addr addr;

	if (size && size <= request->dest_addrlen) {
		memcpy(&sockaddr, request->dest_addr, size);
		weft_addr_from_sockaddr(&addr, &sockaddr);
		weft_addr_text(&addr, name);
	}
	if (weft_log_limit_allows(&port->hub->strangers, port->hub->now))
		weft_warn(FI_LOG_EP_CTRL, "refused a connection from %s: %s\n", name,
			  weft_hello_verdict_words(verdict));
	return WEFT_REJECT_VERSION;
}

static enum weft_rejection weft_reception_admit(struct weft_port *port, struct fi_info *request,
						const struct weft_hello *hello)
{
	const struct weft_addr *local = &port->listener.name;
	bool self = !weft_addr_compare(&hello->name, local);
	bool to_mirror = self && hello->kind == WEFT_HELLO_DIAL;
	struct weft_peer *peer = to_mirror ? port->mirror : weft_port_find(port, &hello->name);

	if (hello->dialed != weft_hello_digest(local))
		return WEFT_REJECT_ALIAS;
	/* Our name with another incarnation is a late dial of our predecessor's. */
	if (self ? weft_session_incarnation(hello->session) !=
			    weft_session_incarnation(port->session)
		 : hello->kind == WEFT_HELLO_MIRROR_DIAL)
		return WEFT_REJECT_BUSY;
	if (!peer && hello->expected)
		return WEFT_REJECT_UNKNOWN;
	/* A closing endpoint sees only those with whom it has unfinished business. */
	if (!peer && port->state == WEFT_PORT_ENABLED)
		peer = to_mirror ? weft_port_meet_mirror(port) : weft_port_meet(port, &hello->name);
	else if (!peer && to_mirror && port->state == WEFT_PORT_CLOSING)
		peer = weft_port_meet_mirror(port);
	return peer ? weft_connect_request(peer, request, hello) : WEFT_REJECT_BUSY;
}

static void weft_reception_answer(struct weft_port *port, const struct weft_notice *notice)
{
	struct weft_hello hello, answer;
	enum weft_hello_verdict verdict = weft_hello_decode(&hello, notice->data, notice->size);

	if (verdict == WEFT_HELLO_VALID && hello.kind != WEFT_HELLO_DIAL &&
	    hello.kind != WEFT_HELLO_MIRROR_DIAL)
		verdict = WEFT_HELLO_MALFORMED;
	weft_connect_greet(port, WEFT_HELLO_REJECT, &answer);
	answer.rejection = verdict == WEFT_HELLO_VALID
				   ? weft_reception_admit(port, notice->request, &hello)
				   : weft_reception_turn_away(port, notice->request, verdict);
	if (answer.rejection)
		weft_listener_reject(&port->listener, notice->request, &answer);
}

bool weft_reception_serve(struct weft_port *port)
{
	struct weft_notice notice;
	size_t count = 0;

	for (; count < WEFT_RECEPTION_BATCH && weft_listener_read(&port->listener, &notice);
	     count++) {
		weft_reception_answer(port, &notice);
		fi_freeinfo(notice.request);
	}
	return count;
}
