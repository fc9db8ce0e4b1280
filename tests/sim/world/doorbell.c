/* The doorbell, on the simulated core's descriptors. It keeps one of them, to find their fabric. */
#include "transport/core/doorbell.h"

#include <sys/eventfd.h>

#include "core/objects.h"
#include "world/service.h"

int weft_doorbell_open(struct weft_doorbell *doorbell)
{
	/* Nobody reads it, but a listener copies it for a spare. */
	static int bell = -1;

	if (bell < 0)
		bell = eventfd(0, EFD_CLOEXEC);
	if (!sim_process_request("a descriptor"))
		return -FI_EMFILE;
	*doorbell = (struct weft_doorbell){ .bell = bell, .listeners = -1 };
	sim_current->core_objects++;
	return 0;
}

void weft_doorbell_close(struct weft_doorbell *doorbell)
{
	sim_current->core_objects--;
}

void weft_doorbell_ring(struct weft_doorbell *doorbell)
{
	sim_service_ring(doorbell);
}

int weft_doorbell_watch(struct weft_doorbell *doorbell, int fd, void *owner)
{
	if (owner && !sim_process_request("a watch"))
		return -FI_ENOMEM;
	sim_eq_find(fd)->watcher = owner;
	doorbell->listeners = fd;
	return 0;
}

bool weft_doorbell_is_poll_set(int fd)
{
	return false;
}

int weft_doorbell_ready(struct weft_doorbell *doorbell, void *owners[WEFT_DOORBELL_BATCH])
{
	struct sim_eq *eq;
	int count = 0;

	if (doorbell->listeners < 0)
		return 0;
	TAILQ_FOREACH (eq, &sim_eq_find(doorbell->listeners)->fabric->ready_eqs, entry) {
		if (eq->watcher)
			owners[count++] = eq->watcher;
		if (count == WEFT_DOORBELL_BATCH)
			break;
	}
	return count;
}
