#include "transport/core/fork.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include <infiniband/verbs.h>

#include "diag/log.h"

static atomic_bool weft_fork_has_warned;

static void weft_fork_warn(void)
{
	if (!atomic_exchange(&weft_fork_has_warned, true))
		weft_log_always(
			FI_LOG_WARN, FI_LOG_DOMAIN,
			"this process forks while it uses an RDMA device. On this kernel that can "
			"lose or corrupt messages. Set RDMAV_FORK_SAFE=1, or use Linux 5.12 or "
			"later\n");
}

static void weft_fork_install(void)
{
	pthread_atfork(weft_fork_warn, NULL, NULL);
}

void weft_fork_watch(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (ibv_is_fork_initialized() == IBV_FORK_DISABLED)
		pthread_once(&once, weft_fork_install);
}
