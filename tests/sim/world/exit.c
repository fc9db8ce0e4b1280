#include "world/exit.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "world/service.h"

/* Set only in the forked child. */
static struct sim_process *exiting;
static void (*last_check)(void);

/* With a priority, it runs after the provider's destructor, as libfabric's does. */
static __attribute__((destructor(101))) void unload_cores(void)
{
	if (!exiting)
		return;
	require(!exiting->threads, "%zu threads may still be inside the core at exit",
		exiting->threads);
	if (last_check)
		last_check();
	_exit(EXIT_SUCCESS);
}

void sim_exit(struct sim_process *process, void (*check)(void))
{
	pid_t copy = fork();
	int status;

	if (!copy) {
		sim_watchdog_start();
		sim_current = exiting = process;
		last_check = check;
		sim_trace("exits");
		sim_service_enlist();
		/* unload_cores turns this into a success if its checks pass. */
		exit(EXIT_FAILURE);
	}
	require(copy > 0 && waitpid(copy, &status, 0) == copy && !status, "the exit of %s fails",
		process->name);
}
