#include "partner.h"

#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

struct actor *own, partner;
static int connection = -1;

static const char *setting(const char *name)
{
	const char *value = getenv(name);

	if (!value)
		skip("runs only under util/run card");
	return value;
}

/* The timeouts bound accept and connect as well. */
static int open_socket(const union address *address)
{
	const struct timeval patience = { .tv_sec = (time_t)WAIT_SECONDS };
	const int on = 1, fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	must_system(fd);
	must_system(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)));
	must_system(setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)));
	must_system(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)));
	must_system(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)));
	return fd;
}

static void await_partner(const union address *place)
{
	int listener = open_socket(place);

	require(!bind(listener, &place->any, address_size(place)) && !listen(listener, 1),
		"cannot listen at %s: %m", address_text(place));
	connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	require(connection >= 0, "the other host never came to %s: %m", address_text(place));
	close(listener);
}

static void dial_partner(const union address *place)
{
	for (double limit = now() + WAIT_SECONDS;; nap(0.05)) {
		connection = open_socket(place);
		if (!connect(connection, &place->any, address_size(place)))
			return;
		require(now() < limit, "cannot reach the other host at %s: %m",
			address_text(place));
		close(connection);
	}
}

static void swap(const void *ours, void *theirs, size_t size)
{
	require(send(connection, ours, size, MSG_NOSIGNAL) == (ssize_t)size &&
			recv(connection, theirs, size, MSG_WAITALL) == (ssize_t)size,
		"the case has failed or stalled on the other host");
}

void partner_join(void)
{
	unsigned rank = strcmp(setting("WEFT_TEST_RANK"), "0") != 0;
	union address place = address_parse(setting("WEFT_TEST_MEETING"),
					    (uint16_t)strtoul(setting("WEFT_TEST_PORT"), NULL, 10));
	union address address = address_parse(local_address(), 0);

	if (rank)
		await_partner(&place);
	else
		dial_partner(&place);
	/* The reservation lasts as long as the case, so that a successor finds the port free. */
	address_reserve(&address);
	partner.rank = !rank;
	swap(&address, &partner.address, sizeof(address));
	own = actor_start_at(rank, &address);
	open_endpoint(own, &(struct node_options){ .window = true });
	make_known(own, &partner);
	partner_meet();
}

void partner_meet(void)
{
	char token = 0;

	actor_await(own);
	swap(&token, &token, sizeof(token));
}
