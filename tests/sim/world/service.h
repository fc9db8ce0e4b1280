/*
 * The service thread, as a timer. It runs when the real one would and at no other time: when the
 * time that it asked for has come, when it is woken, and while a core to which it listens has
 * events. So a missed wake-up is a hang here too.
 */
#ifndef SIM_SERVICE_H
#define SIM_SERVICE_H

#include <stdint.h>

struct sim_service;
struct weft_domain;

/* The longest that a thread takes to wake up. */
extern uint64_t sim_service_delay;

/* A descriptor of one of its workers' cores has become readable. */
void sim_service_notify(struct sim_service *service);

void sim_service_wake(struct weft_domain *domain);

/* Gives the threads of the current process, which is dead, one turn. */
void sim_service_run_dead(void);

/* Leaves the domains of the current process, and no others, to the provider's exit handler. */
void sim_service_enlist(void);

#endif
