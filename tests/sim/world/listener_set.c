/* The set of listeners, on the simulated core's descriptors. It keeps one, to find their fabric. */
#include "transport/core/listener_set.h"

#include "core/objects.h"

void weft_listener_set_fini(struct weft_listener_set *set)
{
}

int weft_listener_set_watch(struct weft_listener_set *set, int fd, void *owner)
{
	if (owner && !sim_process_request("a watch"))
		return -FI_ENOMEM;
	sim_eq_find(fd)->watcher = owner;
	set->fd = fd;
	return 0;
}

bool weft_fd_is_epoll(int fd)
{
	return false;
}

int weft_listener_set_ready(struct weft_listener_set *set, void *owners[WEFT_LISTENER_BATCH])
{
	struct sim_eq *eq;
	int count = 0;

	if (set->fd < 0)
		return 0;
	TAILQ_FOREACH (eq, &sim_eq_find(set->fd)->fabric->ready_eqs, entry) {
		if (eq->watcher)
			owners[count++] = eq->watcher;
		if (count == WEFT_LISTENER_BATCH)
			break;
	}
	return count;
}
