/* Sets of sockets. One that becomes readable wakes the service threads that sleep on it. */
#include <errno.h>

#include "local/objects.h"
#include "world/service.h"

static bool is_readable(const struct sim_socket *socket)
{
	if (!socket->pair)
		return !TAILQ_EMPTY(&socket->backlog);
	return socket->pair->has_ended || (socket->inbox_count && !socket->lag.slot);
}

static void set_ready(struct sim_socket *socket, bool is_ready)
{
	if (is_ready && !socket->is_ready) {
		TAILQ_INSERT_TAIL(&socket->set->ready, socket, ready_entry);
		sim_service_notify_process(socket->process);
	} else if (!is_ready && socket->is_ready) {
		TAILQ_REMOVE(&socket->set->ready, socket, ready_entry);
	}
	socket->is_ready = is_ready;
}

void sim_socket_review(struct sim_socket *socket)
{
	set_ready(socket, socket->set && is_readable(socket));
}

int weft_shm_set_open(void)
{
	struct sim_socket_set *set;

	if (!sim_call_succeeds(SIM_CALL_OPEN_SET, "a set of sockets"))
		return -EMFILE;
	set = sim_keep(sizeof(*set));
	TAILQ_INIT(&set->ready);
	return sim_descriptor_open(SIM_SOCKET_SET, set);
}

int weft_shm_set_add(int set_fd, int socket_fd, void *owner)
{
	struct sim_socket_set *set = sim_descriptor_use(set_fd, SIM_SOCKET_SET);
	struct sim_socket *socket = sim_descriptor_use(socket_fd, SIM_SOCKET);

	require(!socket->set, "adds a socket to a set twice");
	if (!sim_call_succeeds(SIM_CALL_ADD_TO_SET, "a place in a set"))
		return -ENOSPC;
	socket->set = set;
	socket->owner = owner;
	set->members++;
	sim_socket_review(socket);
	return 0;
}

void weft_shm_set_remove(int set_fd, int socket_fd)
{
	struct sim_socket_set *set = sim_descriptor_use(set_fd, SIM_SOCKET_SET);
	struct sim_socket *socket = sim_descriptor_use(socket_fd, SIM_SOCKET);

	require(socket->set == set, "removes a socket that is not in the set");
	set_ready(socket, false);
	socket->set = NULL;
	set->members--;
}

/* As with epoll, those that are reported go to the back, so that all have their turn. */
size_t weft_shm_set_ready(int set_fd, void *owners[WEFT_SHM_READY])
{
	struct sim_socket_set *set = sim_descriptor_use(set_fd, SIM_SOCKET_SET);
	const struct sim_socket *last = TAILQ_LAST(&set->ready, sim_sockets);
	struct sim_socket *socket = NULL;
	size_t count = 0;

	while (socket != last && count < WEFT_SHM_READY) {
		socket = TAILQ_FIRST(&set->ready);
		TAILQ_REMOVE(&set->ready, socket, ready_entry);
		TAILQ_INSERT_TAIL(&set->ready, socket, ready_entry);
		owners[count++] = socket->owner;
	}
	return count;
}
