/*
 * Where a process is. An abstract socket can be reached only from its own network namespace, so for
 * a process in a container a child of ours goes there and makes our socket.
 */
#ifndef TOP_PLACE_H
#define TOP_PLACE_H

#include <limits.h>
#include <netinet/in.h>

#include "processes.h"

#define PLACE_ADDRESSES 32

struct place {
	int socket; /* for datagrams, and not yet bound; or a negative error */
	char host[HOST_NAME_MAX + 1];
	size_t address_count;
	char addresses[PLACE_ADDRESSES][INET6_ADDRSTRLEN]; /* of the host, but for loopback */
};

/* The caller closes the socket. */
void place_visit(pid_t pid, struct place *place);

#endif
