/* Threads of a test's own, and completions for them: they may not use struct op. */
#ifndef API_THREADS_H
#define API_THREADS_H

#include <pthread.h>
#include <stdatomic.h>

#include "op.h"

#define THREADS 4

struct thread {
	pthread_t thread;
	size_t index;
	void (*work)(size_t index);
	atomic_int id; /* the kernel's */
	atomic_bool done;
};

extern struct thread threads[THREADS];

void start_thread(size_t index, void (*work)(size_t index));
/* Makes progress until the thread's work is done, and joins it. */
void finish_thread(size_t index);
void start_threads(void (*work)(size_t index));
void join_threads(void);

/* Returns when the thread sleeps. One that sleeps on a lock is inside its call too. */
void await_sleep(size_t index);
void start_sleepers(void (*work)(size_t index));
void check_all_wake(void);

/* A context: whichever thread reads its entry tells the owner. */
struct request {
	struct fi_context2 context;
	int error;
	atomic_bool done;
};

/* Reads at most one entry, whose context must be a request. */
void reap(struct fid_cq *cq);

#endif
