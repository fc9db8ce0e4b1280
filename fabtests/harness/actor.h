/*
 * The processes of a case. The case's own process opens no fabric: it forks actors, each with one
 * node, and sends them steps (functions) to run. Between steps an actor sleeps and makes no
 * libfabric call. An actor dies with the case, and its standard error is kept as its log.
 */
#ifndef HARNESS_ACTOR_H
#define HARNESS_ACTOR_H

#include <sys/queue.h>
#include <sys/types.h>

#include "node.h"
#include "support/process.h"

struct actor {
	LIST_ENTRY(actor) entry;
	pid_t process; /* 0 once it has ended */
	unsigned rank;
	union address address;
	/*
	 * The socket for its steps, the file with its log, and the socket that reserves its port.
	 */
	int channel, log, port_holder;
	unsigned unanswered; /* steps that it has not yet reported as done */
};

/* Runs in the actor, on a copy of the argument. */
typedef void step_function(struct node *node, void *argument);

/*
 * WEFT_TEST_EVEN_PATH or WEFT_TEST_ODD_PATH, or NULL. It replaces FI_PROVIDER_PATH for those ranks,
 * so that a case can mix two releases.
 */
const char *actor_plugin_path(unsigned rank);

/* A process with a rank and an address of its own, and no endpoint yet. */
struct actor *actor_start(void);
struct actor *actor_start_at(unsigned rank, const union address *address);
/* A new process with the rank and the address of one that has ended. */
struct actor *actor_succeed(const struct actor *predecessor);

/* Queues a step and returns. */
void actor_order(struct actor *actor, step_function *step, const void *argument, size_t size);
/* Waits for all queued steps. */
void actor_await(struct actor *actor);
/* Waits for all queued steps, and copies back the argument of the last. */
void actor_collect(struct actor *actor, void *argument, size_t size);
/* Whether it has run all its steps, or has died. */
bool actor_is_idle(struct actor *actor);
/* Runs one step, waits for it, and copies back its argument. */
void actor_run(struct actor *actor, step_function *step, void *argument, size_t size);

/* Returns once every thread of the actor has stopped. */
void actor_stop(struct actor *actor);
void actor_continue(struct actor *actor);
void actor_kill(struct actor *actor);
/* Waits for the actor's process to end: by that signal, or with status 0 if signal is 0. */
void actor_reap(struct actor *actor, int signal);
/* Makes the actor close everything and exit, which must succeed. */
void actor_dismiss(struct actor *actor);
void actor_dismiss_all(void);
/* Frees an ended actor, with its log and its port. */
void actor_forget(struct actor *actor);

/* Lines of the log that match an extended regular expression. */
unsigned actor_logged(const struct actor *actor, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* Fails, and quotes the line, if any matches. */
void actor_expect_unlogged(const struct actor *actor, const char *pattern);

#endif
