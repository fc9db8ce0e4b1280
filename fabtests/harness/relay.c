#include "relay.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "script.h"

/* The tcp core's framing, which is the same from libfabric 1.17 to 2.6. */
#define CONTROL_HEADER 32 /* before a hello, whose length is at offset 2, in network order */
#define BASE_HEADER 16
#define OPERATION_AT 1
#define HEADER_SIZE_AT 6
#define MESSAGE_SIZE_AT 8
#define OPERATION_SEND 0
#define OPERATION_READ 2
#define OPERATION_READ_REPLY 3

/* A packet's header, a frame's head, a tag and CQ data. */
#define PACKET_START 40
#define MOST_STREAMS 64
#define BUFFER_SIZE (256 * KIB)

/* One direction of a connection. The other is streams[index ^ 1]. */
struct stream {
	int from, to;
	unsigned sender;
	bool is_greeted;
	uint8_t *bytes;
	size_t passed, scanned, filled; /* offsets in bytes, in this order */
	size_t left;        /* bytes of the present message that are yet to be scanned */
	bool is_armed;      /* one of those is to be damaged: */
	size_t flip_before; /* the last but so many bits */
	enum relay_target target;
};

static struct {
	pthread_mutex_t lock; /* for the plan and the tally */
	struct relay_plan plan;
	struct relay_tally tally;
	unsigned flips;
	int listeners[2]; /* each stands for one actor */
	union address actors[2], own;
	struct stream streams[MOST_STREAMS];
} relay = { .lock = PTHREAD_MUTEX_INITIALIZER };

/* Perhaps aims at a bit between two offsets of the message that begins now. */
static void aim(struct stream *stream, enum relay_target target, size_t start, size_t end)
{
	if (stream->is_armed || start >= end || !random_permille(relay.plan.permille[target]))
		return;
	stream->is_armed = true;
	stream->target = target;
	stream->flip_before = 8 * (stream->left - start) - 1 - random_below(8 * (end - start));
}

/* Reads the header of the next message, as it was sent. False if that has not all come. */
static bool begin_message(struct stream *stream)
{
	const uint8_t *header = stream->bytes + stream->scanned;
	uint64_t size;

	if (stream->filled - stream->scanned < BASE_HEADER)
		return false;
	if (!stream->is_greeted) {
		stream->is_greeted = true;
		stream->left = CONTROL_HEADER + (size_t)(header[2] << 8 | header[3]);
		aim(stream, IN_HELLO, CONTROL_HEADER, stream->left);
		return true;
	}
	memcpy(&size, header + MESSAGE_SIZE_AT, sizeof(size));
	require(size >= header[HEADER_SIZE_AT] && size <= 16 * MIB, "cannot follow the core");
	stream->left = size;
	aim(stream, IN_CORE_HEADER, 0, header[HEADER_SIZE_AT]);
	if (header[OPERATION_AT] == OPERATION_READ)
		aim(stream, IN_READ_REQUEST, BASE_HEADER, size);
	if (header[OPERATION_AT] == OPERATION_READ_REPLY)
		aim(stream, IN_READ, header[HEADER_SIZE_AT], size);
	if (header[OPERATION_AT] == OPERATION_SEND) {
		size_t payload = MIN((size_t)header[HEADER_SIZE_AT] + PACKET_START, size);

		aim(stream, IN_HEADER, header[HEADER_SIZE_AT], payload);
		aim(stream, IN_PAYLOAD, payload, size);
	}
	return true;
}

static void flip(struct stream *stream)
{
	stream->is_armed = false;
	if (!relay.plan.permille[stream->target] ||
	    (relay.plan.limit && relay.flips == relay.plan.limit))
		return;
	stream->bytes[stream->scanned + stream->left - 1 - stream->flip_before / 8] ^=
		(uint8_t)(1 << stream->flip_before % 8);
	relay.tally.flips[stream->sender][stream->target]++;
	relay.flips++;
}

static void scan(struct stream *stream)
{
	pthread_mutex_lock(&relay.lock);
	while (stream->scanned < stream->filled && (stream->left || begin_message(stream))) {
		size_t size = MIN(stream->left, stream->filled - stream->scanned);

		if (stream->is_armed && stream->flip_before / 8 >= stream->left - size)
			flip(stream);
		stream->scanned += size;
		stream->left -= size;
	}
	pthread_mutex_unlock(&relay.lock);
}

