#include "greeting.h"

#include <errno.h>
#include <string.h>

#include "local.h"

union control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(GREETING_FILES * sizeof(int))];
};

struct greeting receive_greeting(int socket)
{
	struct greeting greeting = { 0 };
	union control control = { .bytes = { 0 } };
	struct iovec data = { greeting.bytes, sizeof(greeting.bytes) };
	struct msghdr message = { .msg_iov = &data,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	ssize_t size;

	await_readable(socket);
	size = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
	check(size >= 0 || errno == ECONNRESET);
	greeting.size = size > 0 ? (size_t)size : 0;
	if (control.header.cmsg_len)
		greeting.file_count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
	memcpy(greeting.files, control.bytes + CMSG_LEN(0), greeting.file_count * sizeof(int));
	return greeting;
}

void send_greeting(int socket, struct greeting greeting)
{
	size_t size = greeting.file_count * sizeof(int);
	union control control = { .bytes = { 0 } };
	struct iovec data = { greeting.bytes, greeting.size };
	struct msghdr message = { .msg_iov = &data,
				  .msg_iovlen = 1,
				  .msg_control = size ? &control : NULL,
				  .msg_controllen = size ? CMSG_SPACE(size) : 0 };

	control.header.cmsg_len = CMSG_LEN(size);
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	memcpy(control.bytes + CMSG_LEN(0), greeting.files, size);
	/* The other end may have hung up already. */
	check(sendmsg(socket, &message, MSG_NOSIGNAL) >= 0 || errno == EPIPE);
}
