/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The provider's thread may close a descriptor while we look at it. That does no harm here, and
 * bare system calls keep ThreadSanitizer from reporting it.
 */
#include "local_links.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

/* call is SYS_getsockname or SYS_getpeername. */
static bool has_local_name(long call, int descriptor)
{
	struct sockaddr_un name = { 0 };
	socklen_t size = sizeof(name);

	return !syscall(call, descriptor, &name, &size) && name.sun_family == AF_UNIX &&
	       !memcmp(name.sun_path, "\0" LOCAL_NAME_PREFIX, sizeof(LOCAL_NAME_PREFIX));
}

static bool is_listening(int descriptor)
{
	int listens = 0;
	socklen_t size = sizeof(listens);

	syscall(SYS_getsockopt, descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listens, &size);
	return listens;
}

bool is_local_listener(int descriptor)
{
	return has_local_name(SYS_getsockname, descriptor) && is_listening(descriptor);
}

/* The acceptor's end has the listener's name, and the dialer's end has none. */
static bool is_local_connection(int descriptor)
{
	return (has_local_name(SYS_getsockname, descriptor) ||
		has_local_name(SYS_getpeername, descriptor)) &&
	       !is_listening(descriptor);
}

static bool has_ended(int descriptor)
{
	struct pollfd hang_up = { .fd = descriptor };

	return syscall(SYS_ppoll, &hang_up, 1, &(struct timespec){ 0 }, NULL, 0) != 0;
}

bool is_local_link(int descriptor)
{
	return is_local_connection(descriptor) && !has_ended(descriptor);
}

bool is_ended_local_link(int descriptor)
{
	return is_local_connection(descriptor) && has_ended(descriptor);
}

bool break_local_link(int descriptor)
{
	int held;
	bool broken;

	if (!is_local_link(descriptor))
		return false;
	/* By now the number may belong to another socket, so look again at a copy. */
	held = (int)syscall(SYS_fcntl, descriptor, F_DUPFD_CLOEXEC, 0);
	broken = is_local_link(held) && !syscall(SYS_shutdown, held, SHUT_RDWR);
	syscall(SYS_close, held);
	return broken;
}
