/* SPDX-License-Identifier: BSD-2-Clause */
/* MPI_THREAD_MULTIPLE: several threads pass messages round the ring on one communicator. */
#include "job.h"

#include <pthread.h>
#include <stdlib.h>

#define THREADS 3
#define ROUNDS 18

struct worker {
	const struct job *job;
	pthread_t thread;
	int tag;
};

static void *work(void *argument)
{
	const struct worker *worker = argument;
	const struct job *job = worker->job;

	for (int round = 0; round < ROUNDS; round++) {
		size_t size = (size_t)4 << round;
		uint32_t label = round * THREADS + worker->tag;
		void *out = pattern_alloc(size, job->rank, label), *in = allocate(size);
		MPI_Status status;

		MPI_Sendrecv(out, size, MPI_BYTE, job->next, worker->tag, in, size, MPI_BYTE,
			     job->previous, worker->tag, MPI_COMM_WORLD, &status);
		expect_status(&status, job->previous, worker->tag, size);
		pattern_check(in, size, pattern_of(job->previous, label));
		free(in);
		free(out);
	}
	return NULL;
}

void part_threads(const struct job *job)
{
	struct worker workers[THREADS];

	for (int i = 0; i < THREADS; i++) {
		workers[i] = (struct worker){ .job = job, .tag = i };
		check(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(workers[i].thread, NULL);
}
