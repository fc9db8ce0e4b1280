/*
 * A job that hangs. All ranks exchange messages, and rank 0 prints a line for each round, until the
 * file "mistake" exists. Then rank 0 waits for tag 42 from rank 1, which sends tag 43 and goes on
 * to a barrier. The waits sleep between their tests, to leave the processors to other tests.
 */
#include "job.h"

#include <stdio.h>
#include <unistd.h>

#include "support/clock.h"

static void await_request(MPI_Request *request)
{
	for (int is_done = 0; !MPI_Test(request, &is_done, MPI_STATUS_IGNORE) && !is_done;)
		nap(0.01);
}

/* Returns rank 0's word. */
static int exchange(const struct job *job, int word)
{
	int first = word, other;

	for (int step = 1; step < job->ranks; step++) {
		int from = (job->rank + job->ranks - step) % job->ranks;
		MPI_Request receive, send;

		MPI_Irecv(&other, 1, MPI_INT, from, 7, MPI_COMM_WORLD, &receive);
		MPI_Isend(&word, 1, MPI_INT, (job->rank + step) % job->ranks, 7, MPI_COMM_WORLD,
			  &send);
		await_request(&receive);
		await_request(&send);
		first = from ? first : other;
	}
	return first;
}

void part_wrong_tag(const struct job *job)
{
	MPI_Request request;
	int word = 0;

	while (!exchange(job, !access("mistake", F_OK))) {
		if (job->rank == 0)
			puts("round");
		fflush(stdout);
		nap(0.05);
	}
	if (job->rank == 0) {
		MPI_Irecv(&word, 1, MPI_INT, 1, 42, MPI_COMM_WORLD, &request);
		await_request(&request);
	} else if (job->rank == 1) {
		MPI_Send(&word, 1, MPI_INT, 0, 43, MPI_COMM_WORLD);
	}
	MPI_Ibarrier(MPI_COMM_WORLD, &request);
	await_request(&request);
	fail("the job should have hung");
}