/* Reads, or passes on what has been read. Returns false when the connection has ended. */
static bool move(struct stream *stream)
{
	ssize_t size;

	if (stream->passed == stream->scanned) {
		stream->filled -= stream->scanned;
		memmove(stream->bytes, stream->bytes + stream->scanned, stream->filled);
		stream->passed = stream->scanned = 0;
		size = recv(stream->from, stream->bytes + stream->filled,
			    BUFFER_SIZE - stream->filled, MSG_DONTWAIT);
		if (size <= 0)
			return size && errno == EAGAIN;
		stream->filled += (size_t)size;
		scan(stream);
	}
	size = send(stream->to, stream->bytes + stream->passed, stream->scanned - stream->passed,
		    MSG_DONTWAIT | MSG_NOSIGNAL);
	stream->passed += (size_t)MAX(size, 0);
	return size >= 0 || errno == EAGAIN;
}

static void close_stream(struct stream *stream)
{
	close(stream->from);
	free(stream->bytes);
	stream->bytes = NULL;
}

static int open_socket(const union address *address)
{
	int on = 1, descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	must_system(descriptor);
	must_system(setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)));
	must_system(bind(descriptor, &address->any, address_size(address)));
	return descriptor;
}

static void take_dial(unsigned callee)
{
	const union address *address = &relay.actors[callee];
	int near = accept4(relay.listeners[callee], NULL, NULL, SOCK_CLOEXEC), far;
	struct stream *pair = relay.streams;

	if (near < 0)
		return;
	while (pair < relay.streams + MOST_STREAMS && pair->bytes)
		pair += 2;
	far = open_socket(&relay.own);
	if (pair == relay.streams + MOST_STREAMS ||
	    connect(far, &address->any, address_size(address))) {
		close(near);
		close(far);
		return;
	}
	pair[0] = (struct stream){ near, far, !callee, .bytes = allocate(BUFFER_SIZE) };
	pair[1] = (struct stream){ far, near, callee, .bytes = allocate(BUFFER_SIZE) };
}

static struct pollfd awaited_by(const struct stream *stream)
{
	if (!stream->bytes)
		return (struct pollfd){ .fd = -1 };
	return stream->passed == stream->scanned ? (struct pollfd){ stream->from, POLLIN, 0 }
						 : (struct pollfd){ stream->to, POLLOUT, 0 };
}

static void *serve(void *unused)
{
	for (;;) {
		struct pollfd waits[MOST_STREAMS + 2], *dials = waits + MOST_STREAMS;

		for (size_t i = 0; i < MOST_STREAMS; i++)
			waits[i] = awaited_by(&relay.streams[i]);
		for (unsigned i = 0; i < 2; i++)
			dials[i] = (struct pollfd){ relay.listeners[i], POLLIN, 0 };
		poll(waits, COUNT_OF(waits), -1);
		for (size_t i = 0; i < MOST_STREAMS; i++) {
			if (!waits[i].revents || !relay.streams[i].bytes || move(&relay.streams[i]))
				continue;
			close_stream(&relay.streams[i]);
			close_stream(&relay.streams[i ^ 1]);
		}
		for (unsigned i = 0; i < 2; i++) {
			if (dials[i].revents)
				take_dial(i);
		}
	}
	return NULL;
}

void relay_start(struct actor *const pair[2], const struct relay_plan *plan)
{
	pthread_t thread;

	relay.plan = *plan;
	/* A loopback address that no other process has, so that the actors' ports are free there.
	 */
	relay.own = address_make(0x7f800000 | ((uint32_t)getpid() & 0x3fffff), 0);
	for (unsigned i = 0; i < 2; i++) {
		struct actor seen = { .rank = pair[i]->rank, .address = relay.own };

		relay.actors[i] = pair[i]->address;
		address_set_port(&seen.address, address_port(&pair[i]->address));
		relay.listeners[i] = open_socket(&seen.address);
		must_system(listen(relay.listeners[i], MOST_STREAMS));
		make_known(pair[!i], &seen);
	}
	check(!pthread_create(&thread, NULL, serve, NULL));
	check(!pthread_detach(thread));
}

struct relay_tally relay_calm(void)
{
	struct relay_tally tally;

	pthread_mutex_lock(&relay.lock);
	relay.plan = (struct relay_plan){ 0 };
	tally = relay.tally;
	pthread_mutex_unlock(&relay.lock);
	return tally;
}
