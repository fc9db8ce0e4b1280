/* What this host's loopback interface can do. */
#ifndef API_LOOPBACK_H
#define API_LOOPBACK_H

#include <netinet/in.h>
#include <stdbool.h>
#include <unistd.h>

static inline bool has_ipv6_loopback(void)
{
	struct sockaddr_in6 address = { .sin6_family = AF_INET6, .sin6_addr = in6addr_loopback };
	int fd = socket(AF_INET6, SOCK_STREAM, 0);
	bool bound = fd >= 0 && !bind(fd, (struct sockaddr *)&address, sizeof(address));

	if (fd >= 0)
		close(fd);
	return bound;
}

#endif
