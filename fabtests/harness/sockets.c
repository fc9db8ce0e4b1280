#include "sockets.h"

#include <dirent.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/check.h"
#include "support/local_links.h"

int sockets_dial(const union address *address)
{
	int descriptor = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	must_system(descriptor);
	must_system(connect(descriptor, &address->any, address_size(address)));
	return descriptor;
}

/*
 * The provider's thread may close a descriptor while we look at it. That does no harm here, and
 * bare system calls keep ThreadSanitizer from reporting it.
 */
static int state_of(int descriptor)
{
	struct tcp_info info = { 0 };
	socklen_t size = sizeof(info);

	syscall(SYS_getsockopt, descriptor, IPPROTO_TCP, TCP_INFO, &info, &size);
	return info.tcpi_state;
}

static bool established(int descriptor)
{
	return state_of(descriptor) == TCP_ESTABLISHED;
}

/*
 * Linux sends a reset to the far end, and fails the next call at this end with ECONNRESET. The
 * shutdown makes this end readable as well, as a reset from the wire would.
 */
static bool reset(int descriptor)
{
	struct sockaddr nowhere = { .sa_family = AF_UNSPEC };

	if (!established(descriptor) || syscall(SYS_connect, descriptor, &nowhere, sizeof(nowhere)))
		return false;
	syscall(SYS_shutdown, descriptor, SHUT_RDWR);
	return true;
}

static bool close_listener(int descriptor)
{
	return (state_of(descriptor) == TCP_LISTEN || is_local_listener(descriptor)) &&
	       !close(descriptor);
}

static bool stop_deferring(int descriptor)
{
	return state_of(descriptor) == TCP_LISTEN &&
	       !setsockopt(descriptor, IPPROTO_TCP, TCP_DEFER_ACCEPT, &(int){ 0 }, sizeof(int));
}

static unsigned count_descriptors(bool (*counts)(int descriptor))
{
	DIR *directory = opendir("/proc/self/fd");
	const struct dirent *entry;
	unsigned count = 0;

	check(directory);
	while ((entry = readdir(directory))) {
		int descriptor = (int)strtol(entry->d_name, NULL, 10);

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

unsigned sockets_count_local(void)
{
	return count_descriptors(is_local_link);
}

unsigned sockets_reset_local(void)
{
	return count_descriptors(break_local_link);
}

void sockets_accept_at_once(void)
{
	check(count_descriptors(stop_deferring) > 0);
}

void sockets_close_listeners(void)
{
	check(count_descriptors(close_listener) > 0);
}
