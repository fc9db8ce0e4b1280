/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A short send, which the MPI injects, goes to a rank that has stopped. When that rank is given up
 * the error has no context. The ranks must share a host.
 */
#include "job.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool is_stopped(int process)
{
	char path[64], line[512];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/stat", process);
	file = fopen(path, "r");
	check(file && fgets(line, sizeof(line), file));
	fclose(file);
	return strstr(line, ") T ");
}

void part_lost_peer(const struct job *job)
{
	int process = getpid(), word = 0;

	MPI_Bcast(&process, 1, MPI_INT, 1, MPI_COMM_WORLD);
	MPI_Barrier(MPI_COMM_WORLD);
	/* Time for the barrier's own sends to be acknowledged, and to be seen complete. */
	for (double end = MPI_Wtime() + 0.5; MPI_Wtime() < end; usleep(1000))
		MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &word, MPI_STATUS_IGNORE);
	if (job->rank == 1)
		raise(SIGSTOP);
	if (job->rank == 0) {
		for (double end = MPI_Wtime() + 30; !is_stopped(process); usleep(1000))
			check(MPI_Wtime() < end);
		MPI_Send(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
	}
	MPI_Recv(&word, 1, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	fail("the job should have ended before this receive did");
}
