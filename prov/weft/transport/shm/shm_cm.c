#include "transport/shm/shm_cm.h"

#include <errno.h>
#include <stdio.h>

#include "transport/events.h"
#include "transport/shm/shm_data.h"
#include "transport/shm/system.h"
#include "util/os.h"

/* Dials that one poll accepts at a listener, and messages that it reads from a link's socket. */
#define WEFT_SHM_CM_BATCH 16
/* The most connections that may wait for their greeting. Further ones go through the core. */
#define WEFT_SHM_CALLERS (1U << WEFT_BELL_SLOT_BITS)
#define WEFT_SHM_NAME (WEFT_ADDR_TEXT + 8)

struct weft_shm_listener {
	struct weft_listener base;
	struct weft_shm_socket socket;
	uint64_t session; /* for rejections to carry */
};

/* A connection that has been accepted and invited, and whose greeting is yet to come. */
struct weft_shm_caller {
	struct weft_shm_socket socket;
	struct weft_shm_listener *listener;
	struct weft_list node; /* in shm->callers */
};

/* The first message on a socket. */
struct weft_shm_message {
	ssize_t size; /* as weft_shm_socket_receive returns it */
	uint8_t bytes[WEFT_GREETING_SIZE];
	int files[WEFT_SHM_FILES]; /* the sender's bell; in a dial, the segment too */
};

static void weft_shm_message_read(struct weft_shm_message *message, int socket)
{
	message->size = weft_shm_socket_receive(socket, message->bytes, sizeof(message->bytes),
						message->files);
}

static void weft_shm_message_fini(const struct weft_shm_message *message)
{
	for (size_t i = 0; i < WEFT_SHM_FILES; i++)
		weft_shm_file_close(message->files[i]);
}

/* Whether the message begins with a hello of this kind. */
static bool weft_shm_message_is(const struct weft_shm_message *message, enum weft_hello_kind kind)
{
	struct weft_hello hello;

	return message->size > 0 &&
	       weft_hello_is_decoded(
		       weft_hello_decode(&hello, message->bytes, (size_t)message->size)) &&
	       hello.kind == kind;
}

static bool weft_shm_message_decode(const struct weft_shm_message *message,
				    struct weft_greeting *greeting, enum weft_hello_kind kind)
{
	return weft_shm_message_is(message, kind) &&
	       weft_greeting_decode(greeting, message->bytes, (size_t)message->size);
}

/* Sends a hello that passes no memory: a rejection, an inquiry or a challenge. */
static int weft_shm_send_hello(int socket, const struct weft_hello *hello)
{
	uint8_t bytes[WEFT_HELLO_SIZE];

	weft_hello_encode(hello, bytes);
	return weft_shm_socket_send(socket, bytes, sizeof(bytes), NULL, 0);
}

static const char *weft_shm_name(const struct weft_shm *shm, const struct weft_addr *address,
				 char name[WEFT_SHM_NAME])
{
	char text[WEFT_ADDR_TEXT];

	snprintf(name, WEFT_SHM_NAME, "%s/%s", shm->ports, weft_addr_text(address, text));
	return name;
}

static int weft_shm_listener_bind(struct weft_shm *shm, struct weft_shm_listener *listener)
{
	char name[WEFT_SHM_NAME];
	int fd = weft_shm_socket_listen(weft_shm_name(shm, &listener->base.name, name));

	return fd < 0 ? fd : weft_shm_socket_adopt(shm, &listener->socket, fd);
}

int weft_shm_listen(struct weft_transport *transport, const union weft_sockaddr *sockaddr,
		    uint64_t session, void *owner, struct weft_listener **result)
{
	struct weft_shm_listener *listener = weft_os_alloc(sizeof(*listener));
	int ret;

	if (!listener)
		return -ENOMEM;
	*listener = (struct weft_shm_listener){
		.base = { .transport = transport, .owner = owner, .sockaddr = *sockaddr },
		.socket = { .kind = WEFT_SHM_LISTENER, .fd = -1 },
		.session = session,
	};
	weft_addr_from_sockaddr(&listener->base.name, sockaddr);
	ret = weft_shm_listener_bind(weft_shm_of(transport), listener);
	if (ret)
		weft_os_free(listener);
	else
		*result = &listener->base;
	return ret;
}

static void weft_shm_caller_free(struct weft_shm *shm, struct weft_shm_caller *caller)
{
	weft_shm_socket_end(shm, &caller->socket);
	weft_list_cut(&caller->node);
	shm->caller_count--;
	weft_os_free(caller);
}

void weft_shm_close_listener(struct weft_listener *base)
{
	struct weft_shm_listener *listener = weft_owner(base, struct weft_shm_listener, base);
	struct weft_shm *shm = weft_shm_of(base->transport);

	weft_shm_guard(shm);
	weft_list_each_safe (node, &shm->callers) {
		struct weft_shm_caller *caller = weft_owner(node, struct weft_shm_caller, node);

		if (caller->listener == listener)
			weft_shm_caller_free(shm, caller);
	}
	weft_shm_socket_end(shm, &listener->socket);
	weft_os_free(listener);
}

