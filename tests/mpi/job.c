/* SPDX-License-Identifier: BSD-2-Clause */
/* The job's command line, and what its parts share. */
#include "job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/runner.h"

struct part {
	void (*run)(const struct job *job);
};

#define PART(word, its_group, function)                                                           \
	{                                                                                         \
		.name = (word), .group = (its_group), .is_optional = true, .data = &(struct part) \
		{                                                                                 \
			function                                                                  \
		}                                                                                 \
	}

static const struct test_case parts[] = {
	PART("sizes", "two-sided", part_sizes),
	PART("order", "two-sided", part_order),
	PART("probes", "two-sided", part_probes),
	PART("synchronous", "two-sided", part_synchronous),
	PART("mishaps", "two-sided", part_mishaps),
	PART("backlog", "two-sided", part_backlog),
	PART("read-only", "two-sided", part_read_only),
	PART("collectives", "two-sided", part_collectives),
	PART("windows", "one-sided", part_windows),
	PART("atomics", "one-sided", part_atomics),
	PART("window-kinds", "window-kinds", part_window_kinds),
	PART("threads", "threads", part_threads),
	PART("resets", "resets", part_resets),
	PART("wrong-tag", "wrong-tag", part_wrong_tag),
	PART("lost-peer", "lost-peer", part_lost_peer),
};

static struct job job = { .largest = 16 * MIB, .backlog = 10000 };
/* Unless NULL, the parts are repeated until this file exists. */
static const char *end_file;

static void abort_job(const char *message)
{
	fprintf(stderr, "rank %d: %s\n", job.rank, message);
	MPI_Abort(MPI_COMM_WORLD, 1);
	abort();
}

void *pattern_alloc(size_t size, int sender, uint32_t label)
{
	void *buffer = allocate(size);

	pattern_fill(buffer, size, pattern_of(sender, label), 0);
	return buffer;
}

void expect_status(const MPI_Status *status, int source, int tag, size_t size)
{
	int count;

	MPI_Get_count(status, MPI_BYTE, &count);
	check(status->MPI_SOURCE == source);
	check(status->MPI_TAG == tag);
	check((size_t)count == size);
}

static bool take_option(const char *word)
{
	if (!strncmp(word, "--until=", strlen("--until=")))
		end_file = word + strlen("--until=");
	else if (!strcmp(word, "--small"))
		job = (struct job){ .largest = MIB, .backlog = 200 };
	else
		return false;
	return true;
}

static bool agree_to_repeat(void)
{
	int repeats;

	if (!end_file)
		return false;
	repeats = access(end_file, F_OK) != 0;
	MPI_Bcast(&repeats, 1, MPI_INT, 0, MPI_COMM_WORLD);
	return repeats;
}

static void run_part(const struct test_case *test)
{
	const struct part *part = test->data;
	double start = MPI_Wtime();

	part->run(&job);
	MPI_Barrier(MPI_COMM_WORLD);
	if (job.rank == 0)
		printf("%-12s right on %d ranks, %.1f s\n", test->name, job.ranks,
		       MPI_Wtime() - start);
	fflush(stdout);
}

int main(int argc, char **argv)
{
	struct runner runner = {
		.usage = "[--small] [--until=FILE] [--list] PART|GROUP..., on two ranks or more",
		.cases = parts,
		.count = COUNT_OF(parts),
		.take_option = take_option,
		.run = run_part,
		.is_silent = true,
	};
	int wanted = MPI_THREAD_SINGLE, provided;

	runner_select(&runner, argc - 1, argv + 1);
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		if (runner.chosen[i] && !strcmp(parts[i].group, "threads"))
			wanted = MPI_THREAD_MULTIPLE;
	}
	MPI_Init_thread(&argc, &argv, wanted, &provided);
	MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
	failure_handler = abort_job;
	check(provided >= wanted);
	MPI_Comm_size(MPI_COMM_WORLD, &job.ranks);
	check(job.ranks >= 2);
	job.next = (job.rank + 1) % job.ranks;
	job.previous = (job.rank + job.ranks - 1) % job.ranks;

	do
		runner_run(&runner);
	while (agree_to_repeat());
	MPI_Finalize();
	if (job.rank == 0)
		puts("mpi_job: every answer was right");
	return 0;
}
