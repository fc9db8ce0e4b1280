/*
 * A self-checking MPI job that goes on until it is told to end, and sleeps while it waits. In its
 * working directory each rank writes its process id to "pid.RANK", rank 0 adds a line to "rounds"
 * after each round, and the job ends once "end" exists.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <mpi.h>

#include "harness/sizes.h"
#include "support/clock.h"
#include "support/pattern.h"

static int rank, ranks;

static void append(const char *path, long number)
{
	FILE *file = fopen(path, "ae");

	require(file && fprintf(file, "%ld\n", number) > 0 && !fclose(file), "cannot write %s",
		path);
}

/* MPI_Waitall would spin. The script that starts the job sets the deadline. */
static void await(int count, MPI_Request *requests)
{
	for (int i = 0; i < count; i++)
		for (int done = 0; MPI_Test(&requests[i], &done, MPI_STATUS_IGNORE), !done;)
			nap(0.005);
}

/* Every size that matters goes both ways round the ring. The longest message comes first. */
static void exchange(uint32_t round, size_t longest)
{
	const int neighbours[2] = { (rank + 1) % ranks, (rank + ranks - 1) % ranks };
	MPI_Request requests[SIZE_COUNT + 1][2][2];
	void *out[SIZE_COUNT + 1], *in[SIZE_COUNT + 1][2];
	size_t sizes[SIZE_COUNT + 1];

	for (int i = 0; i <= SIZE_COUNT; i++) {
		sizes[i] = i ? payload_size(ALL_SIZES, i) : longest;
		out[i] = allocate(sizes[i]);
		pattern_fill(out[i], sizes[i], pattern_of(rank, round << 8 | i), 0);
		for (int way = 0; way < 2; way++)
			MPI_Isend(out[i], sizes[i], MPI_BYTE, neighbours[way], way, MPI_COMM_WORLD,
				  &requests[i][way][1]);
	}
	/* Most of the time is spent here, so trouble finds long sends pending. */
	nap(1);
	for (int i = 0; i <= SIZE_COUNT; i++) {
		for (int way = 0; way < 2; way++) {
			in[i][way] = allocate(sizes[i]);
			MPI_Irecv(in[i][way], sizes[i], MPI_BYTE, neighbours[!way], way,
				  MPI_COMM_WORLD, &requests[i][way][0]);
		}
	}
	for (int i = 0; i <= SIZE_COUNT; i++) {
		for (int way = 0; way < 2; way++) {
			await(2, requests[i][way]);
			pattern_check(in[i][way], sizes[i],
				      pattern_of(neighbours[!way], round << 8 | i));
			free(in[i][way]);
		}
		free(out[i]);
	}
}

/* The sum also shows that all ranks are in the same round. */
static bool agree_to_end(uint32_t round)
{
	long own[2] = { round, access("end", F_OK) == 0 }, sums[2];
	MPI_Request request;

	MPI_Iallreduce(own, sums, 2, MPI_LONG, MPI_SUM, MPI_COMM_WORLD, &request);
	await(1, &request);
	check(sums[0] == (long)round * ranks);
	return sums[1];
}

int main(int argc, char **argv)
{
	uint32_t round = 0;
	char path[32];

	require(argc == 2, "usage: soak_job MEBIBYTES, the size of the longest message");
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	snprintf(path, sizeof(path), "pid.%d", rank);
	append(path, getpid());
	for (; !agree_to_end(round); round++) {
		exchange(round, strtoul(argv[1], NULL, 10) * MIB);
		if (rank == 0)
			append("rounds", round);
	}
	MPI_Finalize();
	if (rank == 0)
		printf("every answer was right in %u rounds\n", round);
	return 0;
}
