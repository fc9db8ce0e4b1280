/* Unix sockets: their names, their connections, and messages that carry files. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "local/objects.h"

/* About what Linux's default buffer holds. */
#define INBOX_LIMIT 256
#define LONGEST_LAG (2 * WEFT_MS)

static struct sim_sockets listeners;

void sim_sockets_reset(void)
{
	TAILQ_INIT(&listeners);
}

static void end_lag(struct sim_timer *timer)
{
	sim_socket_review(weft_owner(timer, struct sim_socket, lag));
}

static struct sim_socket *make_socket(struct sim_process *process, struct sim_pair *pair)
{
	struct sim_socket *socket = sim_keep(sizeof(*socket));

	socket->process = process;
	socket->pair = pair;
	socket->lag.fire = end_lag;
	TAILQ_INIT(&socket->backlog);
	TAILQ_INIT(&socket->inbox);
	return socket;
}

static struct sim_socket *other_end(const struct sim_socket *socket)
{
	return socket == socket->pair->dialer ? socket->pair->acceptor : socket->pair->dialer;
}

/* The user id that a process puts into names. */
static unsigned apparent_user(const struct sim_process *process)
{
	return process->has_user_namespace ? 0 : process->user;
}

static struct sim_socket *find_listener(const char *name)
{
	struct sim_socket *listener;

	TAILQ_FOREACH (listener, &listeners, entry) {
		if (listener->process->host == sim_current->host &&
		    apparent_user(listener->process) == apparent_user(sim_current) &&
		    !strcmp(listener->name, name))
			break;
	}
	return listener;
}

int weft_shm_socket_listen(const char *name)
{
	struct sim_socket *listener;

	if (!sim_call_succeeds(SIM_CALL_LISTEN, "a listening socket"))
		return -EMFILE;
	if (find_listener(name))
		return -EADDRINUSE;
	listener = make_socket(sim_current, NULL);
	listener->name = memcpy(sim_keep(strlen(name) + 1), name, strlen(name) + 1);
	TAILQ_INSERT_TAIL(&listeners, listener, entry);
	return sim_descriptor_open(SIM_SOCKET, listener);
}

static bool is_busy(enum sim_call call)
{
	return sim_current->busy_calls & call && sim_now < sim_current->busy_until;
}

static void count_connection(struct sim_socket *socket)
{
	if (!socket->is_counted)
		sim_process_add_connection();
	socket->is_counted = true;
}

int weft_shm_socket_connect(const char *name)
{
	struct sim_socket *listener = find_listener(name);
	struct sim_pair *pair;

	if (!listener)
		return -ECONNREFUSED;
	if (!sim_call_succeeds(SIM_CALL_CONNECT, "a local connection"))
		return -EMFILE;
	if (is_busy(SIM_CALL_CONNECT))
		return -EAGAIN;
	sim_trace("  connects to %s at %s", listener->process->name, name);
	pair = sim_keep(sizeof(*pair));
	pair->previous = sim_local.newest;
	pair->dialer = make_socket(sim_current, pair);
	pair->acceptor = make_socket(listener->process, pair);
	sim_local.newest = pair;
	count_connection(pair->dialer);
	if (random_permille(sim_local.lag_rate))
		sim_timer_set(&pair->acceptor->lag, sim_now + random_spread(LONGEST_LAG));
	TAILQ_INSERT_TAIL(&listener->backlog, pair->acceptor, entry);
	sim_socket_review(listener);
	return sim_descriptor_open(SIM_SOCKET, pair->dialer);
}

int weft_shm_socket_accept(int listener_fd)
{
	struct sim_socket *listener = sim_descriptor_use(listener_fd, SIM_SOCKET);
	struct sim_socket *socket = TAILQ_FIRST(&listener->backlog);

	/* Linux takes the descriptor before it looks for a connection. */
	if (!sim_call_succeeds(SIM_CALL_ACCEPT, "an accepted socket"))
		return -EMFILE;
	if (!socket)
		return -EAGAIN;
	TAILQ_REMOVE(&listener->backlog, socket, entry);
	sim_socket_review(listener);
	socket->is_accepted = true;
	return sim_descriptor_open(SIM_SOCKET, socket);
}

bool weft_shm_socket_is_ours(int fd, pid_t *pid)
{
	const struct sim_process *other = other_end(sim_descriptor_use(fd, SIM_SOCKET))->process;
	unsigned viewpoint = sim_current->pid_namespace;

	*pid = !viewpoint || viewpoint == other->pid_namespace ? other->pid : 0;
	return other->user == sim_current->user;
}

/* A lost knock is no reason to fall back, so it takes a real shortage to lose one. */
static bool may_send(const struct sim_socket *socket, size_t size)
{
	if (socket->is_accepted && !socket->has_sent)
		return sim_call_succeeds(SIM_CALL_INVITE, "room for an invitation");
	if (size > 1)
		return sim_call_succeeds(SIM_CALL_SEND, "room for a greeting");
	sim_local.knocks++;
	if (sim_process_request("room for a knock"))
		return true;
	sim_local.may_miss_wakes = true;
	return false;
}

