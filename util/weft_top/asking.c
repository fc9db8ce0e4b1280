#include "asking.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "items.h"
#include "place.h"
#include "util/macros.h"
#include "words.h"

#define AT_ONCE 64
/* In seconds: the wait for one answer, and for all those of a look. */
#define ANSWER_TIME 3.0
#define LOOK_TIME 60.0
/* A process is taken to be stopped if /proc says so twice, this far apart, with no answer between.
 */
#define CHECK_INTERVAL 0.1
/* A request that was not taken is sent again after this long. */
#define RETRY_MS 10
/* Several times what 100,000 peers take. */
#define BYTES_MAX ((size_t)256 << 20)

struct look {
	const struct process *process; /* NULL if this entry is free */
	json_t *report;
	int socket;
	struct weft_look_header request;
	bool is_sent;       /* that request */
	bool was_busy;      /* the latest answer said so */
	bool seems_stopped; /* at the latest check */
	double began_at, answered_at, checked_at, retry_at;
	char *bytes; /* the bodies so far, which are written through stream */
	size_t size;
	FILE *stream;
};

double seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* A look is over once its report has a state. */
static void conclude(struct look *look, const char *state, const char *reason)
{
	set_text(look->report, "state", "%s", state);
	if (reason)
		set_text(look->report, "reason", "%s", reason);
}

static void conclude_error(struct look *look, const char *doing, int error)
{
	/* The socket goes with the process's last domain. */
	if (error == ECONNREFUSED || error == ENOTCONN || error == EPIPE || error == ECONNRESET)
		conclude(look, "ended", NULL);
	else
		conclude(look, "unknown", say("cannot %s: %s", doing, strerror(error)).text);
}

/* Once it is connected, nobody else can send to our socket. SO_PASSCRED also gives it a name. */
static void connect_to_process(struct look *look)
{
	struct sockaddr_un name = { .sun_family = AF_UNIX };
	const int on = 1;

	memcpy(name.sun_path + 1, look->process->name, WEFT_LOOK_NAME_LENGTH);
	if (look->socket < 0)
		conclude_error(look, "get a socket in its network namespace", -look->socket);
	else if (setsockopt(look->socket, SOL_SOCKET, SO_PASSCRED, &on, sizeof(on)) ||
		 connect(look->socket, (struct sockaddr *)&name,
			 offsetof(struct sockaddr_un, sun_path) + 1 + WEFT_LOOK_NAME_LENGTH))
		conclude_error(look, "connect to it", errno);
}

static void begin(struct look *look, const struct process *process)
{
	struct place place;

	place_visit(process->pid, &place);
	*look = (struct look){ .process = process,
			       .report = json_object(),
			       .socket = place.socket,
			       .request = { .version = WEFT_LOOK_VERSION, .kind = WEFT_LOOK_ASK } };
	process_introduce(process->pid, look->report);
	set_text(look->report, "host", "%s", place.host);
	for (size_t i = 0; i < place.address_count; i++)
		json_array_append_new(list_at(look->report, "host_addresses"),
				      json_string(place.addresses[i]));
	look->began_at = look->answered_at = look->checked_at = seconds_now();
	look->stream = open_memstream(&look->bytes, &look->size);
	if (!look->stream || getrandom(&look->request.id, sizeof(look->request.id), 0) < 0)
		conclude_error(look, "begin", errno);
	else
		connect_to_process(look);
}

/* The host's root has no id in a container of a user's, so there it asks in that user's name. */
static void send_request(struct look *look)
{
	_Alignas(struct cmsghdr) char bytes[CMSG_SPACE(sizeof(struct ucred))] = { 0 };
	uint8_t request[WEFT_LOOK_HEADER];
	struct iovec iov = { request, sizeof(request) };
	struct msghdr message = { .msg_iov = &iov, .msg_iovlen = 1 };

	weft_look_header_write(&look->request, request);
	if (!geteuid() && process_is_elsewhere(look->process->pid, "user")) {
		struct ucred owner = { getpid(), look->process->user, getgid() };
		struct cmsghdr *control = (struct cmsghdr *)bytes;

		message.msg_control = bytes;
		message.msg_controllen = sizeof(bytes);
		*control = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof(owner)),
					     .cmsg_level = SOL_SOCKET,
					     .cmsg_type = SCM_CREDENTIALS };
		memcpy(CMSG_DATA(control), &owner, sizeof(owner));
	}
	look->is_sent = sendmsg(look->socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
	if (!look->is_sent && errno != EAGAIN)
		conclude_error(look, "ask it", errno);
}

/* What we know of the process from /proc is not its own to say. */
static void take_items(struct look *look)
{
	json_t *items =
		fflush(look->stream) ? NULL : items_read((uint8_t *)look->bytes, look->size);

	if (!items) {
		conclude(look, "unknown", "its answer is malformed");
		return;
	}
	conclude(look, "running", NULL);
	json_object_update_missing(look->report, items);
	json_decref(items);
}

