/* The wakers. Ringing one sets the timer of its domain's simulated service thread. */
#include "transport/waker.h"

#include <sys/eventfd.h>

#include "core/objects.h"
#include "worker/worker.h"
#include "world/service.h"

int weft_waker_open_fd(void)
{
	/* Nobody reads it, but a listener copies it for a spare. */
	static int fd = -1;

	if (fd < 0)
		fd = eventfd(0, EFD_CLOEXEC);
	if (!sim_process_request("a descriptor"))
		return -FI_EMFILE;
	sim_current->core_objects++;
	return fd;
}

void weft_waker_close_fd(int fd)
{
	sim_current->core_objects--;
}

void weft_waker_ring(struct weft_waker *waker)
{
	waker->rung = true;
	sim_service_wake(weft_owner(waker, struct weft_worker, runtime.waker)->domain);
}
