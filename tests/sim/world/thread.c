/* The provider's short-lived threads, each as a timer that runs all of it at one later moment. */
#include <errno.h>
#include <stdlib.h>

#include "core/core.h"
#include "util/os.h"

#define LONGEST_DELAY (5 * WEFT_MS)

struct sim_thread {
	struct sim_timer timer;
	struct sim_process *process;
	void *(*run)(void *);
	void *argument;
};

__typeof__(pthread_join) __wrap_pthread_join;

static void run_thread(struct sim_timer *timer)
{
	struct sim_thread *thread = weft_owner(timer, struct sim_thread, timer);

	sim_current = thread->process;
	sim_core.is_in_thread = true;
	thread->run(thread->argument);
	sim_core.is_in_thread = false;
}

/*
 * Fails unless the test has set resolve_time or quirks. The provider then does the thread's work at
 * once, which scripted tests expect.
 */
int weft_os_thread_start(pthread_t *id, const char *name, void *(*run)(void *), void *argument)
{
	struct sim_thread *thread;

	if (!sim_core.resolve_time && (!sim_core.quirks || random_permille(100)))
		return -EAGAIN;
	thread = allocate(sizeof(*thread));
	*thread = (struct sim_thread){ { .fire = run_thread }, sim_current, run, argument };
	sim_timer_set(&thread->timer,
		      sim_now + sim_core.resolve_time + random_spread(LONGEST_DELAY));
	sim_current->threads++;
	*id = (pthread_t)thread;
	return 0;
}

int __wrap_pthread_join(pthread_t id, void **result)
{
	struct sim_thread *thread = (struct sim_thread *)id;

	if (thread->timer.slot) {
		sim_timer_stop(&thread->timer);
		run_thread(&thread->timer);
	}
	thread->process->threads--;
	free(thread);
	return 0;
}
