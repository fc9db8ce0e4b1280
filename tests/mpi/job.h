/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A self-checking MPI job in plain MPI, so that any implementation can run it. Every rank runs
 * every part; the first wrong answer aborts the job.
 */
#ifndef WEFT_MPI_JOB_H
#define WEFT_MPI_JOB_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <mpi.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define KIB ((size_t)1024)
#define MIB (KIB * KIB)

struct job {
	int rank, ranks;
	int next, previous; /* neighbours on the ring */
	size_t largest;     /* message size */
	int backlog;        /* large sends posted before any is received */
};

#define expect(condition)                                         \
	do {                                                      \
		if (!(condition))                                 \
			job_fail(__FILE__, __LINE__, #condition); \
	} while (0)

_Noreturn void job_fail(const char *file, int line, const char *what);
/* Zeroed; aborts the job instead of returning NULL. */
void *job_alloc(size_t size);

/* Bytes that depend on the sender, on a label and on their own offset. */
void pattern_fill(void *buffer, size_t size, int sender, uint32_t label);
bool pattern_holds(const void *buffer, size_t size, int sender, uint32_t label);
void *pattern_alloc(size_t size, int sender, uint32_t label);

/* Checks the source, tag and length of a received message. */
void expect_status(const MPI_Status *status, int source, int tag, size_t size);

void part_sizes(const struct job *job);
void part_order(const struct job *job);
void part_probes(const struct job *job);
void part_synchronous(const struct job *job);
void part_mishaps(const struct job *job);
void part_backlog(const struct job *job);
void part_read_only(const struct job *job);
void part_collectives(const struct job *job);
void part_windows(const struct job *job);
void part_atomics(const struct job *job);
void part_threads(const struct job *job);
void part_resets(const struct job *job);
/* It never returns: the job must be ended by the error. */
void part_lost_peer(const struct job *job);

#endif
