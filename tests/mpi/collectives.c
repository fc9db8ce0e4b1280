/* SPDX-License-Identifier: BSD-2-Clause */
/* Collectives, which MPI builds from messages of every size between every pair of ranks. */
#include "job.h"

#include <stdlib.h>

static void broadcast(const struct job *job, size_t size, int root)
{
	void *buffer = pattern_alloc(size, job->rank, 0);

	MPI_Bcast(buffer, size, MPI_BYTE, root, MPI_COMM_WORLD);
	pattern_check(buffer, size, pattern_of(root, 0));
	free(buffer);
}

static void all_to_all(const struct job *job, size_t size)
{
	uint8_t *out = allocate(size * job->ranks), *in = allocate(size * job->ranks);

	for (int to = 0; to < job->ranks; to++)
		pattern_fill(out + to * size, size, pattern_of(job->rank, to), 0);
	MPI_Alltoall(out, size, MPI_BYTE, in, size, MPI_BYTE, MPI_COMM_WORLD);
	for (int from = 0; from < job->ranks; from++)
		pattern_check(in + from * size, size, pattern_of(from, job->rank));

	MPI_Allgather(out, size, MPI_BYTE, in, size, MPI_BYTE, MPI_COMM_WORLD);
	for (int from = 0; from < job->ranks; from++)
		pattern_check(in + from * size, size, pattern_of(from, 0));
	free(in);
	free(out);
}

static void sum(MPI_Comm comm, size_t count)
{
	int64_t *terms = allocate(count * sizeof(*terms));
	int rank, ranks;

	MPI_Comm_rank(comm, &rank);
	MPI_Comm_size(comm, &ranks);
	for (size_t i = 0; i < count; i++)
		terms[i] = (int64_t)(i + 1) * (rank + 1);
	MPI_Allreduce(MPI_IN_PLACE, terms, count, MPI_INT64_T, MPI_SUM, comm);
	for (size_t i = 0; i < count; i++)
		check(terms[i] == (int64_t)(i + 1) * ranks * (ranks + 1) / 2);
	free(terms);
}

void part_collectives(const struct job *job)
{
	MPI_Comm half;
	int root = 0;

	MPI_Comm_split(MPI_COMM_WORLD, job->rank % 2, job->rank, &half);
	for (size_t size = 8; size <= job->largest / 4; size *= 8) {
		broadcast(job, size, root++ % job->ranks);
		all_to_all(job, size);
		sum(MPI_COMM_WORLD, size / sizeof(int64_t));
		sum(half, size / sizeof(int64_t));
	}
	MPI_Comm_free(&half);
}