/*
 * When many processes dial at once, a listener's queue can be full, and a user's files in transit
 * can exceed RLIMIT_NOFILE. Both pass.
 */
static int weft_shm_cause(int error)
{
	return weft_cause_make(FI_WEFT_BROKEN, 0,
			       error == -EAGAIN || error == -ETOOMANYREFS ? EBUSY : 0);
}

/* Makes the segment, and sends it with our greeting. */
static int weft_shm_offer_segment(struct weft_shm_link *link)
{
	uint32_t ring_size = weft_ring_size_for(link->base.transport->limits.packet_size);
	int file = weft_shm_file_open(2 * (size_t)ring_size);
	int ret = file < 0 ? file : weft_shm_link_map(link, file, ring_size, true);

	if (!ret)
		ret = weft_shm_link_greet(link, &link->dial, file);
	weft_shm_file_close(file);
	return ret;
}

int weft_shm_dial(struct weft_transport *transport, const struct weft_listener *from,
		  const struct weft_addr *to, struct weft_hello *hello, void *owner,
		  struct weft_link **result)
{
	struct weft_shm *shm = weft_shm_of(transport);
	struct weft_shm_link *link;
	char name[WEFT_SHM_NAME];
	int fd;

	weft_shm_guard(shm);
	fd = weft_shm_socket_connect(weft_shm_name(shm, to, name));
	link = fd < 0 ? NULL : weft_shm_link_open(shm, fd);
	if (!link)
		return weft_shm_cause(fd);
	weft_shm_link_describe(link, hello);
	link->dial = *hello;
	link->base.owner = owner;
	*result = &link->base;
	return 0;
}

int weft_shm_accept(const struct weft_connreq *connreq, struct weft_hello *hello, void *owner,
		    struct weft_link **result)
{
	struct weft_shm_link *link = connreq->handle;
	int ret;

	weft_shm_link_describe(link, hello);
	ret = weft_shm_link_greet(link, hello, -1);
	if (ret)
		return weft_shm_cause(ret);
	link->base.owner = owner;
	*result = &link->base;
	return 0;
}

/* Reports a request, and sends the rejection if there is one. An inquiry has no link. */
static enum weft_rejection weft_shm_report_dial(struct weft_shm_listener *listener, int socket,
						struct weft_shm_link *link,
						const struct weft_shm_message *message)
{
	struct weft_hello reject =
		weft_listener_rejection(&listener->base, listener->session, WEFT_REJECT_NONE);
	const struct weft_connreq connreq = { .listener = &listener->base,
					      .handle = link,
					      .hello = message->bytes,
					      .hello_size = WEFT_HELLO_SIZE,
					      .reject = &reject };

	reject.rejection = weft_on_connreq(&connreq);
	if (reject.rejection && reject.rejection != WEFT_REJECT_TRANSPORT)
		weft_shm_send_hello(socket, &reject);
	return reject.rejection;
}

/*
 * Whether a dialer that has sent its greeting still waits for the answer. A dead one's dial must be
 * dropped: its successor's may have overtaken it, and this one would end that session.
 */
static bool weft_shm_dialer_waits(int socket)
{
	char byte;

	return weft_shm_socket_receive(socket, &byte, 1, NULL) == -EAGAIN;
}

/*
 * Takes over the socket on which a dial has come. All that can fail for want of resources is done
 * before the endpoint hears of it.
 */
static void weft_shm_take_dial(struct weft_shm_listener *listener, int socket,
			       const struct weft_shm_message *message)
{
	struct weft_greeting greeting;
	struct weft_shm_link *link;

	if (weft_shm_message_is(message, WEFT_HELLO_INQUIRY))
		weft_shm_report_dial(listener, socket, NULL, message);
	if (!weft_shm_message_decode(message, &greeting, WEFT_HELLO_DIAL) ||
	    !weft_shm_dialer_waits(socket)) {
		weft_shm_socket_close(socket);
		return;
	}
	link = weft_shm_link_open(weft_shm_of(listener->base.transport), socket);
	if (!link)
		return;
	if (weft_shm_link_map(link, message->files[1], greeting.ring_size, false) ||
	    weft_shm_link_meet(link, &greeting, message->files[0]) ||
	    weft_shm_report_dial(listener, socket, link, message))
		weft_shm_link_close(&link->base);
	else if (link->base.owner)
		weft_on_connected(&link->base, NULL, 0);
}

/* Takes over an accepted socket, and asks for its greeting. */
static void weft_shm_invite(struct weft_shm_listener *listener, int socket)
{
	struct weft_shm *shm = weft_shm_of(listener->base.transport);
	struct weft_shm_caller *caller =
		shm->caller_count < WEFT_SHM_CALLERS ? weft_os_alloc(sizeof(*caller)) : NULL;

	if (!caller) {
		weft_shm_socket_close(socket);
		return;
	}
	*caller = (struct weft_shm_caller){ .socket = { .kind = WEFT_SHM_CALLER, .fd = -1 },
					    .listener = listener };
	weft_list_append(&shm->callers, &caller->node);
	shm->caller_count++;
	if (weft_shm_socket_adopt(shm, &caller->socket, socket) ||
	    weft_shm_socket_send(socket, "", 1, NULL, 0))
		weft_shm_caller_free(shm, caller);
}

