#include "control.h"

#include <endian.h>
#include <err.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "catalog.h"
#include "system.h"

/* "weftb" and a version, which changes with the messages or with any test's choreography. */
#define PROTOCOL 0x7765667462000003ULL

enum {
	SOCKET_TIMEOUT_SECONDS = 10,
	REDIAL_MICROSECONDS = 100000
};

int control_send(int fd, const struct message *message)
{
	struct message wire = *message;

	wire.kind = htobe64(wire.kind);
	wire.value = htobe64(wire.value);
	return send(fd, &wire, sizeof(wire), MSG_NOSIGNAL) == sizeof(wire) ? 0 : -1;
}

int control_send_value(int fd, uint64_t value)
{
	return control_send(fd, &(struct message){ .kind = MESSAGE_VALUE, .value = value });
}

int control_receive(int fd, struct message *message, int flags)
{
	if (recv(fd, message, sizeof(*message), flags | MSG_WAITALL) != sizeof(*message))
		return -1;
	message->kind = be64toh(message->kind);
	message->value = be64toh(message->value);
	message->text[TEXT_SIZE - 1] = '\0';
	return 0;
}

bool control_ready(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, timeout_ms) > 0;
}

int control_send_job(int fd, const struct job *job, unsigned group)
{
	struct message test = { .kind = MESSAGE_JOB, .value = PROTOCOL };
	struct message provider = { .kind = MESSAGE_VALUE, .value = job->bare };

	snprintf(test.text, TEXT_SIZE, "%s", job->test->name);
	memcpy(provider.text, job->provider, TEXT_SIZE);
	if (control_send(fd, &test) || control_send(fd, &provider) ||
	    control_send_value(fd, job->time_ms) || control_send_value(fd, job->deadline_ms) ||
	    control_send_value(fd, job->steps.count))
		return -1;
	for (size_t i = 0; i < job->steps.count; i++)
		if (control_send_value(fd, job->steps.at[i]))
			return -1;
	return control_send_value(fd, group);
}

static int receive_between(int fd, uint64_t least, uint64_t most, uint64_t *value)
{
	struct message message;

	if (control_receive(fd, &message, 0) || message.value < least || message.value > most)
		return -1;
	*value = message.value;
	return 0;
}

int control_receive_job(int fd, const struct message *first, struct job *job, unsigned *group)
{
	struct message provider;
	uint64_t value;

	job->test = test_find(first->text);
	if (first->value != PROTOCOL || !job->test || job->test->one_process ||
	    control_receive(fd, &provider, 0))
		return -1;
	job->bare = provider.value;
	job->hardware = false;
	memcpy(job->provider, provider.text, TEXT_SIZE);
	if (receive_between(fd, 1, MAX_MILLISECONDS, &job->time_ms) ||
	    receive_between(fd, 1, MAX_MILLISECONDS, &job->deadline_ms) ||
	    receive_between(fd, 1, MAX_STEPS, &value))
		return -1;
	job->steps.count = value;
	for (size_t i = 0; i < job->steps.count; i++)
		if (receive_between(fd, axes[job->test->axis].least, axes[job->test->axis].most,
				    &job->steps.at[i]))
			return -1;
	if (receive_between(fd, 0, job_groups(job) - 1, &value))
		return -1;
	*group = (unsigned)value;
	return 0;
}

/* The send timeout bounds connect as well. */
static void tune(int fd)
{
	const struct timeval timeout = { .tv_sec = SOCKET_TIMEOUT_SECONDS };
	const int on = 1;

	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
}

static int start_listening(int fd, const struct addrinfo *address)
{
	const int on = 1;

	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	return bind(fd, address->ai_addr, address->ai_addrlen) || listen(fd, MAX_GROUPS);
}

static int start_dialling(int fd, const struct addrinfo *address)
{
	tune(fd);
	return connect(fd, address->ai_addr, address->ai_addrlen);
}

typedef int (*socket_starter)(int fd, const struct addrinfo *address);

static int try_addresses(const struct addrinfo *address, socket_starter start, int *error)
{
	for (; address; address = address->ai_next) {
		int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

		if (fd >= 0 && !start(fd, address))
			return fd;
		*error = errno;
		if (fd >= 0)
			close(fd);
	}
	return -1;
}

static int open_socket(const char *host, const char *port, socket_starter start, double patience)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	double deadline = now() + patience;
	struct addrinfo *addresses;
	int fd, error = getaddrinfo(host, port, &hints, &addresses);

	if (error) {
		warnx("cannot resolve %s: %s", host, gai_strerror(error));
		return -1;
	}
	while ((fd = try_addresses(addresses, start, &error)) < 0 && now() < deadline)
		usleep(REDIAL_MICROSECONDS);
	freeaddrinfo(addresses);
	if (fd < 0)
		warnx("cannot %s %s port %s: %s",
		      start == start_listening ? "listen on" : "reach a server at", host, port,
		      strerror(error));
	return fd;
}

int control_listen(const char *host, const char *port)
{
	return open_socket(host, port, start_listening, 0);
}

int control_dial(const char *host, const char *port, double patience)
{
	return open_socket(host, port, start_dialling, patience);
}

int control_accept(int listener)
{
	int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

	if (fd < 0)
		warn("accept");
	else
		tune(fd);
	return fd;
}

int control_local_name(int fd, char *host, char *port)
{
	struct sockaddr_storage address;
	socklen_t length = sizeof(address);

	if (getsockname(fd, (struct sockaddr *)&address, &length) ||
	    getnameinfo((struct sockaddr *)&address, length, host, TEXT_SIZE, port, TEXT_SIZE,
			NI_NUMERICHOST | NI_NUMERICSERV))
		return -1;
	return 0;
}
