/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Resets the job's own connections while messages are in flight: local links, and TCP connections.
 * The ranks must share a host. A TCP connection is between ranks, and not to the launcher, if a
 * rank listens on one of its ports. The launch script confirms from the provider's counters that
 * the provider's connections broke.
 */
#include "job.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/local_links.h"

#define RESETS 10
#define BURST 32
#define DESCRIPTORS 1024
#define PORTS 65536

static int port_of(int fd, bool remote)
{
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} address = { .v6 = { 0 } };
	socklen_t length = sizeof(address);

	if (remote ? getpeername(fd, &address.any, &length)
		   : getsockname(fd, &address.any, &length))
		return 0;
	if (address.any.sa_family == AF_INET)
		return ntohs(address.v4.sin_port);
	return address.any.sa_family == AF_INET6 ? ntohs(address.v6.sin6_port) : 0;
}

static uint8_t *gather_listening_ports(void)
{
	uint8_t *listening = allocate(PORTS);

	for (int fd = 0; fd < DESCRIPTORS; fd++) {
		socklen_t length = sizeof(int);
		int accepts;

		if (!getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &accepts, &length) && accepts)
			listening[port_of(fd, false)] = 1;
	}
	listening[0] = 0;
	MPI_Allreduce(MPI_IN_PLACE, listening, PORTS, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
	return listening;
}

/*
 * Connecting to AF_UNSPEC drops what is queued in both directions and sends a reset. The shutdown
 * makes this end readable, as a reset from the wire would.
 */
static int reset_if_between_ranks(int fd, const uint8_t *listening)
{
	const struct sockaddr nowhere = { .sa_family = AF_UNSPEC };
	int remote = port_of(fd, true), failed;

	if (!remote || !(listening[remote] || listening[port_of(fd, false)]))
		return 0;
	failed = connect(fd, &nowhere, sizeof(nowhere));
	return !shutdown(fd, SHUT_RDWR) || !failed;
}

static int reset_connections(const uint8_t *listening)
{
	int count = 0;

	for (int fd = 0; fd < DESCRIPTORS; fd++) {
		/* The provider's thread may close and reuse the number at any time. */
		int held = dup(fd);

		if (held < 0)
			continue;
		count += break_local_link(held) || reset_if_between_ranks(held, listening);
		close(held);
	}
	return count;
}

/*
 * A local link's rings work on until the provider next looks at its socket. That can be several
 * rounds later, whose resets would find no connection.
 */
static void await_closing_of_local_links(void)
{
	double limit = MPI_Wtime() + 60;
	int found;

	for (int fd = 0; fd < DESCRIPTORS; fd++) {
		while (is_ended_local_link(fd)) {
			check(MPI_Wtime() < limit);
			MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
		}
	}
}

static size_t burst_size(int index)
{
	return (size_t)2 << (index * 7 % 20);
}

static void burst_with_reset(const struct job *job, int round, const uint8_t *listening)
{
	MPI_Request receives[BURST], sends[BURST];
	void *in[BURST], *out[BURST];

	for (int i = 0; i < BURST; i++) {
		in[i] = allocate(burst_size(i));
		out[i] = pattern_alloc(burst_size(i), job->rank, round * BURST + i);
		MPI_Irecv(in[i], burst_size(i), MPI_BYTE, job->previous, 0, MPI_COMM_WORLD,
			  &receives[i]);
	}
	for (int i = 0; i < BURST; i++) {
		MPI_Isend(out[i], burst_size(i), MPI_BYTE, job->next, 0, MPI_COMM_WORLD, &sends[i]);
		if (i == BURST / 2 + round && job->rank == round % job->ranks) {
			MPI_Wait(&receives[0], MPI_STATUS_IGNORE);
			check(reset_connections(listening) > 0);
			await_closing_of_local_links();
		}
	}
	MPI_Waitall(BURST, receives, MPI_STATUSES_IGNORE);
	MPI_Waitall(BURST, sends, MPI_STATUSES_IGNORE);
	for (int i = 0; i < BURST; i++) {
		pattern_check(in[i], burst_size(i), pattern_of(job->previous, round * BURST + i));
		free(in[i]);
		free(out[i]);
	}
}

void part_resets(const struct job *job)
{
	uint8_t *listening = gather_listening_ports();

	for (int round = 0; round < RESETS; round++) {
		burst_with_reset(job, round, listening);
		MPI_Barrier(MPI_COMM_WORLD);
	}
	free(listening);
}
