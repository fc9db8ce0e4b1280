#include "look/look_thread.h"

#include <inttypes.h>
#include <linux/sockios.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "diag/log.h"

/* Answers count against our socket until they are read, so this is for lookers that stall. */
#define WEFT_LOOK_SEND_BUFFER (1 << 20)
/* Other users are told of their refusal only while less than this of it is in use. */
#define WEFT_LOOK_REFUSAL_ROOM 16384
/* After each datagram the thread rests as long as it took, and at least this long. */
#define WEFT_LOOK_REST (20 * WEFT_US)
/* What the kernel shows, by default, for a user who has no id in our user namespace. */
#define WEFT_UNMAPPED_USER 65534

static struct weft_look_server {
	struct weft_lock membership; /* held throughout enlisting and delisting */
	struct weft_lock lock;       /* guards looks; taken after membership, before any worker's */
	bool has_looks;              /* looks is initialized, and by this process */
	bool is_running;             /* the socket and the thread exist */
	atomic_bool stopping;
	int socket;
	pthread_t thread;
	struct weft_looks looks;
} weft_server;

/* All users without an id in our namespace look alike, so that id is never trusted. */
static bool weft_look_permits(uid_t user)
{
	return !user || (user == geteuid() && user != WEFT_UNMAPPED_USER);
}

static bool weft_look_may_refuse(void)
{
	int unread;

	return !ioctl(weft_server.socket, SIOCOUTQ, &unread) && unread < WEFT_LOOK_REFUSAL_ROOM;
}

static void weft_look_reply(const struct msghdr *message, size_t size)
{
	static uint8_t answer[WEFT_LOOK_ANSWER_MAX];
	const struct cmsghdr *control = CMSG_FIRSTHDR(message);
	struct ucred sender;
	bool is_permitted;

	if (!control || control->cmsg_type != SCM_CREDENTIALS)
		return;
	memcpy(&sender, CMSG_DATA(control), sizeof(sender));
	is_permitted = weft_look_permits(sender.uid);
	weft_lock(&weft_server.lock);
	size = weft_looks_answer(&weft_server.looks, message->msg_iov->iov_base, size, is_permitted,
				 answer);
	weft_unlock(&weft_server.lock);
	if (size && (is_permitted || weft_look_may_refuse()))
		sendto(weft_server.socket, answer, size, MSG_DONTWAIT | MSG_NOSIGNAL,
		       message->msg_name, message->msg_namelen);
}

static void *weft_look_serve(void *unused)
{
	for (;;) {
		/* The credentials fill it, so the kernel drops any file descriptor that is sent. */
		_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred))];
		uint8_t request[WEFT_LOOK_HEADER];
		struct sockaddr_un from;
		struct iovec iov = { request, sizeof(request) };
		struct msghdr message = { .msg_name = &from,
					  .msg_namelen = sizeof(from),
					  .msg_iov = &iov,
					  .msg_iovlen = 1,
					  .msg_control = control,
					  .msg_controllen = sizeof(control) };
		ssize_t size = recvmsg(weft_server.socket, &message, 0);
		uint64_t began = weft_os_now();

		if (weft_server.stopping || (size < 0 && errno != EINTR))
			return NULL;
		if (size > 0)
			weft_look_reply(&message, (size_t)size);
		/* However fast the requests come, the application gets the lock and the processor.
		 */
		weft_os_pause(weft_min(weft_os_now() - began, WEFT_MS) + WEFT_LOOK_REST);
	}
}

/* Returns the socket, or a negative error. */
static int weft_look_open_socket(void)
{
	const int on = 1, buffer = WEFT_LOOK_SEND_BUFFER;
	struct sockaddr_un name = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), error;

	if (fd < 0)
		return -errno;
	snprintf(name.sun_path + 1, sizeof(name.sun_path) - 1,
		 WEFT_LOOK_NAME "%010d.%010d.%016" PRIx64 "%016" PRIx64, (int)getpid(), fd,
		 weft_os_random(), weft_os_random());
	setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &buffer, sizeof(buffer));
	if (!setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &on, sizeof(on)) &&
	    !bind(fd, (struct sockaddr *)&name,
		  offsetof(struct sockaddr_un, sun_path) + 1 + WEFT_LOOK_NAME_LENGTH))
		return fd;
	error = errno;
	close(fd);
	return -error;
}

static int weft_look_start(void)
{
	int ret = weft_look_open_socket();

	if (ret < 0)
		return ret;
	weft_server.socket = ret;
	weft_server.stopping = false;
	ret = weft_os_thread_start(&weft_server.thread, "weft-look", weft_look_serve, NULL);
	if (ret)
		close(weft_server.socket);
	weft_server.is_running = !ret;
	return ret;
}

static void weft_look_stop(void)
{
	weft_server.stopping = true;
	shutdown(weft_server.socket, SHUT_RDWR);
	pthread_join(weft_server.thread, NULL);
	weft_server.is_running = false;
	close(weft_server.socket);
}

/* A child has neither the thread nor the domains, but may open its own. */
static void weft_look_after_fork(void)
{
	if (weft_server.is_running)
		weft_fd_close(weft_server.socket);
	weft_server.membership = weft_server.lock = (struct weft_lock){ 0 };
	weft_server.has_looks = weft_server.is_running = false;
}

static void weft_look_watch_forks(void)
{
	pthread_atfork(NULL, NULL, weft_look_after_fork);
}

/* A signal handler may call exit, which delists, so none may run while we hold these locks. */
static void weft_look_enter(sigset_t *signals)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, signals);
	weft_lock(&weft_server.membership);
}

static void weft_look_leave(const sigset_t *signals)
{
	weft_unlock(&weft_server.membership);
	pthread_sigmask(SIG_SETMASK, signals, NULL);
}

void weft_look_enlist(struct weft_domain *domain, weft_leave_function *leave)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	sigset_t signals;
	int ret;

	pthread_once(&once, weft_look_watch_forks);
	weft_look_enter(&signals);
	weft_lock(&weft_server.lock);
	if (!weft_server.has_looks)
		weft_looks_init(&weft_server.looks, leave);
	weft_server.has_looks = true;
	weft_looks_add(&weft_server.looks, domain);
	weft_unlock(&weft_server.lock);
	ret = weft_server.is_running ? 0 : weft_look_start();
	weft_look_leave(&signals);
	if (ret)
		weft_inform(FI_LOG_DOMAIN, "weft_top will not see this process: %s\n",
			    fi_strerror(-ret));
}

void weft_look_delist(struct weft_domain *domain)
{
	sigset_t signals;

	weft_look_enter(&signals);
	weft_lock(&weft_server.lock);
	weft_looks_remove(domain);
	weft_unlock(&weft_server.lock);
	if (weft_server.is_running && weft_list_empty(&weft_server.looks.domains))
		weft_look_stop();
	weft_look_leave(&signals);
}
