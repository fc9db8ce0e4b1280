/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A self-checking MPI job in plain MPI, so that any implementation can run it. Every rank runs
 * every part; the first wrong answer aborts the job.
 */
#ifndef WEFT_MPI_JOB_H
#define WEFT_MPI_JOB_H

#include <mpi.h>

#include "support/pattern.h"

struct job {
	int rank, ranks;
	int next, previous; /* neighbours on the ring */
	size_t largest;     /* message size */
	int backlog;        /* large sends posted before any is received */
};

/* A new buffer that holds pattern_of(sender, label). */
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
void part_window_kinds(const struct job *job);
void part_threads(const struct job *job);
void part_resets(const struct job *job);
/* It never returns: the job is for weft_top to look at. */
void part_wrong_tag(const struct job *job);
/* It never returns: the job must be ended by the error. */
void part_lost_peer(const struct job *job);

#endif
