#include "place.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <sched.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "words.h"

static void add_address(struct place *place, const struct sockaddr *address)
{
	const void *bytes = &((const struct sockaddr_in *)address)->sin_addr;

	if (address->sa_family == AF_INET6)
		bytes = &((const struct sockaddr_in6 *)address)->sin6_addr;
	if (place->address_count < PLACE_ADDRESSES &&
	    inet_ntop(address->sa_family, bytes, place->addresses[place->address_count],
		      INET6_ADDRSTRLEN))
		place->address_count++;
}

static void describe_here(struct place *place)
{
	struct ifaddrs *all;

	*place = (struct place){ .socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0) };
	if (place->socket < 0)
		place->socket = -errno;
	gethostname(place->host, sizeof(place->host) - 1);
	if (getifaddrs(&all))
		return;
	for (const struct ifaddrs *one = all; one; one = one->ifa_next) {
		if (one->ifa_addr && !(one->ifa_flags & IFF_LOOPBACK))
			add_address(place, one->ifa_addr);
	}
	freeifaddrs(all);
}

/* Returns 0 or a negative error. */
static int enter(pid_t pid, const char *kind)
{
	int space, error;

	if (!process_is_elsewhere(pid, kind))
		return 0;
	space = open(say("/proc/%d/ns/%s", pid, kind).text, O_RDONLY | O_CLOEXEC);
	if (space < 0)
		return -errno;
	error = setns(space, 0) ? -errno : 0;
	close(space);
	return error;
}

/* Root needs no user namespace. Others get their rights from that of a container of their own. */
static void describe_there(pid_t pid, struct place *place)
{
	int error;

	if (geteuid())
		enter(pid, "user");
	enter(pid, "uts");
	error = enter(pid, "net");
	describe_here(place);
	if (error) {
		place->socket = error;
		place->address_count = 0;
	}
}

/* Sends or receives a place, with its socket. Returns whether that worked. */
static bool pass(int channel, struct place *place, bool sends)
{
	_Alignas(struct cmsghdr) char bytes[CMSG_SPACE(sizeof(int))] = { 0 };
	struct iovec iov = { place, sizeof(*place) };
	struct msghdr message = { .msg_iov = &iov,
				  .msg_iovlen = 1,
				  .msg_control = bytes,
				  .msg_controllen = sizeof(bytes) };
	struct cmsghdr *control = CMSG_FIRSTHDR(&message);

	if (sends) {
		*control = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof(int)),
					     .cmsg_level = SOL_SOCKET,
					     .cmsg_type = SCM_RIGHTS };
		memcpy(CMSG_DATA(control), &place->socket, sizeof(int));
		message.msg_controllen = place->socket < 0 ? 0 : sizeof(bytes);
		return sendmsg(channel, &message, 0) > 0;
	}
	if (recvmsg(channel, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT) != sizeof(*place))
		return false;
	if (message.msg_controllen)
		memcpy(&place->socket, CMSG_DATA(control), sizeof(int));
	return message.msg_controllen || place->socket < 0;
}

void place_visit(pid_t pid, struct place *place)
{
	int channel[2];
	pid_t child;

	if (!process_is_elsewhere(pid, "net") && !process_is_elsewhere(pid, "uts")) {
		describe_here(place);
		return;
	}
	*place = (struct place){ .socket = -EMFILE };
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channel))
		return;
	child = fork();
	if (!child) {
		describe_there(pid, place);
		_exit(!pass(channel[1], place, true));
	}
	while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
		;
	if (!pass(channel[0], place, false))
		*place = (struct place){ .socket = -EAGAIN };
	close(channel[0]);
	close(channel[1]);
}
