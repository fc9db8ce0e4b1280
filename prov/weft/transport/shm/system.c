#include "transport/shm/system.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sched.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "util/os.h"

/* What the kernel reports for every user that our user namespace has no number for. */
#define WEFT_OVERFLOW_UID 65534
#define WEFT_SHM_SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)

union weft_shm_control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(WEFT_SHM_FILES * sizeof(int))];
};

static int weft_shm_result(int ret)
{
	return ret < 0 ? -errno : ret;
}

/* Closes a file descriptor after a call on it has failed, and returns that call's error. */
static int weft_shm_give_up(int file)
{
	int error = errno;

	close(file);
	return -error;
}

/* The user is part of the name, so that another user's endpoint is not even dialed. */
static int weft_shm_socket_open(const char *name, bool listens)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int length = snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "ofi_weft/%u/%s",
			      geteuid(), name);
	socklen_t size = offsetof(struct sockaddr_un, sun_path) + 1 + length;
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;
	if (listens ? bind(fd, (struct sockaddr *)&address, size) || listen(fd, SOMAXCONN)
		    : connect(fd, (struct sockaddr *)&address, size))
		return weft_shm_give_up(fd);
	return fd;
}

int weft_shm_socket_listen(const char *name)
{
	return weft_shm_socket_open(name, true);
}

int weft_shm_socket_connect(const char *name)
{
	return weft_shm_socket_open(name, false);
}

int weft_shm_socket_accept(int listener)
{
	return weft_shm_result(accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC));
}

bool weft_shm_socket_is_ours(int socket, pid_t *pid)
{
	struct ucred other;
	socklen_t size = sizeof(other);

	if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &other, &size))
		return false;
	*pid = other.pid;
	return other.uid == geteuid() && other.uid != WEFT_OVERFLOW_UID;
}

int weft_shm_socket_send(int socket, const void *bytes, size_t size, const int *files, size_t count)
{
	struct iovec data = { (void *)bytes, size };
	struct msghdr message = { .msg_iov = &data, .msg_iovlen = 1 };
	union weft_shm_control control = { .bytes = { 0 } };

	if (count) {
		control.header.cmsg_len = CMSG_LEN(count * sizeof(int));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(control.bytes + CMSG_LEN(0), files, count * sizeof(int));
		message.msg_control = &control;
		message.msg_controllen = CMSG_SPACE(count * sizeof(int));
	}
	return sendmsg(socket, &message, MSG_NOSIGNAL) < 0 ? -errno : 0;
}

ssize_t weft_shm_socket_receive(int socket, void *bytes, size_t size, int files[WEFT_SHM_FILES])
{
	struct iovec data = { bytes, size };
	union weft_shm_control control = { .bytes = { 0 } };
	struct msghdr message = { .msg_iov = &data,
				  .msg_iovlen = 1,
				  .msg_control = files ? &control : NULL,
				  .msg_controllen = files ? sizeof(control) : 0 };
	ssize_t ret = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);

	/* The other end left messages of ours unread. Its own last ones are still to be had. */
	if (ret < 0 && errno == ECONNRESET)
		ret = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
	for (size_t i = 0; files && i < WEFT_SHM_FILES; i++)
		files[i] = -1;
	if (ret < 0)
		return -errno;
	if (files && control.header.cmsg_level == SOL_SOCKET &&
	    control.header.cmsg_type == SCM_RIGHTS)
		memcpy(files, control.bytes + CMSG_LEN(0), control.header.cmsg_len - CMSG_LEN(0));
	return ret;
}

void weft_shm_socket_close(int socket)
{
	shutdown(socket, SHUT_RDWR);
	for (int waiting; (waiting = weft_shm_socket_accept(socket)) >= 0;)
		close(waiting);
	close(socket);
}

int weft_shm_set_open(void)
{
	return weft_shm_result(epoll_create1(EPOLL_CLOEXEC));
}

int weft_shm_set_add(int set, int socket, void *owner)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = owner };

	return weft_shm_result(epoll_ctl(set, EPOLL_CTL_ADD, socket, &event));
}

void weft_shm_set_remove(int set, int socket)
{
	epoll_ctl(set, EPOLL_CTL_DEL, socket, NULL);
}

size_t weft_shm_set_ready(int set, void *owners[WEFT_SHM_READY])
{
	struct epoll_event events[WEFT_SHM_READY];
	int count = epoll_wait(set, events, WEFT_SHM_READY, 0);

	for (int i = 0; i < count; i++)
		owners[i] = events[i].data.ptr;
	return count < 0 ? 0 : (size_t)count;
}

void weft_shm_file_close(int file)
{
	if (file >= 0)
		close(file);
}

