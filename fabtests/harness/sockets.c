#include "sockets.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"

const char *address_host(void)
{
	const char *host = getenv("WEFT_TEST_ADDRESS");

	return host ? host : "127.0.0.1";
}

union address address_parse(const char *host, unsigned port)
{
	union address v4 = { .v4 = { .sin_family = AF_INET, .sin_port = htons(port) } };
	union address v6 = { .v6 = { .sin6_family = AF_INET6, .sin6_port = htons(port) } };

	if (inet_pton(AF_INET, host, &v4.v4.sin_addr) == 1)
		return v4;
	require(inet_pton(AF_INET6, host, &v6.v6.sin6_addr) == 1, "%s is no IP address", host);
	return v6;
}

socklen_t address_size(const union address *address)
{
	return address->any.sa_family == AF_INET ? sizeof(address->v4) : sizeof(address->v6);
}

unsigned address_port(const union address *address)
{
	return ntohs(address->any.sa_family == AF_INET ? address->v4.sin_port
						       : address->v6.sin6_port);
}

const char *address_text(const union address *address)
{
	static char text[INET6_ADDRSTRLEN + 8];
	char host[INET6_ADDRSTRLEN];
	bool v4 = address->any.sa_family == AF_INET;

	inet_ntop(address->any.sa_family,
		  v4 ? (const void *)&address->v4.sin_addr : &address->v6.sin6_addr, host,
		  sizeof(host));
	snprintf(text, sizeof(text), v4 ? "%s:%u" : "[%s]:%u", host, address_port(address));
	return text;
}

static int open_socket(const union address *address)
{
	int descriptor = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	must_system(descriptor);
	return descriptor;
}

int address_reserve(union address *address)
{
	socklen_t size = sizeof(*address);
	int holder, yes = 1;

	*address = address_parse(address_host(), 0);
	holder = open_socket(address);
	must_system(bind(holder, &address->any, address_size(address)));
	must_system(getsockname(holder, &address->any, &size));
	must_system(setsockopt(holder, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)));
	return holder;
}

int sockets_dial(const union address *address)
{
	int descriptor = open_socket(address);

	must_system(connect(descriptor, &address->any, address_size(address)));
	return descriptor;
}

/*
 * The provider's thread may close a descriptor while we look at it. That does no harm here, and
 * bare system calls keep ThreadSanitizer from reporting it.
 */
static int state_of(long descriptor)
{
	struct tcp_info info = { 0 };
	socklen_t size = sizeof(info);

	syscall(SYS_getsockopt, descriptor, IPPROTO_TCP, TCP_INFO, &info, &size);
	return info.tcpi_state;
}

static bool established(long descriptor)
{
	return state_of(descriptor) == TCP_ESTABLISHED;
}

/*
 * Linux sends a reset to the far end, and fails the next call at this end with ECONNRESET. The
 * shutdown makes this end readable as well, as a reset from the wire would.
 */
static bool reset(long descriptor)
{
	struct sockaddr nowhere = { .sa_family = AF_UNSPEC };

	if (!established(descriptor) || syscall(SYS_connect, descriptor, &nowhere, sizeof(nowhere)))
		return false;
	syscall(SYS_shutdown, descriptor, SHUT_RDWR);
	return true;
}

static bool close_listener(long descriptor)
{
	return state_of(descriptor) == TCP_LISTEN && !close((int)descriptor);
}

static unsigned count_descriptors(bool (*counts)(long descriptor))
{
	DIR *directory = opendir("/proc/self/fd");
	const struct dirent *entry;
	unsigned count = 0;

	require_that(directory);
	while ((entry = readdir(directory))) {
		long descriptor = strtol(entry->d_name, NULL, 10);

		count += descriptor > STDERR_FILENO && counts(descriptor);
	}
	closedir(directory);
	return count;
}

unsigned sockets_count(void)
{
	return count_descriptors(established);
}

unsigned sockets_reset(void)
{
	return count_descriptors(reset);
}

void sockets_close_listeners(void)
{
	require_that(count_descriptors(close_listener) > 0);
}