static void weft_shm_serve_caller(struct weft_shm *shm, struct weft_shm_caller *caller)
{
	struct weft_shm_listener *listener = caller->listener;
	struct weft_shm_message message;
	int socket = caller->socket.fd;

	weft_shm_message_read(&message, socket);
	if (message.size == -EAGAIN)
		return;
	weft_shm_set_remove(shm->set, socket);
	caller->socket.fd = -1;
	weft_shm_caller_free(shm, caller);
	weft_shm_take_dial(listener, socket, &message);
	weft_shm_message_fini(&message);
}

static void weft_shm_serve_listener(struct weft_shm *shm, struct weft_shm_listener *listener)
{
	int socket = 0;
	pid_t pid;

	for (int i = 0; i < WEFT_SHM_CM_BATCH; i++) {
		socket = weft_shm_socket_accept(listener->socket.fd);
		if (socket < 0)
			break;
		if (weft_shm_socket_is_ours(socket, &pid))
			weft_shm_invite(listener, socket);
		else
			weft_shm_socket_close(socket);
	}
	if (socket >= 0 || socket == -EAGAIN)
		return;
	/*
	 * Without a free file descriptor the dials would wait for ever. Closing the listener turns
	 * them away, to the core; if it cannot be opened again, later ones go there too.
	 */
	weft_shm_socket_end(shm, &listener->socket);
	weft_shm_listener_bind(shm, listener);
}

static void weft_shm_take_invitation(struct weft_shm_link *link)
{
	char invitation;
	ssize_t size = weft_shm_socket_receive(link->socket.fd, &invitation, 1, NULL);
	int ret = -ECONNRESET;

	if (size == -EAGAIN)
		return;
	link->is_invited = true;
	if (size > 0 && link->dial.kind == WEFT_HELLO_INQUIRY)
		ret = weft_shm_send_hello(link->socket.fd, &link->dial);
	else if (size > 0)
		ret = weft_shm_offer_segment(link);
	if (ret)
		weft_on_not_connected(&link->base, weft_shm_cause(ret), NULL, 0);
}

static void weft_shm_take_answer(struct weft_shm_link *link)
{
	struct weft_shm_message message;
	struct weft_greeting greeting;
	bool accepted;

	weft_shm_message_read(&message, link->socket.fd);
	accepted = link->segment &&
		   weft_shm_message_decode(&message, &greeting, WEFT_HELLO_ACCEPT) &&
		   !weft_shm_link_meet(link, &greeting, message.files[0]);
	weft_shm_message_fini(&message);
	if (accepted)
		weft_on_connected(&link->base, message.bytes, WEFT_HELLO_SIZE);
	else if (message.size != -EAGAIN)
		weft_on_not_connected(&link->base, FI_WEFT_BROKEN, message.bytes,
				      (size_t)weft_max(message.size, 0));
}

/* Takes the knocks on an established link's socket, or its end. */
static void weft_shm_take_knocks(struct weft_shm_link *link)
{
	ssize_t size = 1;
	char knock;

	for (int i = 0; i < WEFT_SHM_CM_BATCH && size > 0; i++)
		size = weft_shm_socket_receive(link->socket.fd, &knock, 1, NULL);
	if (size > 0 || size == -EAGAIN) {
		weft_shm_link_watch(link);
		return;
	}
	/* The peer's last packets, such as its goodbye, outlive it. */
	weft_shm_link_drain(link);
	if (!link->base.owner)
		return;
	weft_shm_link_fail(link, weft_cause_make(FI_WEFT_BROKEN, 0, ECONNRESET));
	weft_on_link_failed(&link->base);
}

static void weft_shm_serve_link(struct weft_shm_link *link)
{
	if (!link->base.owner)
		return;
	if (link->base.established)
		weft_shm_take_knocks(link);
	else if (link->is_invited)
		weft_shm_take_answer(link);
	else
		weft_shm_take_invitation(link);
}

size_t weft_shm_poll_connections(struct weft_transport *transport)
{
	struct weft_shm *shm = weft_shm_of(transport);
	void *ready[WEFT_SHM_READY];
	size_t count = shm->set < 0 ? 0 : weft_shm_set_ready(shm->set, ready);

	shm->reporting = true;
	for (size_t i = 0; i < count; i++) {
		struct weft_shm_socket *socket = ready[i];

		if (socket->kind == WEFT_SHM_LISTENER)
			weft_shm_serve_listener(
				shm, weft_owner(socket, struct weft_shm_listener, socket));
		else if (socket->kind == WEFT_SHM_CALLER)
			weft_shm_serve_caller(shm,
					      weft_owner(socket, struct weft_shm_caller, socket));
		else
			weft_shm_serve_link(weft_owner(socket, struct weft_shm_link, socket));
	}
	shm->reporting = false;
	weft_shm_free_closed(shm);
	return count;
}
