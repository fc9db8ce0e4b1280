/* SPDX-License-Identifier: BSD-2-Clause */
/* The job's command line, and what its parts share. */
#include "job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct part {
	const char *name, *group;
	void (*run)(const struct job *job);
} parts[] = {
	{ "sizes", "two-sided", part_sizes },
	{ "order", "two-sided", part_order },
	{ "probes", "two-sided", part_probes },
	{ "synchronous", "two-sided", part_synchronous },
	{ "mishaps", "two-sided", part_mishaps },
	{ "backlog", "two-sided", part_backlog },
	{ "read-only", "two-sided", part_read_only },
	{ "collectives", "two-sided", part_collectives },
	{ "windows", "one-sided", part_windows },
	{ "atomics", "one-sided", part_atomics },
	{ "threads", "threads", part_threads },
	{ "resets", "resets", part_resets },
	{ "lost-peer", "lost-peer", part_lost_peer },
};

void job_fail(const char *file, int line, const char *what)
{
	int rank;

	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	fprintf(stderr, "rank %d: %s:%d: expected %s\n", rank, file, line, what);
	MPI_Abort(MPI_COMM_WORLD, 1);
	abort();
}

void *job_alloc(size_t size)
{
	void *memory = calloc(size ? size : 1, 1);

	expect(memory != NULL);
	return memory;
}

static uint8_t pattern_byte(size_t offset, int sender, uint32_t label)
{
	uint32_t mixed = (uint32_t)offset + label * 40503U + (uint32_t)sender * 7919U + 1;

	return (mixed * 2654435761U) >> 24;
}

void pattern_fill(void *buffer, size_t size, int sender, uint32_t label)
{
	uint8_t *bytes = buffer;

	for (size_t i = 0; i < size; i++)
		bytes[i] = pattern_byte(i, sender, label);
}

bool pattern_holds(const void *buffer, size_t size, int sender, uint32_t label)
{
	const uint8_t *bytes = buffer;

	for (size_t i = 0; i < size; i++) {
		if (bytes[i] != pattern_byte(i, sender, label)) {
			fprintf(stderr, "byte %zu of %zu from rank %d is wrong\n", i, size, sender);
			return false;
		}
	}
	return true;
}

void *pattern_alloc(size_t size, int sender, uint32_t label)
{
	void *buffer = job_alloc(size);

	pattern_fill(buffer, size, sender, label);
	return buffer;
}

void expect_status(const MPI_Status *status, int source, int tag, size_t size)
{
	int count;

	MPI_Get_count(status, MPI_BYTE, &count);
	expect(status->MPI_SOURCE == source);
	expect(status->MPI_TAG == tag);
	expect((size_t)count == size);
}

static bool part_is(const struct part *part, const char *word)
{
	return !strcmp(word, part->name) || !strcmp(word, part->group);
}

/* Returns a bit for each part that a word names, or 0. */
static unsigned int parts_named(const char *word)
{
	unsigned int chosen = 0;

	for (size_t i = 0; i < COUNT_OF(parts); i++)
		chosen |= (unsigned int)part_is(&parts[i], word) << i;
	return chosen;
}

static int usage(void)
{
	fprintf(stderr, "usage: mpi_job [--small] PART|GROUP..., on two ranks or more\n");
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		fprintf(stderr, "  %-12s in group %s\n", parts[i].name, parts[i].group);
	return 2;
}

static void run_parts(const struct job *job, unsigned int chosen)
{
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		double start = MPI_Wtime();

		if (!(chosen & (1U << i)))
			continue;
		parts[i].run(job);
		MPI_Barrier(MPI_COMM_WORLD);
		if (job->rank == 0)
			printf("%-12s right on %d ranks, %.1f s\n", parts[i].name, job->ranks,
			       MPI_Wtime() - start);
		fflush(stdout);
	}
}

int main(int argc, char **argv)
{
	struct job job = { .largest = 16 * MIB, .backlog = 10000 };
	unsigned int chosen = 0;
	int wanted, provided;

	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "--small"))
			job = (struct job){ .largest = MIB, .backlog = 200 };
		else if (parts_named(argv[i]))
			chosen |= parts_named(argv[i]);
		else
			return usage();
	}
	if (!chosen)
		return usage();

	wanted = chosen & parts_named("threads") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
	MPI_Init_thread(&argc, &argv, wanted, &provided);
	expect(provided >= wanted);
	MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
	MPI_Comm_size(MPI_COMM_WORLD, &job.ranks);
	expect(job.ranks >= 2);
	job.next = (job.rank + 1) % job.ranks;
	job.previous = (job.rank + job.ranks - 1) % job.ranks;

	run_parts(&job, chosen);
	MPI_Finalize();
	if (job.rank == 0)
		puts("mpi_job: every answer was right");
	return 0;
}