int weft_shm_socket_send(int fd, const void *bytes, size_t size, const int *files, size_t count)
{
	struct sim_socket *socket = sim_descriptor_use(fd, SIM_SOCKET), *to = other_end(socket);
	struct sim_datagram *datagram;

	require(size <= SIM_MESSAGE_MAX && count <= WEFT_SHM_FILES, "sends too much on a socket");
	if (socket->pair->has_ended)
		return -EPIPE;
	if (to->inbox_count == INBOX_LIMIT)
		return -EAGAIN;
	if (count && is_busy(SIM_CALL_SEND))
		return -ETOOMANYREFS;
	if (!may_send(socket, size))
		return -ENOBUFS;
	socket->has_sent = true;
	/* A dial must be accepted to be read. It is the answer with files that makes it a link. */
	if (count)
		count_connection(socket);
	sim_trace("  sends %zu bytes and %zu files to %s", size, count, to->process->name);
	datagram = allocate(sizeof(*datagram));
	memcpy(datagram->bytes, bytes, size);
	for (size_t i = 0; i < count; i++)
		datagram->files[i] = sim_descriptor_use(files[i], SIM_FILE);
	datagram->size =
		sim_local.tamper ? sim_local.tamper(datagram->bytes, size, datagram->files) : size;
	for (size_t i = 0; i < WEFT_SHM_FILES; i++) {
		if (datagram->files[i])
			datagram->files[i]->references++;
	}
	TAILQ_INSERT_TAIL(&to->inbox, datagram, entry);
	to->inbox_count++;
	sim_socket_review(to);
	return 0;
}

static void drop_first(struct sim_socket *socket)
{
	struct sim_datagram *datagram = TAILQ_FIRST(&socket->inbox);

	TAILQ_REMOVE(&socket->inbox, datagram, entry);
	socket->inbox_count--;
	for (size_t i = 0; i < WEFT_SHM_FILES; i++)
		sim_file_put(datagram->files[i]);
	free(datagram);
}

/* Without a free descriptor, the message comes with only its first files, or none. */
static void take_files(struct sim_datagram *datagram, int files[WEFT_SHM_FILES])
{
	for (size_t i = 0; i < WEFT_SHM_FILES && datagram->files[i]; i++) {
		if (!sim_call_succeeds(SIM_CALL_RECEIVE_FILE, "a passed file"))
			return;
		files[i] = sim_descriptor_open(SIM_FILE, datagram->files[i]);
		datagram->files[i] = NULL;
	}
}

ssize_t weft_shm_socket_receive(int fd, void *bytes, size_t size, int files[WEFT_SHM_FILES])
{
	struct sim_socket *socket = sim_descriptor_use(fd, SIM_SOCKET);
	struct sim_datagram *datagram = socket->lag.slot ? NULL : TAILQ_FIRST(&socket->inbox);

	for (size_t i = 0; files && i < WEFT_SHM_FILES; i++)
		files[i] = -1;
	if (!datagram)
		return socket->pair->has_ended ? 0 : -EAGAIN;
	size = MIN(size, datagram->size);
	memcpy(bytes, datagram->bytes, size);
	if (files)
		take_files(datagram, files);
	drop_first(socket);
	sim_socket_review(socket);
	return (ssize_t)size;
}

static void end_pair(struct sim_pair *pair)
{
	pair->has_ended = true;
	sim_timer_stop(&pair->acceptor->lag);
	sim_socket_review(pair->dialer);
	sim_socket_review(pair->acceptor);
}

static void hang_up(struct sim_socket *socket)
{
	while (socket->inbox_count)
		drop_first(socket);
	end_pair(socket->pair);
}

static void stop_listening(struct sim_socket *listener)
{
	struct sim_socket *waiting;

	if (listener->name)
		TAILQ_REMOVE(&listeners, listener, entry);
	listener->name = NULL;
	TAILQ_FOREACH (waiting, &listener->backlog, entry)
		hang_up(waiting);
	TAILQ_INIT(&listener->backlog);
	sim_socket_review(listener);
}

void weft_shm_socket_close(int fd)
{
	struct sim_socket *socket = sim_descriptor_use(fd, SIM_SOCKET);

	require(!socket->set, "closes a socket that is still in a set");
	socket->process->connections -= socket->is_counted;
	if (socket->pair) {
		sim_trace("  closes its socket to %s", other_end(socket)->process->name);
		hang_up(socket);
	} else {
		stop_listening(socket);
	}
	sim_descriptor_close(fd);
}

void sim_pair_reset(struct sim_pair *pair)
{
	if (!pair->has_ended)
		sim_trace("the local link from %s to %s is reset", pair->dialer->process->name,
			  pair->acceptor->process->name);
	end_pair(pair);
}

void sim_local_reset_all(void)
{
	for (struct sim_pair *pair = sim_local.newest; pair; pair = pair->previous)
		sim_pair_reset(pair);
}

unsigned sim_local_connections_up(void)
{
	unsigned count = 0;

	for (const struct sim_pair *pair = sim_local.newest; pair; pair = pair->previous)
		count += pair->acceptor->is_accepted && !pair->has_ended;
	return count;
}

void sim_sockets_kill(const struct sim_process *process)
{
	for (struct sim_socket *each = TAILQ_FIRST(&listeners), *next; each; each = next) {
		next = TAILQ_NEXT(each, entry);
		if (each->process == process)
			stop_listening(each);
	}
	for (struct sim_pair *pair = sim_local.newest; pair; pair = pair->previous) {
		if (pair->dialer->process == process)
			hang_up(pair->dialer);
		if (pair->acceptor->process == process)
			hang_up(pair->acceptor);
	}
}
