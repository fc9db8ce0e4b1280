/*
 * The service thread, as a timer. It runs when the real one would and at no other time: when the
 * time that it asked for has come, when it is woken, and while a core or a set of sockets to
 * which it listens has events. So a missed wake-up is a hang here too.
 */
#ifndef SIM_SERVICE_H
#define SIM_SERVICE_H

#include <stdint.h>

struct sim_process;
struct sim_service;
struct weft_domain;

/* The longest that a thread takes to wake up. */
extern uint64_t sim_service_delay;
/* How often the threads have woken up, in all worlds so far. */
extern uint64_t sim_service_wakes;

/* Schedules a turn: a file descriptor of one of the workers' cores has become readable. */
void sim_service_notify(struct sim_service *service);

/* Does that for each service thread of the process. One that has no cause to run will not. */
void sim_service_notify_process(const struct sim_process *process);

/* Schedules a turn of the domain's service thread, as ringing a waker does. */
void sim_service_wake(struct weft_domain *domain);

/* Serves each worker of the current process once. That process has been killed. */
void sim_service_run_dead(void);

/* Lists the current process's domains, and no others, for the provider's exit handler. */
void sim_service_enlist(void);

#endif