int weft_shm_file_open(size_t size)
{
	struct rlimit limit;
	int file;

	/* Past this limit, ftruncate would raise SIGXFSZ. */
	if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < size)
		return -EFBIG;
	file = memfd_create("ofi_weft", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (file < 0)
		return -errno;
	if (ftruncate(file, (off_t)size) || fcntl(file, F_ADD_SEALS, WEFT_SHM_SEALS))
		return weft_shm_give_up(file);
	return file;
}

/* A file that could shrink, or that has huge pages, could make an access of ours raise SIGBUS. */
static bool weft_shm_file_is_safe(int file, size_t size)
{
	int seals = fcntl(file, F_GET_SEALS);
	struct statfs system;
	struct stat status;

	return seals >= 0 && (seals & WEFT_SHM_SEALS) == WEFT_SHM_SEALS && !fstat(file, &status) &&
	       (size_t)status.st_size == size && !fstatfs(file, &system) &&
	       system.f_type == TMPFS_MAGIC;
}

/* Maps the file over place, or anywhere if that is NULL. */
static int weft_shm_file_map_at(int file, size_t size, void *place, void **pages)
{
	void *mapped;

	if (!weft_shm_file_is_safe(file, size))
		return -EINVAL;
	mapped = mmap(place, size, PROT_NONE, MAP_SHARED | (place ? MAP_FIXED : 0), file, 0);
	if (mapped == MAP_FAILED)
		return -errno;
	/* Under mlockall, every page would get memory as it became accessible, and keep it. */
	munlock(mapped, size);
	/* A huge page or a core dump would take memory for the unused pages too. */
	madvise(mapped, size, MADV_NOHUGEPAGE);
	madvise(mapped, size, MADV_DONTDUMP);
	/* A child would keep the memory after both ends have gone. */
	madvise(mapped, size, MADV_DONTFORK);
	if (mprotect(mapped, size, PROT_READ | PROT_WRITE)) {
		/* The owner of place unmaps that. */
		if (!place)
			munmap(mapped, size);
		return -ENOMEM;
	}
	*pages = mapped;
	return 0;
}

int weft_shm_file_map(int file, size_t size, void **pages)
{
	return weft_shm_file_map_at(file, size, NULL, pages);
}

int weft_shm_lifeline_map(int file, struct weft_lifelines *lifelines, void **page)
{
	struct robust_list *entry = weft_os_map(WEFT_LIFELINE_OFFSET + WEFT_PAGE);
	int ret = entry ? weft_shm_file_map_at(file, WEFT_PAGE,
					       (char *)entry + WEFT_LIFELINE_OFFSET, page)
			: -ENOMEM;

	if (!ret)
		ret = weft_shm_pages_commit(*page, WEFT_PAGE);
	if (ret && entry)
		weft_os_unmap(entry, WEFT_LIFELINE_OFFSET + WEFT_PAGE);
	if (ret)
		return ret;
	entry->next = __atomic_load_n(&lifelines->head.list.next, __ATOMIC_SEQ_CST);
	while (!__atomic_compare_exchange_n(&lifelines->head.list.next, &entry->next, entry, false,
					    __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
		continue;
	*(_Atomic uint32_t *)*page = lifelines->thread;
	return 0;
}

void weft_shm_lifeline_unmap(void *page)
{
	weft_os_unmap((char *)page - WEFT_LIFELINE_OFFSET, WEFT_LIFELINE_OFFSET + WEFT_PAGE);
}

void weft_shm_pages_unmap(void *pages, size_t size)
{
	munmap(pages, size);
}

int weft_shm_pages_commit(void *pages, size_t size)
{
	size_t before = (uintptr_t)pages % (size_t)getpagesize();

	/* Before Linux 5.14 the advice is unknown, and pages come as they are touched. */
	return madvise((char *)pages - before, before + size, MADV_POPULATE_WRITE) &&
			       errno != EINVAL
		       ? -ENOMEM
		       : 0;
}

void weft_shm_pages_release(void *pages, size_t size)
{
	/* Where the system's pages are larger than ours, those that are partly in use stay. */
	size_t page = (size_t)getpagesize(), skip = -(uintptr_t)pages % page;

	if (size >= skip + page)
		madvise((char *)pages + skip, (size - skip) / page * page, MADV_REMOVE);
}

int weft_shm_process_read(pid_t pid, const struct iovec *into, const struct iovec *from,
			  size_t count)
{
	ssize_t left = process_vm_readv(pid, into, count, from, count, 0);

	if (left < 0)
		return -errno;
	for (size_t i = 0; i < count; i++)
		left -= (ssize_t)into[i].iov_len;
	return left ? -EFAULT : 0;
}

uint32_t weft_shm_processor(void)
{
	return (uint32_t)(sched_getcpu() + 1);
}
