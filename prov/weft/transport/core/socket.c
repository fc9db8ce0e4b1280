#include "transport/core/socket.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rdma/fi_cm.h>

#include "diag/log.h"
#include "wire/addr.h"

/* A search for a socket checks, after this many file descriptors, that it is still connected. */
#define WEFT_SEARCH_STRIDE 256
/* The fewest sockets that a core serves in one pass. */
#define WEFT_CORE_PASS 64
#define WEFT_POLL_SET_SEARCH (1L << 20)
#define WEFT_HELLO_TIMEOUT_SECONDS 10
/* The tcp cores put a header of this size before a hello, with the hello's size at that offset. */
#define WEFT_CORE_HEADER 32
#define WEFT_CORE_HEADER_SIZE_AT 2
/* Offsets in a TCP header. */
#define WEFT_TCP_LENGTH_AT 12
#define WEFT_TCP_FLAGS_AT 13

struct weft_socket_names {
	union weft_sockaddr local, remote;
	struct fid_ep *ep; /* NULL for a listener, which has no remote name */
};

static bool weft_core_has_sockets(const struct weft_core *core)
{
	return !core->traits.device && core->cm.fd >= 0;
}

static bool weft_sockaddr_equal(const union weft_sockaddr *a, const union weft_sockaddr *b)
{
	struct weft_addr first, second;

	weft_addr_from_sockaddr(&first, a);
	weft_addr_from_sockaddr(&second, b);
	return a->any.sa_family == b->any.sa_family && !weft_addr_compare(&first, &second);
}

static bool weft_socket_has_names(int fd, const struct weft_socket_names *names)
{
	union weft_sockaddr found = { .v6 = { 0 } };
	socklen_t size = sizeof(found), flag_size = sizeof(int);
	int listens = 0;

	if (fd < 0 || getsockname(fd, &found.any, &size) ||
	    !weft_sockaddr_equal(&found, &names->local))
		return false;
	if (!names->ep)
		return !getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &flag_size) && listens;
	return !getpeername(fd, &found.any, &size) && weft_sockaddr_equal(&found, &names->remote);
}

static bool weft_socket_is_connected(struct weft_socket_names *names)
{
	size_t size = sizeof(names->remote);

	return !names->ep || !fi_getpeer(names->ep, &names->remote, &size);
}

void weft_socket_hint(struct weft_core *core, int fd)
{
	int *hints = core->socket_hints;

	if (fd <= 0 || fd == hints[0])
		return;
	memmove(hints + 1, hints, (WEFT_SOCKET_HINTS - 1) * sizeof(*hints));
	hints[0] = fd;
}

int weft_socket_predict(const struct weft_core *core)
{
	int fd = weft_core_has_sockets(core) ? fcntl(core->cm.fd, F_DUPFD_CLOEXEC, 0) : -1;

	if (fd >= 0)
		close(fd);
	return fd;
}

/*
 * The file descriptor to try at a step of a search: the hints, then outwards from the latest hint.
 */
static int weft_socket_candidate(const struct weft_core *core, long step)
{
	if (step < WEFT_SOCKET_HINTS)
		return core->socket_hints[step];
	step -= WEFT_SOCKET_HINTS;
	return core->socket_hints[0] + (int)(step % 2 ? step / 2 + 1 : -step / 2 - 1);
}

/* Finds the socket behind a core's fid by its addresses. Returns the file descriptor, or -1. */
static int weft_socket_find(struct weft_core *core, struct fid *fid,
			    struct weft_socket_names *names)
{
	size_t size = sizeof(names->local);
	long limit = sysconf(_SC_OPEN_MAX) + WEFT_SOCKET_HINTS;

	if (!weft_core_has_sockets(core) || fi_getname(fid, &names->local, &size))
		return -1;
	for (long step = 0; step / 2 < limit; step++) {
		int fd = weft_socket_candidate(core, step);

		if (step % WEFT_SEARCH_STRIDE == 0 && !weft_socket_is_connected(names))
			break;
		if (!weft_socket_has_names(fd, names))
			continue;
		/*
		 * Otherwise a program that this process starts would keep the socket open after we
		 * die.
		 */
		fcntl(fd, F_SETFD, FD_CLOEXEC);
		return fd;
	}
	return -1;
}

bool weft_socket_can_bind(const union weft_sockaddr *address)
{
	int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	bool bound = fd >= 0 && !bind(fd, &address->any, (socklen_t)weft_sockaddr_size(address));

	if (fd >= 0)
		close(fd);
	return bound;
}

/*
 * The cores keep an accepted socket for as long as it sends no whole hello, so strangers could take
 * every file descriptor. This filter drops the segments that would complete TCP's handshake without
 * one. A mute connection then stays half open, which the kernel bounds by SYN cookies.
 */