static void take_answer(struct look *look, const struct weft_look_header *header,
			const uint8_t *body, size_t size)
{
	look->is_sent = look->seems_stopped = false;
	look->was_busy = header->kind == WEFT_LOOK_BUSY;
	if (header->version != WEFT_LOOK_VERSION) {
		conclude(look, "unknown", "it needs the weft_top of its own version of ofi_weft");
	} else if (header->kind == WEFT_LOOK_REFUSED) {
		conclude(look, "unknown", "it refuses: only its own user and root may look");
	} else if (look->was_busy) {
		look->retry_at = seconds_now() + RETRY_MS / 1e3;
	} else if (header->kind == WEFT_LOOK_LOST) {
		look->request.step = 0;
		rewind(look->stream);
	} else if ((size_t)ftell(look->stream) > BYTES_MAX ||
		   fwrite(body, 1, size, look->stream) != size) {
		conclude(look, "unknown", "its answer is too long");
	} else if (header->kind == WEFT_LOOK_LAST) {
		take_items(look);
	} else {
		look->request.step++;
	}
	look->answered_at = look->checked_at = seconds_now();
}

/* Only the process itself is believed: a child that it has cloned may have the socket too. */
static void receive_answer(struct look *look)
{
	static uint8_t answer[WEFT_LOOK_ANSWER_MAX];
	_Alignas(struct cmsghdr) char bytes[CMSG_SPACE(sizeof(struct ucred))];
	struct iovec iov = { answer, sizeof(answer) };
	struct msghdr message = { .msg_iov = &iov,
				  .msg_iovlen = 1,
				  .msg_control = bytes,
				  .msg_controllen = sizeof(bytes) };
	ssize_t size = recvmsg(look->socket, &message, MSG_DONTWAIT);
	struct weft_look_header header;
	struct ucred sender;

	if (size <= 0 || !CMSG_FIRSTHDR(&message))
		return;
	memcpy(&sender, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof(sender));
	if (sender.pid == look->process->pid &&
	    weft_look_header_read(&header, answer, (size_t)size) && header.id == look->request.id &&
	    header.step == look->request.step)
		take_answer(look, &header, answer + WEFT_LOOK_HEADER,
			    (size_t)size - WEFT_LOOK_HEADER);
}

static const char *obstacle_reason(const char *obstacle)
{
	if (!strcmp(obstacle, "stopped"))
		return "it is stopped by a signal; kill -CONT lets it go on";
	return !strcmp(obstacle, "traced") ? "it is stopped by a debugger"
					   : "its control group is frozen";
}

/* now is from before the last try to receive, so time that we spend elsewhere is not held against
 * it. */
static void check_patience(struct look *look, double now)
{
	const char *obstacle;

	if (now - look->began_at >= LOOK_TIME) {
		conclude(look, "unknown",
			 look->was_busy ? "too many others are looking at it"
					: "its answer has no end");
		return;
	}
	if (now - look->checked_at < CHECK_INTERVAL)
		return;
	obstacle = process_obstacle(look->process->pid);
	if (obstacle && look->seems_stopped)
		conclude(look, obstacle, obstacle_reason(obstacle));
	else if (now - look->answered_at >= ANSWER_TIME)
		conclude(look, "no-answer",
			 "it does not answer, though it is not stopped: it may lack processor time "
			 "or "
			 "memory, or be stuck in the kernel");
	look->seems_stopped = obstacle;
	look->checked_at = now;
}

/* Returns whether the look is over. */
static bool advance(struct look *look)
{
	double now = seconds_now();

	if (!has(look->report, "state"))
		receive_answer(look);
	if (!has(look->report, "state") && !look->is_sent && now >= look->retry_at)
		send_request(look);
	if (!has(look->report, "state"))
		check_patience(look, now);
	return has(look->report, "state");
}

static void end(struct look *look)
{
	if (look->socket >= 0)
		close(look->socket);
	if (look->stream)
		fclose(look->stream);
	free(look->bytes);
	json_decref(look->report);
	look->process = NULL;
}

void ask_all(const struct process *processes, size_t count,
	     void (*take)(void *context, const struct process *process, json_t *report),
	     void *context)
{
	struct look *looks = new_memory(AT_ONCE * sizeof(*looks));
	size_t begun = 0, ended = 0;

	while (ended < count) {
		struct pollfd waits[AT_ONCE];
		nfds_t waiting = 0;

		for (struct look *look = looks; look < looks + AT_ONCE; look++) {
			if (!look->process && begun < count)
				begin(look, &processes[begun++]);
			if (!look->process)
				continue;
			if (!advance(look)) {
				waits[waiting++] = (struct pollfd){ look->socket, POLLIN, 0 };
				continue;
			}
			if (!is(look->report, "state", "ended"))
				take(context, look->process, json_incref(look->report));
			end(look);
			ended++;
		}
		if (waiting)
			poll(waits, waiting, RETRY_MS);
	}
	free(looks);
}