static void weft_socket_demand_hello(int listener)
{
	struct sock_filter steps[] = {
		/* Urgent data would cut the core's read short. Opening and closing segments pass.
		 */
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, WEFT_TCP_FLAGS_AT),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, TH_URG, 12, 0),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, TH_SYN | TH_FIN | TH_RST, 10, 0),
		/* X = the length of the TCP header. */
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, WEFT_TCP_LENGTH_AT),
		BPF_STMT(BPF_ALU | BPF_RSH | BPF_K, 4),
		BPF_STMT(BPF_ALU | BPF_LSH | BPF_K, 2),
		BPF_STMT(BPF_MISC | BPF_TAX, 0),
		/* X = where the hello ends. A load beyond the segment drops it. */
		BPF_STMT(BPF_LD | BPF_H | BPF_IND, WEFT_CORE_HEADER_SIZE_AT),
		BPF_STMT(BPF_ALU | BPF_ADD | BPF_K, WEFT_CORE_HEADER),
		BPF_STMT(BPF_ALU | BPF_ADD | BPF_X, 0),
		BPF_STMT(BPF_MISC | BPF_TAX, 0),
		/* It passes if it is that long. */
		BPF_STMT(BPF_LD | BPF_W | BPF_LEN, 0),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_X, 0, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	const struct sock_fprog filter = { weft_count(steps), steps };

	if (setsockopt(listener, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)))
		weft_warn(FI_LOG_EP_CTRL,
			  "cannot filter a listening socket: %s; strangers that connect and send "
			  "nothing can use up its file descriptors\n",
			  strerror(errno));
}

void weft_socket_lift_filter(const struct weft_core *core, int socket)
{
	if (socket >= 0 && core->transport.runtime->has_key)
		setsockopt(socket, SOL_SOCKET, SO_DETACH_FILTER, &(int){ 0 }, sizeof(int));
}

void weft_socket_adopt_listener(struct weft_core *core, struct fid_pep *pep)
{
	const struct timeval moment = { .tv_usec = 1 };
	const int seconds = WEFT_HELLO_TIMEOUT_SECONDS;
	int fd = weft_socket_find(core, &pep->fid, &(struct weft_socket_names){ 0 });

	if (fd < 0)
		return;
	/* The cores read a hello from a blocking socket, so a partial hello would block us. */
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &moment, sizeof(moment));
	/*
	 * When a listener closes, the cores leak accepted sockets that have yet to send anything.
	 */
	setsockopt(fd, IPPROTO_TCP, TCP_DEFER_ACCEPT, &seconds, sizeof(seconds));
	if (core->transport.runtime->has_key)
		weft_socket_demand_hello(fd);
}

int weft_socket_adopt(struct weft_core *core, struct fid_ep *ep)
{
	return weft_socket_find(core, &ep->fid, &(struct weft_socket_names){ .ep = ep });
}

void weft_socket_abort(struct weft_core *core, int socket)
{
	char scrap[8192];

	shutdown(socket, SHUT_RDWR);
	while (recv(socket, scrap, sizeof(scrap), MSG_DONTWAIT) > 0)
		continue;
	for (size_t pass = 0; pass < 2 + core->link_count / WEFT_CORE_PASS; pass++)
		fi_cq_read(core->cq, NULL, 0);
	/* Those reads made progress on the other links too, and may have queued completions. */
	weft_waker_ring(&core->transport.runtime->waker);
}

void weft_socket_skip_time_wait(int socket)
{
	const struct linger at_once = { .l_onoff = 1 };

	setsockopt(socket, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once));
}

/*
 * Returns whether fd was in the set. One of the two is a guess, which may name another thread's
 * descriptor. The call then just fails, but through the C library ThreadSanitizer reports a race.
 */
static bool weft_epoll_try_remove(int set, int fd)
{
	return !syscall(SYS_epoll_ctl, set, EPOLL_CTL_DEL, fd, NULL);
}

/*
 * The tcp core of 1.17 writes to a socket pair for each completion, and reads that back as soon as
 * its epoll set shows it: two system calls, for a signal that we do not need. Out of the set, the
 * pair stays signalled and costs nothing. It was opened just before the set, and is alone in it.
 */
void weft_socket_mute_completions(struct weft_core *core)
{
	if (!weft_core_has_sockets(core))
		return;
	for (int fd = core->cq_fd - 1; fd >= 0 && core->cq_fd - fd < WEFT_SEARCH_STRIDE; fd--) {
		if (weft_epoll_try_remove(core->cq_fd, fd))
			return;
	}
}

/*
 * The core keeps the descriptor's number, which from now on names a copy of our own eventfd.
 * A forked child may still hold the socket, so it is first shut down, and taken out of the epoll
 * set that holds it: the event queue's own in 1.17, and later one that the core opened just after.
 */
void weft_socket_retire_listener(struct weft_core *core, struct fid_pep *pep)
{
	int fd = weft_socket_find(core, &pep->fid, &(struct weft_socket_names){ 0 });
	long limit = sysconf(_SC_OPEN_MAX);

	if (fd < 0)
		return;
	for (long step = 0; step < weft_min(limit, WEFT_POLL_SET_SEARCH); step++) {
		if (weft_epoll_try_remove((int)((core->cm.fd + step) % limit), fd))
			break;
	}
	shutdown(fd, SHUT_RDWR);
	dup3(core->transport.runtime->waker.fd, fd, O_CLOEXEC);
}
